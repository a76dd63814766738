"""Hierarchical softmax on several threads, each with a thread-local top of the Huffman tree.

Every step writes to the nodes near the root, so threads that shared them would contend for the
same cache lines. Each job works on a copy instead, and the threads' updates there are averaged,
since their sum would overshoot.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Lock

from nearword.arrays import Floats
from nearword.core.simd import aligned_zeros
from nearword.embeddings.losses import Hierarchical

NODES = 1024  # the most in a top; more are no faster
_WORDS_PER_NODE = 12  # in a job, for each thread: an average slows a node that is seldom passed


class TreeTops:
    """The output rows of a Huffman tree, followed by each thread's copy of its top nodes."""

    def __init__(self, loss: Hierarchical, outputs: Floats, threads: int, job_size: int) -> None:
        words, dim = outputs.shape
        size = min(NODES, words, 1 + job_size // (_WORDS_PER_NODE * threads))
        self.outputs = aligned_zeros(words + threads * size, dim)
        self.outputs[:words] = outputs
        self._rows, self._threads, self._lock = slice(words - size, words), threads, Lock()
        self._free: SimpleQueue[Hierarchical] = SimpleQueue()
        for thread in range(threads):
            self._free.put(loss._replace(top_start=words - size, top_offset=(thread + 1) * size))

    @contextmanager
    def local_loss(self) -> Iterator[Hierarchical]:
        """A loss whose paths end in a fresh copy of the top, which is merged back on exit."""
        loss, shared = self._free.get(), self.outputs[self._rows]
        local = self.outputs[loss.top_offset :][self._rows]
        local[:] = before = shared.copy()
        try:
            yield loss
            with self._lock:
                shared += (local - before) / self._threads
        finally:
            self._free.put(loss)
