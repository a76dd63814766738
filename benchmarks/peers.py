"""The peers, each at its best, with our stop list and the same stemmer.

`build` goes from a file to an index on disk. `searcher` gives a function from queries to each one's
ids and scores, on one thread.
"""

import contextlib
import json
import os
import shutil
from pathlib import Path

import msgspec
import numpy as np
import Stemmer

from nearword.text.analysis.languages import stop_words

STOP_WORDS = sorted(stop_words("en"))


def read(corpus: Path):
    """Each record's id, and its title and text as one."""
    with corpus.open("rb") as lines:
        for record in map(msgspec.json.decode, lines):
            yield record["_id"], f"{record['title']}\n{record['text']}"


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


@contextlib.contextmanager
def silenced():
    """PISA logs from C++."""
    kept = [os.dup(1), os.dup(2)]
    with Path(os.devnull).open("w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
        try:
            yield
        finally:
            for stream, copy in zip((1, 2), kept, strict=True):
                os.dup2(copy, stream)


class Bm25s:
    name = "bm25s"

    def __init__(self) -> None:
        import bm25s

        self.bm25s, self.stemmer = bm25s, Stemmer.Stemmer("english")

    def tokens(self, texts, **options):
        return self.bm25s.tokenize(
            texts, stopwords=STOP_WORDS, stemmer=self.stemmer, show_progress=False, **options
        )

    def build(self, corpus: Path, folder: Path):
        ids, texts = zip(*read(corpus), strict=True)
        tokens, model = self.tokens(texts), self.bm25s.BM25(k1=1.2, b=0.75)
        model.index(tokens, show_progress=False)
        model.save(emptied(folder), show_progress=False)
        (folder / "ids.json").write_text(json.dumps(ids))
        return tokens

    def searcher(self, folder: Path, k: int):
        model = self.bm25s.BM25.load(folder, override_params={"backend": "numba"})
        ids = np.array(json.loads((folder / "ids.json").read_text()), object)

        def search(queries):
            # It refuses an empty query, and reads out of bounds for its own empty token.
            tokens = [terms or [" "] for terms in self.tokens(queries, return_ids=False)]
            rows, scores = model.retrieve(tokens, k=k, show_progress=False, n_threads=1)
            return list(zip(ids[rows], scores, strict=True))

        return search


class Bm25sAndGensim(Bm25s):
    """What someone would put together to get what our default build gives."""

    name = "bm25s + gensim"

    def __init__(self) -> None:
        from gensim.models import Word2Vec

        super().__init__()
        self.train = Word2Vec

    def build(self, corpus: Path, folder: Path):
        rows, vocabulary = super().build(corpus, folder)
        terms = {number: term for term, number in vocabulary.items()}
        with (folder / "terms.txt").open("w") as file:
            file.writelines(" ".join(map(terms.__getitem__, row)) + "\n" for row in rows)
        del rows
        settings = {"sg": 1, "vector_size": 128, "epochs": 5, "workers": os.cpu_count()}
        self.train(corpus_file=str(folder / "terms.txt"), **settings)


class Tantivy:
    name = "tantivy"

    def __init__(self) -> None:
        import tantivy

        self.tantivy, filters = tantivy, tantivy.Filter
        builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        for step in (
            filters.lowercase(),
            filters.custom_stopword(STOP_WORDS),
            filters.stemmer("english"),
        ):
            builder = builder.filter(step)
        self.analyzer = builder.build()
        schema = tantivy.SchemaBuilder()
        schema.add_text_field("id", stored=True, tokenizer_name="raw")
        schema.add_unsigned_field("row", fast=True)
        schema.add_text_field("text", stored=True, tokenizer_name="ours", index_option="position")
        self.schema = schema.build()

    def index(self, folder: Path):
        index = self.tantivy.Index(self.schema, str(folder))
        index.register_tokenizer("ours", self.analyzer)
        return index

    def build(self, corpus: Path, folder: Path):
        writer, ids = self.index(emptied(folder)).writer(10**9, os.cpu_count()), []
        for row, (id, text) in enumerate(read(corpus)):
            document = self.tantivy.Document(id=id, text=text)
            document.add_unsigned("row", row)
            writer.add_document(document)
            ids.append(id)
        writer.commit()
        writer.wait_merging_threads()
        folder.with_suffix(".ids").write_text(json.dumps(ids))

    def searcher(self, folder: Path, k: int):
        searcher, query = self.index(folder).searcher(), self.tantivy.Query
        ids, should = json.loads(folder.with_suffix(".ids").read_text()), self.tantivy.Occur.Should

        def search_one(text):
            terms = (
                query.term_query(self.schema, "text", t, "freq")
                for t in self.analyzer.analyze(text)
            )
            hits = searcher.search(
                query.boolean_query([(should, t) for t in terms]), k, count=False
            ).hits
            rows = searcher.fast_field_values("row", [address for _, address in hits])
            return [ids[row] for row in rows], [score for score, _ in hits]

        return lambda queries: [search_one(text) for text in queries]


class Pisa:
    name = "PISA"

    def __init__(self, algorithm: str = "maxscore") -> None:
        self.algorithm, self.name = algorithm, f"PISA ({algorithm})"

    def build(self, corpus: Path, folder: Path):
        from pyterrier_pisa import PisaIndex

        with silenced():
            index = PisaIndex(str(emptied(folder)), "text", stops="none", overwrite=True)
            index.index({"docno": id, "text": text} for id, text in read(corpus))

    def searcher(self, folder: Path, k: int):
        import pandas
        from pyterrier_pisa import PisaIndex

        with silenced():
            index = PisaIndex(str(folder), stops="none")
            model = index.bm25(1.2, 0.75, k, threads=1, query_algorithm=self.algorithm)
        stops = frozenset(STOP_WORDS)

        def search(queries):
            texts = [
                " ".join(w for w in query.lower().split() if w not in stops) for query in queries
            ]
            found = model(
                pandas.DataFrame({"qid": list(map(str, range(len(texts)))), "query": texts})
            )
            return found["docno"].to_numpy(), found["score"].to_numpy()

        return search


class Whoosh:
    name = "Whoosh"

    def build(self, corpus: Path, folder: Path):
        from whoosh import analysis, fields, index

        text = fields.TEXT(analysis.StemmingAnalyzer(stoplist=STOP_WORDS), phrase=False)
        schema = fields.Schema(id=fields.ID(stored=True), text=text)
        with index.create_in(emptied(folder), schema).writer() as writer:
            for id, text in read(corpus):
                writer.add_document(id=id, text=text)

    def searcher(self, folder: Path, k: int):
        from whoosh import index, query

        searcher = index.open_dir(folder).searcher()

        def search_one(text):
            terms = searcher.schema["text"].process_text(text)
            hits = searcher.search(query.Or([query.Term("text", term) for term in terms]), limit=k)
            return [(hit["id"], hit.score) for hit in hits]

        return lambda queries: [search_one(text) for text in queries]


def bm25s_and_faiss(folder: Path, vectors: np.ndarray, k: int):
    """bm25s, and a flat scan of the same vectors. Making and fusing query vectors is left free."""
    import faiss

    faiss.omp_set_num_threads(1)
    flat, lexical = faiss.IndexFlatIP(vectors.shape[1]), Bm25s().searcher(folder, k)
    flat.add(vectors)
    return lambda queries: (lexical(queries), flat.search(vectors[: len(queries)], k))
