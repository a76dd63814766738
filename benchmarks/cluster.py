"""Two workers on this machine: `python -m benchmarks.cluster [latency] [sizing]`."""

import statistics
from functools import partial

import distributed
import psutil

from benchmarks.common import peak_megabytes, print_table, run_tables, scratch, seconds
from benchmarks.peers import emptied
from benchmarks.quality import measure, short
from benchmarks.workloads import corpus, index_path, queries
from nearword import Index


def worker_memory() -> tuple[float, float]:
    """The peak with mapped files, and what is in use now without them, in MB."""
    memory = psutil.Process().memory_info()
    return peak_megabytes(), (memory.rss - memory.shared) / 1e6


def two_workers() -> distributed.LocalCluster:
    return distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit=0, dashboard_address="127.0.0.1:0"
    )


def search_milliseconds(index: Index, texts: list[str], ranker: str = "default") -> str:
    """The median, once every kernel is loaded."""
    index.search(texts[0], ranker=ranker)
    times = [seconds(partial(index.search, text, ranker=ranker)) for text in texts]
    return f"{statistics.median(times) * 1e3:.2f}"


def latency() -> None:
    """The median search of SciFact in two shards."""
    path = emptied(scratch() / "sharded")
    with (
        Index.build(corpus("small"), path, shards=2) as alone,
        two_workers() as local,
        Index.open(path, cluster=local.scheduler_address) as remote,
    ):
        texts = queries("small") * 3
        rows = (
            [ranker, *(search_milliseconds(index, texts, ranker) for index in (remote, alone))]
            for ranker in ("default", "bm25")
        )
        print_table(["Ranker", "On two workers, ms", "In one process, ms"], rows)


def sizing_row(size: str, shards: int) -> list[str]:
    with two_workers() as local, distributed.Client(local) as client:
        path, options = emptied(scratch() / "sharded"), {"cluster": local.scheduler_address}
        took = seconds(lambda: Index.build(corpus(size), path, shards=shards, **options).close())
        peak = max(peak for peak, _ in client.run(worker_memory).values())
        with Index.open(path, **options) as index:
            each = search_milliseconds(index, queries(size)[:300])
            held = max(held for _, held in client.run(worker_memory).values())
            quality = ""
            if size == "small":
                both = index, Index.open(index_path(size))
                quality = " / ".join(short(measure(one, "scifact", "default")[0]) for one in both)
    return [size, str(shards), f"{took:.0f}", f"{peak:.0f}", f"{held:.0f}", each, quality]


def sizing() -> None:
    """What building and searching cost a worker."""
    header = ["Collection", "Shards", "Build, s", "A worker's peak MB", "Its heap MB, searching"]
    header += ["Search, ms", "nDCG@10 / on one machine"]
    cases = ("small", 2), ("large", 2), ("large", 8)
    print_table(header, (sizing_row(*case) for case in cases))


if __name__ == "__main__":
    run_tables(latency, sizing)
