"""Beside the peers: `python -m benchmarks.speed [search] [start] [lexical] [build] [scale]`."""

import multiprocessing
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.common import peak_megabytes, print_table, run_tables, scratch, seconds
from benchmarks.workloads import corpus, index_path, queries
from nearword import Index

REPEATS = 25


def peer_index(peer, size: str) -> Path:
    folder = scratch() / f"{type(peer).__name__}-{size}"
    if not folder.exists():
        peer.build(corpus(size), folder)
    return folder


def rates(searchers: dict, texts: list[str], singly: bool) -> dict[str, float]:
    """Median queries a second. The engines take turns, so that drift touches all alike."""
    times = {name: [] for name in searchers}
    for _ in range(REPEATS + 1):
        for name, search in searchers.items():
            if len(times[name]) < 2 or times[name][-1] < 1:  # the slow ones need no more turns
                batches = [[text] for text in texts] if singly else [texts]
                times[name].append(seconds(lambda: list(map(search, batches))))  # noqa: B023
    return {name: len(texts) / statistics.median(own[1:]) for name, own in times.items()}


def ours(index: Index, k: int, ranker: str, singly: bool, threads: int = 1):
    def search(texts):
        if singly:
            found = [index.search(texts[0], k, ranker)]
        else:
            found = index.search_many(texts, k, ranker, threads=threads)
        return [(hits.ids, hits.scores) for hits in found]

    return search


def search_rows():
    engines = [peers.Bm25s(), peers.Tantivy(), peers.Pisa(), peers.Pisa("block_max_maxscore")]
    indexes = {size: Index.open(index_path(size)) for size in ("small", "large")}
    vectors = indexes["large"].document_vectors()[1]
    cases = [
        ("bm25", size, k, False) for size, k in (("large", 10), ("large", 1000), ("small", 10))
    ]
    cases += [("bm25", "large", 10, True), ("bm25", "small", 10, True)]
    cases += [("default", "large", 10, singly) for singly in (False, True)]
    for ranker, size, k, singly in cases:
        if ranker == "bm25":
            rivals = {peer.name: peer.searcher(peer_index(peer, size), k) for peer in engines}
        else:
            rivals = {
                "bm25s + faiss": peers.bm25s_and_faiss(peer_index(engines[0], size), vectors, k)
            }
        texts = queries(size)[: 300 if singly or k > 10 else None]
        with threadpool_limits(1):
            found = rates({"": ours(indexes[size], k, ranker, singly), **rivals}, texts, singly)
        own, best = found.pop(""), max(found.values())
        if (size, singly) == ("small", False):
            whoosh = peers.Whoosh().searcher(peer_index(peers.Whoosh(), size), k)
            found |= rates({"Whoosh": whoosh}, texts[:30], singly)
        others = ", ".join(f"{name} {rate:,.0f}" for name, rate in found.items())
        case = f"`{ranker}`, top {k}, {size}{', one call each' if singly else ''}"
        yield case, f"{own:,.0f}", others, f"{own / best:.1f}x"
    for ranker in ("bm25", "default"):
        both = {count: ours(indexes["large"], 10, ranker, False, count) for count in (2, 1)}
        two, one = rates(both, queries("large") * (4 if ranker == "bm25" else 1), False).values()
        yield (
            f"`{ranker}`, top 10, large, two threads",
            f"{two:,.0f}",
            f"one thread {one:,.0f}",
            f"{two / one:.1f}x",
        )


def search() -> None:
    print_table(["Search", "Queries/s", "Peers", "Ratio to the fastest"], search_rows())


def start() -> None:
    def row(arguments: list[str], baseline: str):
        commands = (
            [Path(sys.executable).with_name("nearword"), *arguments],
            [sys.executable, "-c", baseline],
        )
        runs = [partial(subprocess.run, each, capture_output=True, check=True) for each in commands]
        times = [list(map(seconds, runs)) for _ in range(REPEATS + 1)]
        own, theirs = map(statistics.median, zip(*times[1:], strict=True))
        return (
            f"`nearword {arguments[0]}`",
            f"{own:.3f}",
            f"`{baseline}` {theirs:.3f}",
            f"{own / theirs:.2f}",
        )

    searching = [
        "search",
        "the history of heat shields for spacecraft",
        "-i",
        str(index_path("large")),
    ]
    rows = (
        row(searching, "import numba, scipy.sparse"),
        row(["--help"], "import typer, rich.console"),
    )
    print_table(["New process", "Seconds", "Against", "Ratio of times"], rows)


class Ours:
    name = "nearword"

    def __init__(self, **options) -> None:
        self.options = options
        Index.build(["Kernels are compiled or loaded before the clock starts. " * 9] * 2, **options)

    def build(self, source: Path, folder: Path) -> None:
        Index.build(source, peers.emptied(folder), **self.options)


def _build(kind, options: dict, size: str) -> tuple[float, float, float]:
    engine, source, folder = kind(**options), corpus(size), scratch() / "build"
    began = time.perf_counter()
    engine.build(source, folder)
    took = time.perf_counter() - began
    return took, peak_megabytes(), sum(file.stat().st_size for file in folder.iterdir()) / 1e6


def built(repeats: int, *builds: tuple) -> list[list[float]]:
    """Each build's median seconds, peak memory and disk. They take turns, in new processes."""
    for *_, size in builds:
        corpus(size)
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        runs = [[pool.submit(_build, *each).result() for each in builds] for _ in range(repeats)]
    return np.median(runs, axis=0).tolist()


def build_table(*cases) -> None:
    def cells(case: str, name: str, own: list[float], theirs: list[float]):
        pairs = zip(own, theirs, (".1f", ",.0f", ",.0f"), strict=True)
        return (
            case,
            name,
            *(f"{a:{form}} / {b:{form}}" for a, b, form in pairs),
            f"{theirs[0] / own[0]:.2f}x",
        )

    header = ["Build", "Against", "Seconds", "Peak MB", "Disk MB", "Speed ratio"]
    print_table(header, (cells(*case) for case in cases))


def lexical() -> None:
    both = built(7, (Ours, {"model": "none"}, "large"), (peers.Tantivy, {}, "large"))
    build_table(("`--model none`, large", "tantivy", *both))


def build() -> None:
    rival = peers.Bm25sAndGensim
    cases = (
        (f"Default, {size}", rival.name, *built(repeats, (Ours, {}, size), (rival, {}, size)))
        for size, repeats in (("small", 3), ("large", 1))
    )
    build_table(*cases)


def scale() -> None:
    both = built(1, (Ours, {}, "million"), (Ours, {}, "large"))
    build_table(("Default, a million", "large", *both))


if __name__ == "__main__":
    run_tables(search, start, lexical, build, scale)
