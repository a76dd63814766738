"""Hierarchical softmax on several threads.

Every step writes to the top of the tree, so threads that shared it would only take turns. Each job
gets a copy of that crown instead, and the threads' moves are averaged: their sum would overshoot.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Lock

from nearword.arrays import Floats
from nearword.core.simd import aligned_zeros
from nearword.embeddings.losses import Hierarchical

NODES = 1024  # more are no faster
_WORDS_PER_NODE = 12  # in a job, for each thread: an average slows a node that is seldom passed


class TreeTops:
    """The output rows of a tree, followed by room for each thread's crown."""

    def __init__(self, loss: Hierarchical, outputs: Floats, threads: int, job_size: int) -> None:
        words, dim = outputs.shape
        size = min(NODES, words, 1 + job_size // (_WORDS_PER_NODE * threads))
        self.outputs = aligned_zeros(words + threads * size, dim)
        self.outputs[:words] = outputs
        self._rows, self._threads, self._lock = slice(words - size, words), threads, Lock()
        self._free: SimpleQueue[Hierarchical] = SimpleQueue()
        for thread in range(threads):
            self._free.put(loss._replace(crown=words - size, shift=(thread + 1) * size))

    @contextmanager
    def lend(self) -> Iterator[Hierarchical]:
        """A loss whose paths end in a crown of its own."""
        loss, shared = self._free.get(), self.outputs[self._rows]
        own = self.outputs[loss.shift :][self._rows]
        own[:] = before = shared.copy()
        try:
            yield loss
            with self._lock:
                shared += (own - before) / self._threads
        finally:
            self._free.put(loss)
