"""Train on a GPU or under numba's simulator, and compare with the CPU. Run by `test_cuda.py`."""

import os
import sys
import threading

import numpy as np
from numba import cuda

from nearword.core.random import alias_table
from nearword.embeddings import cuda as trainer
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import Job
from nearword.embeddings.training import train
from nearword.embeddings.word2vec import train_chunk
from nearword.embeddings.word2vec_model import new_word2vec
from nearword.text.analysis.tokeniser import tokenise

barrier, exchanged = threading.Barrier(32, timeout=60), [0] * 32


def shuffle(self, mask, value, lane_mask):
    """The simulator has no warp shuffles. This is the instruction as NVIDIA defines it."""
    exchanged[self.laneid] = value
    barrier.wait()
    value = exchanged[self.laneid ^ lane_mask]
    barrier.wait()
    return value


def shared_array(self, shape, dtype):
    """The simulator's own races, and can give a block's threads different arrays."""
    return self._allocations.setdefault(shape, np.empty(shape, dtype))


if os.environ["NUMBA_ENABLE_CUDASIM"] == "1":
    from numba.cuda.simulator.kernelapi import FakeCUDAModule, FakeCUDAShared

    FakeCUDAModule.shfl_xor_sync = shuffle
    FakeCUDAShared.array = shared_array
    sys.setswitchinterval(1e-5)  # the simulator waits for its threads by spinning
assert cuda.is_available()

trainer.MIN_BLOCKS = 2  # each simulated block starts 32 threads
trainer.SAFE_CONTENTION = 0.5  # so a lone warp's updates are halved, as by half the rate
# With a window of 1 and one noise word, the two devices' random choices cannot differ.
stream = tokenise(["a b c", "", "d", "e a"])
# Thirteen targets make two groups, whose steps agree with the CPU's to first order in the rate.
cases = [("skipgram", 2, 0.1, 1e-4), ("cbow", 2, 0.1, 1e-4), ("skipgram", 12, 1e-4, 0.02)]
for name, negative, rate, error in cases:
    options = TrainingOptions(name, "negative", 37, 1, negative, sample=0, epochs=1, rate=2 * rate)
    cpu, gpu = models = [new_word2vec(stream.counts, options) for _ in range(2)]
    start = np.random.default_rng(0).normal(0, 0.3, (2, 5, 37))
    for model in models:
        model.vectors[:, :37], model.outputs[:, :37] = start
        model.loss.noise[:] = alias_table(np.array([0, 0, 1, 0, 0]))
    total, count = train_chunk(cpu, stream, Job(0, len(stream.tokens), rate, 1))
    (loss,) = trainer.train_on_gpu(gpu, stream, options)
    assert abs(cpu.vectors[:, :37] - start[0]).max() > rate / 10
    np.testing.assert_allclose(gpu.vectors, cpu.vectors, atol=error * rate)
    np.testing.assert_allclose(gpu.outputs, cpu.outputs, atol=error * rate)
    np.testing.assert_allclose(loss, total / count, rtol=error / 10)

weights = train(stream, TrainingOptions(dim=4, negative=1, sample=0, epochs=1, device="cuda"))
assert weights.contexts.any() and not weights.reproducible
