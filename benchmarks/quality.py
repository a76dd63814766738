"""Ranking quality: `python -m benchmarks.quality [TABLE ...]`.

Indexes are kept in the scratch folder, under a hash of the code that builds them.
"""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import pytrec_eval

import nearword
from benchmarks.common import NINE, data, print_table, records, run_tables, scratch, wikipedia
from nearword import Index

SEEDS = 1, 2, 3
JOINED = "xquad-en+wikipedia"
GUARDS = ["checkthat-snopes", "microblog-2011", "xquad-en", JOINED]
LANGUAGES = [f"xquad-{code}" for code in ("en", "de", "es", "ru", "ar", "tr", "zh")] + ["jsquad-ja"]
RANKERS = ["tfidf", "bm25", "ql", "cosine", "softmax", "translation", "kl", "smooth", "feedback"]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
STEPS = {
    "BM25": ("bm25", {}),
    "+ skip-gram vectors": ("0.6*bm25 + 0.4*cosine", {"refine": False}),
    "+ refinement": ("0.6*bm25 + 0.4*cosine", {}),
    "+ title boost, term weights": ("blend(neighbours=0, pairs=0, pull=0)", {}),
    "+ neighbours": ("blend(pairs=0, pull=0)", {}),
    "+ word pairs": ("blend(pull=0)", {}),
    "+ feedback: the default": ("blend", {}),
    "The default, with more candidates": ("blend(depth=1000)", {}),
    "Every document in full": ("0.7*raw(smooth + 0.3*pairs) + 0.3*feedback(smooth)", {}),
}


@cache
def code_hash() -> str:
    package = Path(nearword.__file__).parent
    sources = sorted(
        file for part in ("indexer", "store") for file in (package / part).rglob("*.py")
    )
    sources += [package / "embeddings/word2vec.py", package / "text/analysis/analyzer.py"]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()[:8]


def folder(name: str) -> Path:
    return data() / "collections" / name.partition("+")[0]


@cache
def judged(name: str) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
    """A collection's judged topics, and its judgments."""
    qrels: dict[str, dict[str, int]] = {}
    for line in (folder(name) / "qrels/test.tsv").read_text().splitlines()[1:]:
        topic, document, grade = line.split("\t")
        qrels.setdefault(topic, {})[document] = int(grade)
    topics = records(folder(name) / "queries.jsonl")
    return {topic["_id"]: topic["text"] for topic in topics if topic["_id"] in qrels}, qrels


def built(name: str, **options) -> Index:
    label = "-".join([name, *(f"{key}={value}" for key, value in sorted(options.items()))])
    path = scratch() / code_hash() / label
    encoder = remembering_encoder if options.get("encoder") else None
    if not (path / "nearword.json").exists():
        sources = [folder(name) / "corpus.jsonl", *([wikipedia()] if name == JOINED else [])]
        Index.build(sources, path, **options | {"encoder": encoder})
    return Index.open(path, encoder=encoder)


def remembering_encoder(texts: list[str]) -> np.ndarray:
    """The sentence model, with each text's vector kept on disk: the nine take half an hour."""
    kept = scratch() / "encoded"
    kept.mkdir(exist_ok=True)
    files = [kept / hashlib.sha256(text.encode()).hexdigest() for text in texts]
    if new := {file: text for file, text in zip(files, texts, strict=True) if not file.exists()}:
        for file, vector in zip(new, sentence_model().encode(list(new.values())), strict=True):
            vector.tofile(file)
    return np.array([np.fromfile(file, np.float32) for file in files])


@cache
def sentence_model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENCODER)


def measure(index: Index, name: str, ranker: str) -> np.ndarray:
    """nDCG@10 and MAP, by pytrec_eval. A topic with no hits counts as 0."""
    topics, qrels = judged(name)
    return judge(index.search_many(topics.values(), 1000, ranker), topics, qrels)


def judge(hits: list, topics: dict, qrels: dict) -> np.ndarray:
    found = zip(topics, hits, strict=True)
    run = {topic: dict(zip(h.ids, h.scores.tolist(), strict=True)) for topic, h in found if h.ids}
    scored = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut_10", "map"}).evaluate(run).values()
    return np.sum([(each["ndcg_cut_10"], each["map"]) for each in scored], axis=0) / len(topics)


def figures(name: str, ranker: str, **options) -> np.ndarray:
    """The mean over the seeds, for a ranker that depends on one."""
    seeds = SEEDS[:1] if ranker in ("tfidf", "bm25", "ql") else SEEDS
    return np.mean([measure(built(name, seed=s, **options), name, ranker) for s in seeds], axis=0)


def short(value: float) -> str:
    return f"{value:.3f}".lstrip("0")


def row(label: str, ranker: str, each: bool, **options) -> list[str]:
    scores = np.array([figures(name, ranker, **options) for name in NINE])
    return [label, *map(short, scores[:, 0] if each else ()), *map(short, scores.mean(axis=0))]


def rankers() -> None:
    rows = (row(f"`{ranker}`", ranker, True) for ranker in [*RANKERS, "default"])
    print_table(["Ranker", *NINE, "nDCG@10", "MAP"], rows)


def steps() -> None:
    rows = (
        row(f"{step} | `{ranker}`", ranker, False, **options)
        for step, (ranker, options) in STEPS.items()
    )
    print_table(["Step", "Ranker", "nDCG@10", "MAP"], rows)


def guards() -> None:
    rows = ([name, *(short(figures(name, r)[0]) for r in ("bm25", "default"))] for name in GUARDS)
    print_table(["Collection", "`bm25`", "`default`"], rows)


def in_parts(name: str, parts: int) -> np.ndarray:
    """nDCG@10 in five parts of a collection, on the topics that have an answer there."""
    index, (topics, qrels), scores = built(name, seed=1), judged(name), []
    ids = np.random.default_rng(0).permutation([document.id for document in index.documents()])
    for part in (set(ids[first::parts].tolist()) for first in range(5)):
        kept = {t: {d: grade for d, grade in qrels[t].items() if d in part} for t in topics}
        asked = {t: text for t, text in topics.items() if max(kept[t].values(), default=0) > 0}
        where, texts = {"id": sorted(part)}, list(asked.values())
        runs = [index.search_many(texts, 10, ranker, where=where) for ranker in ("bm25", "default")]
        runs += [index.view(where, shared).search_many(texts, 10) for shared in (True, False)]
        if asked:
            scores += [[judge(hits, asked, kept)[0] for hits in runs]] * len(asked)
    return np.mean(scores, axis=0)


def filters() -> None:
    rows = (
        [f"1 in {parts}", *map(short, np.mean([in_parts(name, parts) for name in NINE], axis=0))]
        for parts in (5, 50)
    )
    print_table(["Documents that pass", "`bm25`", "`default`", "A shared view", "A view"], rows)


def languages() -> None:
    def scores(name: str) -> list[str]:
        named = {"language": name[-2:]}
        runs = ("bm25", named), ("default", named), ("default", {})
        found = [
            short(measure(built(name, **options), name, ranker)[0]) for ranker, options in runs
        ]
        return [name, *found, *built(name).languages]

    header = [
        "Collection",
        "`bm25`, `--language`",
        "`default`, `--language`",
        "`default`",
        "Guessed",
    ]
    print_table(header, map(scores, LANGUAGES))


def encoder() -> None:
    mixes = "encoder", "0.5*bm25 + 0.5*encoder", "default"
    rows = (row(f"`{ranker}`", ranker, True, encoder=True) for ranker in mixes)
    print_table(["Ranker", *NINE, "nDCG@10", "MAP"], rows)


if __name__ == "__main__":
    run_tables(rankers, steps, guards, filters, languages, on_request=[encoder])
