"""Everything that reads an index, for the whole of it and for a view alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from nearword.arguments import several
from nearword.arrays import Bools, Floats
from nearword.core.threads import blocks, map_threads, thread_count
from nearword.engine.inputs import as_id
from nearword.errors import UnknownDocumentError, UsageError
from nearword.retrieval.isolation import isolate
from nearword.retrieval.presets import offered, require_vectors, resolve
from nearword.retrieval.query.fields import OneOf
from nearword.retrieval.query.filters import All, Filter, Not, all_of, allowed_passages
from nearword.retrieval.query.model import check_text
from nearword.retrieval.query.where import Where, check_fields, parse_where
from nearword.retrieval.ranker import Batched, Ranker
from nearword.retrieval.results.hits import Hits, Searcher
from nearword.retrieval.retrievers.bm25 import BM25
from nearword.store.derived.base import NotPreparedError, model_of
from nearword.store.derived.embeddings import DocumentEmbeddings
from nearword.store.derived.encodings import Encodings, require_same_model
from nearword.store.snapshot import Snapshot
from nearword.text.analysis.words import PreTokens
from nearword.text.documents import Document

if TYPE_CHECKING:
    from nearword.embeddings.vectors import Neighbour, WordVectors
    from nearword.retrieval.query.vocabulary import Vocabulary

_MOST_PER_JOB = 256  # queries


class Reader(ABC):
    """Each call reads one commit, and any number of threads may call at once."""

    @abstractmethod
    def _searcher(self) -> Searcher:
        """The commit to read, and the filter that confines this reader."""

    def search(
        self,
        query: str = "",
        k: int = 10,
        ranker: str | Ranker = "default",
        *,
        where: Where | None = None,
        syntax: bool = False,
        like: str | None = None,
    ) -> Hits:
        """The best `k` documents for a query, or for the document `like`, which is left out.

        `where` filters by fields, as in `{"year": {">=": 2020}, "tag": ["a", "b"]}`. A query is
        plain words unless `syntax` turns on `+must -not "a phrase" prefix* field:value AND OR NOT`.
        """
        searcher = self._searcher()
        check_text(query)
        _check_k(k)
        chosen, matches = resolve(searcher.snapshot, ranker), None
        if like is not None:
            if query:
                raise UsageError("give a query or a document to be like, not both")
            return _rank_like(searcher, as_id(like), k, chosen, where)
        if syntax:
            from nearword.retrieval.query.syntax import parse_syntax

            vocabulary = cache(partial(_vocabulary, searcher))
            matches, query = parse_syntax(
                query, searcher.snapshot.analyzer, lambda prefix: vocabulary().completions(prefix)
            )
        allowed = _filter(searcher, where, matches)
        if matches:
            return _rank(searcher, query, k, chosen, allowed, every=True)
        return _rank_many(searcher, [query], k, chosen, allowed)[0]

    def search_many(
        self,
        queries: Iterable[str],
        k: int = 10,
        ranker: str | Ranker = "default",
        *,
        where: Where | None = None,
        threads: int | None = None,
    ) -> list[Hits]:
        """The hits for each query, found on all cores unless `threads` says otherwise."""
        searcher, texts = self._searcher(), list(several(queries, "queries"))
        for text in texts:
            check_text(text)
        _check_k(k)
        chosen, allowed = resolve(searcher.snapshot, ranker), _filter(searcher, where)
        per_job = min(len(texts) // (2 * thread_count(threads)) + 1, _MOST_PER_JOB)
        jobs = [texts[block] for block in blocks(len(texts), per_job)]
        found = map_threads(
            lambda some: _rank_many(searcher, some, k, chosen, allowed), jobs, threads
        )
        return [hits for some in found for hits in some]

    def search_each(self, query: str, rankers: Sequence[str | Ranker], k: int = 10) -> list[Hits]:
        """The hits for one query under each ranker. A part that they share is scored once."""
        searcher = self._searcher()
        check_text(query)
        _check_k(k)
        coordinator, found = searcher.search(query), []
        for ranker in (resolve(searcher.snapshot, each) for each in several(rankers, "rankers")):
            with _naming_remedy(ranker):
                ranking = coordinator.top(ranker.bind(coordinator), k, searcher.scope)
            found.append(Hits(searcher, query, ranker, ranking))
        return found

    def get(self, id: str) -> Document:
        """The document with this id, or an `UnknownDocumentError`."""
        searcher = self._searcher()
        return searcher.snapshot.document(_known_number(searcher, as_id(id)))

    def __contains__(self, id: object) -> bool:
        return _number(self._searcher(), as_id(id)) >= 0

    def __len__(self) -> int:
        snapshot, scope, *_ = self._searcher()
        return int(_passing(snapshot, scope).sum()) if scope else snapshot.documents

    def documents(self, where: Where | None = None) -> Iterator[Document]:
        """Every document, or those that pass a filter."""
        searcher = self._searcher()
        snapshot = searcher.snapshot
        chosen = _passing(snapshot, _filter(searcher, where))
        if snapshot.isolated:  # by id, as others' writes cause merges, which reorder documents
            numbers = sorted(np.flatnonzero(chosen).tolist(), key=snapshot.ids.__getitem__)
            return map(snapshot.document, numbers)
        return chain.from_iterable(p.read(chosen[p.documents]) for p in snapshot.segments)

    def view(self, where: Where, shared: bool = False) -> "View":
        """A reader that sees only the documents that pass a filter, in every later commit too.

        It answers as an index of those alone would, with no word vectors. If it is no boundary
        between users, `shared` ranks with the vectors and the statistics of the whole index.
        """
        scope = parse_where(where)
        if scope is None:
            raise UsageError("a view needs a filter, such as where={'customer': 'acme'}")
        if not isinstance(shared, bool):
            raise UsageError(f"shared must be True or False, not {shared!r}")
        return View(self, scope, shared)

    def suggest(self, query: str) -> str | None:
        """The query with its unknown words corrected, if any can be."""
        searcher, corrected, done = self._searcher(), "", 0
        check_text(query)
        unknown = _rank_many(searcher, [query], 1, BM25(), searcher.scope)[0].unknown_words[:10]
        if not unknown:
            return None
        vocabulary = _vocabulary(searcher)
        better = {word: vocabulary.correction(word) for word in unknown}
        for word, start, end in PreTokens(query).locate(better.keys()):
            if (correction := better[word]) and start >= done:
                corrected, done = corrected + query[done:start] + correction, end
        return corrected + query[done:] if done else None

    def related(self, words: str, k: int = 10) -> list["Neighbour"]:
        """The words nearest to those of a text; none if the text has no known word."""
        check_text(words)
        _check_k(k)
        return _vocabulary(self._with_vectors()).related(words, k)

    def word_vectors(self) -> "WordVectors":
        """The vectors of the terms that documents hold, each under its commonest spelling."""
        return _vocabulary(self._with_vectors()).vectors()

    def document_vectors(self) -> tuple[list[str], Floats]:
        """Each document's id, and the mean of its passages' unit vectors."""
        snapshot, scope, *_ = self._with_vectors()
        visible, dim = _passing(snapshot, scope), model_of(snapshot).dim
        ids: list[str] = []
        vectors = [np.empty((0, dim), np.float32)]
        for reader in snapshot.segments:
            segment, kept = reader.segment, visible[reader.documents]
            stored, starts = DocumentEmbeddings().of(snapshot, reader), segment.first_passages
            passages = stored.directions.floats(slice(segment.passages))[:, :dim]
            means = np.add.reduceat(passages, starts[:-1]) / np.diff(starts)[:, None]
            vectors.append(means[kept].astype(np.float32))
            ids += (id for id, keep in zip(segment.ids.strings(), kept, strict=True) if keep)
        return ids, np.concatenate(vectors)

    @property
    def rankers(self) -> list[str]:
        """The names of the rankers that this index offers."""
        return offered(self._searcher().snapshot)

    @property
    def default_ranker(self) -> Ranker:
        """What `default` stands for."""
        return self.ranker("default")

    def ranker(self, ranker: str | Ranker) -> Ranker:
        """The ranker that a text names here, or a `UsageError` if this index cannot run it."""
        return resolve(self._searcher().snapshot, ranker)

    def _with_vectors(self) -> Searcher:
        searcher = self._searcher()
        require_vectors(searcher.snapshot)
        return searcher


class View(Reader):
    """The documents of an index that pass a filter. No read reaches any other."""

    def __init__(self, parent: Reader, scope: Filter, shared: bool) -> None:
        self._parent, self._scope, self._shared = parent, scope, shared

    def _searcher(self) -> Searcher:
        outer = self._parent._searcher()
        scope = All((outer.scope, self._scope)) if outer.scope else self._scope
        if self._shared:
            return outer._replace(scope=scope)
        return outer._replace(snapshot=isolate(outer.snapshot, scope), scope=None)


def _check_k(k: int) -> None:
    if not isinstance(k, int | Integral) or k < 1:
        raise UsageError(f"k must be a whole number of at least 1, not {k!r}")


def _filter(searcher: Searcher, where: Where | None, more: Filter | None = None) -> Filter | None:
    if where is None and more is None:
        return searcher.scope
    asked = all_of(parse_where(where), more)
    if asked:
        check_fields(searcher.snapshot, asked, name_others=searcher.scope is None)
    return all_of(searcher.scope, asked)


@contextmanager
def _naming_remedy(ranker: Ranker) -> Iterator[None]:
    try:
        yield
    except NotPreparedError:
        raise NotPreparedError(
            f"{ranker} needs figures that this index lacks, and that are slow to work out. "
            f"Store them with: nearword index --prepare '{ranker}'"
        ) from None


def _rank(
    searcher: Searcher, text: str, k: int, ranker: Ranker, where: Filter | None, every: bool = False
) -> Hits:
    coordinator = searcher.search(text)
    with _naming_remedy(ranker):
        ranking = coordinator.top(ranker.bind(coordinator), k, where, every)
    return Hits(searcher, text, ranker, ranking)


def _rank_many(
    searcher: Searcher, texts: list[str], k: int, ranker: Ranker, where: Filter | None
) -> list[Hits]:
    if searcher.cluster or not isinstance(ranker, Batched):
        return [_rank(searcher, text, k, ranker, where) for text in texts]
    allowed = allowed_passages(searcher.snapshot, where)
    found = ranker.rank_many(searcher.snapshot, texts, k, searcher.visible, allowed)
    return [Hits(searcher, text, ranker, own) for text, own in zip(texts, found, strict=True)]


def _rank_like(searcher: Searcher, id: str, k: int, ranker: Ranker, where: Where | None) -> Hits:
    from nearword.retrieval.query.like import opening, top_words

    snapshot, number = searcher.snapshot, _known_number(searcher, id)
    if encode := searcher.encode:  # a sentence model needs prose, not a bag of words
        if Encodings() in ranker.needs():
            require_same_model(snapshot, encode)
        searcher = searcher._replace(encode=lambda _: encode([opening(snapshot, number)]))
    others = _filter(searcher, where, Not(OneOf.of("id", [id])))
    return _rank_many(searcher, [top_words(snapshot, number)], k, ranker, others)[0]


def _passing(snapshot: Snapshot, where: Filter | None) -> Bools:
    """Which documents live, and pass a filter."""
    return allowed_passages(snapshot, where)[snapshot.passage_map.first_passages[:-1]]


def _number(searcher: Searcher, id: str) -> int:
    """The number of the document with this id, or -1 if this reader sees none."""
    snapshot = searcher.snapshot
    number = int(snapshot.find([id])[0])
    if number < 0 or searcher.scope is None:
        return number
    first_passage = snapshot.passage_map.first_passages[number]
    return number if allowed_passages(snapshot, searcher.scope)[first_passage] else -1


def _known_number(searcher: Searcher, id: str) -> int:
    number = _number(searcher, id)
    if number < 0:
        raise UnknownDocumentError(f"no document has the id {id!r}")
    return number


def _vocabulary(searcher: Searcher) -> "Vocabulary":
    from nearword.retrieval.query.vocabulary import Vocabulary

    snapshot, passages = searcher.snapshot, allowed_passages(searcher.snapshot, searcher.scope)
    if searcher.scope or snapshot.isolated:  # an app may have too many views to keep one for each
        return Vocabulary(snapshot, passages)
    return snapshot.memo.get(Vocabulary, Vocabulary, snapshot, passages)
