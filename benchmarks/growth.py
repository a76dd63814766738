"""An index that grows by `add`, beside a full build: `python -m benchmarks.growth [TABLE ...]`."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.common import NINE, print_table, records, run_tables, wikipedia
from benchmarks.quality import SEEDS, folder, judge, judged, short
from nearword import Index
from nearword.engine import trainer

UNRELATED = {"id": "unrelated", "text": "Café menu"}
MOST_ADDED = 200
CHECKPOINTS = 10


class Growth(NamedTuple):
    """nDCG@10 of the default ranker, and CPU seconds of training."""

    final: float
    worst_against_bm25: float
    training_seconds: float


def ndcg(index: Index, name: str, ranker: str = "default") -> float:
    topics, qrels = judged(name)
    return judge(index.search_many(topics.values(), 10, ranker), topics, qrels)[0]


def batches(documents: list[dict], random: np.random.Generator) -> Iterator[list[dict]]:
    """The documents, from 1 to `MOST_ADDED` at a time."""
    at = 0
    while at < len(documents):
        size = int(random.integers(1, MOST_ADDED + 1))
        yield documents[at : at + size]
        at += size


@contextmanager
def timing_trainer() -> Iterator[list[float]]:
    """The CPU seconds of each training that an add starts, with its columns and its commit."""
    times, real = [], trainer._train

    def timed(*arguments):
        start = time.process_time()
        snapshot = real(*arguments)
        times.append(time.process_time() - start)
        return snapshot

    with patch.object(trainer, "_train", timed):
        yield times


def grow(name: str, seed: int, shuffled: bool, adds=batches) -> Growth:
    """Add a collection to an index of one unrelated document."""
    documents, random = records(folder(name) / "corpus.jsonl"), np.random.default_rng(seed)
    if shuffled:
        documents = random.permutation(documents).tolist()
    gaps = []
    with tempfile.TemporaryDirectory() as path, timing_trainer() as times:
        index = Index.build([UNRELATED], path, seed=seed)
        for batch in adds(documents, random):
            index.add(batch)
            index.wait()
            if len(index) > (len(gaps) + 1) * len(documents) / CHECKPOINTS:
                gaps.append(ndcg(index, name) - ndcg(index, name, "bm25"))
        return Growth(ndcg(index, name), min(gaps), sum(times))


def full_build(name: str, seed: int) -> tuple[float, float]:
    """Its nDCG@10, and its CPU seconds."""
    documents = records(folder(name) / "corpus.jsonl")
    with tempfile.TemporaryDirectory() as path:
        start = time.process_time()
        index = Index.build([UNRELATED, *documents], path, seed=seed)
        seconds = time.process_time() - start
        return ndcg(index, name), seconds


def quality() -> None:
    def row(name: str) -> list[str]:
        full, seconds = np.mean([full_build(name, seed) for seed in SEEDS], axis=0)
        runs = np.array([[grow(name, seed, mixed) for seed in SEEDS] for mixed in (False, True)])
        finals, gaps, times = np.moveaxis(runs, -1, 0)
        worst = f"{finals.min() - full:+.3f}", f"{gaps.min():+.3f}", f"{times.max() / seconds:.1f}"
        return [name, *map(short, (full, *finals.mean(axis=1))), *worst]

    grow("xquad-ru", 1, False)  # which compiles the kernels
    header = ["Collection", "Full build", "Grown, in order", "Grown, shuffled", "Worst run"]
    header += ["Worst checkpoint against `bm25`", "Most training, in full builds"]
    print_table(header, map(row, [*NINE, "xquad-ru"]))


def waits() -> None:
    """How long adds and searches take while a large index grows and trains."""
    documents, adds, searches = records(wikipedia()), [], []
    with tempfile.TemporaryDirectory() as path, Index.build([UNRELATED], path) as index:
        for batch in batches(documents, np.random.default_rng(0)):
            start = time.perf_counter()
            index.add(batch)
            adds.append(time.perf_counter() - start)
            index.search(batch[0]["text"][:50])
            searches.append(time.perf_counter() - start - adds[-1])
    rows = (
        [name, *(f"{1000 * each:,.0f}" for each in np.percentile(times, [50, 99, 100]))]
        for name, times in (("`add`", adds), ("The search after it", searches))
    )
    print_table(["Call, in ms", "Median", "99%", "Longest"], rows)


if __name__ == "__main__":
    run_tables(quality, waits)
