"""Plain threads for kernels. A pool lives for one call, so it is safe across forks and callers."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from nearword.errors import UsageError

Job = TypeVar("Job")
Result = TypeVar("Result")

_limiting = threading.RLock()


def thread_count(requested: int | None = None) -> int:
    """The number of threads asked for, or else the cores that this process may use."""
    if requested is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if requested < 1:
        raise UsageError(f"threads must be at least 1, not {requested}")
    return requested


def map_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: int | None = None
) -> list[Result]:
    """`work(job)` for each job, in order. An error or Ctrl-C drops the jobs not yet begun."""
    threads = min(thread_count(threads), len(jobs))
    if threads <= 1:
        return [work(job) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, jobs))


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices, of at most `size`, that cover `range(length)`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@contextmanager
def blas_threads(threads: int) -> Iterator[None]:
    """A context in which matrix products use this many threads.

    The limit holds for the whole process. While another thread has set one, that one stands:
    limits that overlapped would restore each other's values, and leave the host's changed.
    """
    with ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_native_pools().limit(limits=threads, user_api="blas"))
        yield


@cache
def _native_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
