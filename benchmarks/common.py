"""What the benchmarks share: the data, the clock and the tables."""

import json
import lzma
import os
import shutil
import statistics
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

NINE = ["cranfield", "cisi", "med", "cacm", "npl", "lisa", "time", "cfc", "scifact"]


def data() -> Path:
    """The folder of public data."""
    return Path(
        os.environ.get("NEARWORD_DATA") or sys.exit("Set NEARWORD_DATA to the data folder.")
    )


def scratch() -> Path:
    """A folder for what is costly to make and worth keeping between runs."""
    folder = Path(
        os.environ.get("NEARWORD_SCRATCH") or Path(tempfile.gettempdir(), "nearword-bench")
    )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def wikipedia() -> Path:
    """The 100,000 passages, unpacked."""
    unpacked = scratch() / "wikipedia.jsonl"
    if not unpacked.exists():
        partial = unpacked.with_suffix(".partial")
        with lzma.open(data() / "wikipedia-100k.jsonl.xz") as packed, partial.open("wb") as out:
            shutil.copyfileobj(packed, out)
        partial.rename(unpacked)
    return unpacked


def records(path: Path) -> list[dict]:
    """The objects of a JSON Lines file."""
    with path.open("rb") as lines:
        return [json.loads(line) for line in lines]


def seconds(work, repeats: int = 1) -> float:
    """The median time that `work()` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes() -> float:
    """This process's peak memory, mapped files included. Unlike rusage, it omits a parent's."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def print_table(header, rows) -> None:
    """A Markdown table, a row at a time as `rows` yields them."""
    print("\n|", " | ".join(header), "|\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def run_tables(*tables, on_request=()) -> None:
    """Print the tables that the command line names, or else all but those made on request."""
    known = {table.__name__: table for table in (*tables, *on_request)}
    for name in sys.argv[1:] or [table.__name__ for table in tables]:
        if name not in known:
            sys.exit(f"The tables are: {', '.join(known)}")
        known[name]()
