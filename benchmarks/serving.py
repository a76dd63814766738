"""The HTTP server: each kind of request alone, and 32 clients while another process writes.

python -m benchmarks.serving [requests|load] [small|large] [--seconds 60] [--workers 2]
"""

import argparse
import http.client
import itertools
import multiprocessing
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import psutil

from benchmarks.common import print_table
from benchmarks.workloads import index_path
from nearword import Index

CLIENTS = 32
COMMIT_PAUSE = 1.0  # seconds
COMMIT_DOCUMENTS = 10
# Each makes a request from a query and a document's id.
KINDS = {
    "search": lambda q, id: ("/search", {"q": q}),
    "search, `bm25`": lambda q, id: ("/search", {"q": q, "ranker": "bm25"}),
    "search, filtered": lambda q, id: ("/search", {"q": q, "where": f"id!={id}"}),
    "search, a phrase": lambda q, id: ("/search", {"q": f'"{q}"', "syntax": True}),
    "search, explained": lambda q, id: ("/search", {"q": q, "explain": True}),
    "similar": lambda q, id: ("/similar", {"id": id}),
    "document": lambda q, id: ("/document", {"id": id}),
    "related": lambda q, id: ("/related", {"q": q}),
    "suggest": lambda q, id: ("/suggest", {"q": f"{q}qz"}),
    "health": lambda q, id: ("/health", {}),
}
MIX = {"search": 17, "similar": 1, "document": 1, "related": 1}


def sample(path: Path) -> list[tuple[str, str]]:
    """Six words from each of about a thousand documents, with its id."""
    with Index.open(path) as index:
        documents = itertools.islice(index.documents(), 0, None, len(index) // 1000)
        return [(" ".join(d.text.replace('"', "").split()[5:11]), d.id) for d in documents]


@contextmanager
def serving(path: Path, workers: int):
    options = ["-i", str(path), "--port", "0", "--workers", str(workers)]
    command = [sys.executable, "-m", "nearword", "serve", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Serving"))
            yield psutil.Process(process.pid), line.split()[2].removeprefix("http://")
        finally:
            process.send_signal(signal.SIGINT)
            sys.stderr.write(process.stderr.read())


def timed(connection, path: str, parameters: dict) -> float | None:
    """How long a request takes, or None if it fails."""
    start = time.perf_counter()
    try:
        connection.request("GET", f"{path}?{urlencode(parameters)}")
        response = connection.getresponse()
        response.read()
    except (OSError, http.client.HTTPException):
        connection.close()
        return None
    return time.perf_counter() - start if response.status == 200 else None


def requests(sizes: list[str]) -> None:
    medians = {kind: [] for kind in KINDS}
    for path in map(index_path, sizes):
        asked = sample(path)[::20]
        with serving(path, 1) as (_, address), closing(http.client.HTTPConnection(address)) as link:
            for kind, request in KINDS.items():
                times = [timed(link, *request(*each)) for each in asked]
                medians[kind].append(f"{1000 * statistics.median(times):.1f}")
    header = ["Request", *(f"{size}, median ms" for size in sizes)]
    print_table(header, ([kind, *row] for kind, row in medians.items()))


def write(path: Path, ready, stop, commits) -> None:
    """Add copies of some documents, and delete half of the copies before, again and again."""
    with Index.open(path) as index:
        documents, copies = index.documents(), []
        while not stop.is_set():
            doomed = [each["id"] for each in copies[::2]]
            originals = itertools.islice(documents, COMMIT_DOCUMENTS)
            copies = [each.record() | {"id": f"copy of {each.id}"} for each in originals]
            index.update(copies, doomed)
            ready.set()
            commits.value += 1
            stop.wait(COMMIT_PAUSE)


def heap_megabytes(server: psutil.Process) -> float:
    """What the server's processes hold, apart from mapped files, which the system can drop."""
    memories = [each.memory_info() for each in (server, *server.children())]
    return sum(memory.rss - memory.shared for memory in memories) / 2**20


def load(size: str, seconds: int, workers: int) -> list:
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(index_path(size), Path(folder, "index"))
        asked, spawn = sample(path), multiprocessing.get_context("spawn")
        ready, stop, commits = spawn.Event(), spawn.Event(), spawn.Value("i")

        def client(seed: int) -> list[float | None]:
            chance, times = random.Random(seed), []
            with closing(http.client.HTTPConnection(address, timeout=60)) as link:
                while not stop.is_set():
                    (kind,) = chance.choices(list(MIX), list(MIX.values()))
                    times.append(timed(link, *KINDS[kind](*chance.choice(asked))))
            return times

        with serving(path, workers) as (server, address), ThreadPoolExecutor(CLIENTS) as pool:
            writer = spawn.Process(target=write, args=(path, ready, stop, commits))
            writer.start()
            try:
                ready.wait(300)
                while sum(each.cpu_percent(0.3) for each in server.children()) > 20:
                    pass  # the workers are still starting
                start, before, heap = time.perf_counter(), commits.value, []
                clients = pool.map(client, range(CLIENTS))
                for _ in range(6):
                    time.sleep(seconds / 6)
                    heap.append(f"{heap_megabytes(server):.0f}")
            finally:
                stop.set()
                writer.join()
            times = [each for some in clients for each in some]
            elapsed = time.perf_counter() - start
    if writer.exitcode:
        sys.exit("The writer failed.")
    answered = [1000 * each for each in times if each is not None]
    cuts = statistics.quantiles(answered, n=100)
    figures = [f"{figure:,.0f}" for figure in (len(answered) / elapsed, cuts[49], cuts[98])]
    return [size, commits.value - before, len(times) - len(answered), *figures, ", ".join(heap)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["requests", "load"])
    parser.add_argument("size", nargs="?", choices=["small", "large"])
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    sizes = [options.size] if options.size else ["small", "large"]
    if options.part != "load":
        requests(sizes)
    if options.part != "requests":
        header = ["Index", "Commits", "Failed", "Requests/s", "Median ms", "99% ms", "Heap MB"]
        print_table(header, (load(size, options.seconds, options.workers) for size in sizes))


if __name__ == "__main__":
    main()
