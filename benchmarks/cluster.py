"""Two workers on this machine beside one process: `python -m benchmarks.cluster`."""

import distributed
import psutil

from benchmarks.common import peak_megabytes, print_table, scratch, seconds
from benchmarks.peers import emptied
from benchmarks.quality import measure, short
from benchmarks.workloads import corpus, index_path, queries
from nearword import Index


def worker_memory() -> tuple[float, float]:
    """The peak with mapped files, and what is in use now without them, in MB."""
    memory = psutil.Process().memory_info()
    return peak_megabytes(), (memory.rss - memory.shared) / 1e6


def row(size: str, shards: int) -> list[str]:
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=0, dashboard_address="127.0.0.1:0"
        ) as local,
        distributed.Client(local) as client,
    ):
        path, options = emptied(scratch() / "sharded"), {"cluster": local.scheduler_address}
        took = seconds(lambda: Index.build(corpus(size), path, shards=shards, **options).close())
        peak = max(peak for peak, _ in client.run(worker_memory).values())
        with Index.open(path, **options) as index:
            index.warm()
            texts = queries(size)[:50]
            each = seconds(lambda: [index.search(text) for text in texts]) / len(texts)
            held = max(held for _, held in client.run(worker_memory).values())
            quality = ""
            if size == "small":
                both = index, Index.open(index_path(size))
                quality = " / ".join(short(measure(one, "scifact", "default")[0]) for one in both)
    return [
        size,
        str(shards),
        f"{took:.0f}",
        f"{peak:.0f}",
        f"{held:.0f}",
        f"{each * 1e3:.0f}",
        quality,
    ]


if __name__ == "__main__":
    header = ["Collection", "Shards", "Build, s", "A worker's peak MB", "Its heap MB, searching"]
    header += ["Search, ms", "nDCG@10 / on one machine"]
    print_table(header, (row(*case) for case in (("small", 2), ("large", 2), ("large", 8))))
