"""Skip-gram and CBOW on a GPU: the weights stay there, and the text arrives a chunk at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from nearword.arrays import Array, Floats, Ints
from nearword.embeddings.losses import NOISE_POWER, NegativeSampling
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import Job, run_epochs
from nearword.embeddings.word2vec_model import Word2Vec
from nearword.errors import NearwordError
from nearword.extras import needs
from nearword.text.analysis.stream import TokenStream

CHUNK_TOKENS = 2**22
# Warps race on the commonest words, so a small text gets few of them.
TOKENS_PER_WARP = 10_000
MAX_WARPS = 2048
SAFE_CONTENTION = 16  # the most warps whose updates to one row may all count in full
LAUNCHES = 2  # at once, so that the GPU works while the host makes the next chunk ready
MIN_BLOCKS = 128  # numba warns of a smaller grid, so one of few warps is padded with idle ones


@contextmanager
def _gpu_errors() -> Iterator[None]:
    """Turn an error of the driver, compiler or linker (they share no base class) into one line."""
    try:
        yield
    except NearwordError:
        raise
    except Exception as error:
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        raise NearwordError(
            f"--device cuda failed ({reason}). See `nvidia-smi` for the driver's version and the "
            "free memory, or use --device cpu."
        ) from error


@_gpu_errors()
def find_gpu() -> Any:
    """numba's `cuda` module, if it has a device to run on."""
    with needs("gpu", "--device cuda"):
        import_module("numba_cuda")  # numba has an older `cuda` of its own
        from numba import cuda
    if not cuda.is_available():
        raise NearwordError("--device cuda found no NVIDIA GPU with a driver. Use --device cpu.")
    return cuda


@_gpu_errors()
def train_on_gpu(
    model: Word2Vec, stream: TokenStream, options: TrainingOptions
) -> tuple[float, ...]:
    """Train the model in place, on this thread's current device. Returns its loss by epoch."""
    cuda, size, loss = find_gpu(), len(stream.tokens), model.loss
    from nearword.embeddings.cuda_step import PIECE, WARP, compiled

    assert isinstance(loss, NegativeSampling)
    kernel = compiled(model.vectors.shape[1], loss.max_targets, model.cbow)
    warps = int(np.clip(size // TOKENS_PER_WARP, 1, MAX_WARPS))
    launches = min(warps, LAUNCHES)
    weights = model.vectors.reshape(-1), model.outputs.reshape(-1)
    tables = *weights, _damping(model, stream.counts, warps), model.keep_probability, loss.noise
    on_device = [cuda.to_device(table) for table in tables]
    device = cuda.gpus.current  # a new thread would start on device 0

    def work(job: Job) -> Array:
        tokens, busy = np.array(stream.tokens[job.start : job.stop]), warps // launches
        cuts = np.union1d(job.row_ends(stream.starts), np.arange(0, len(tokens), PIECE))
        with device:
            queue = cuda.stream()
            *text, stats = (cuda.to_device(each, queue) for each in (tokens, cuts, np.zeros(2)))
            launch = kernel[max(busy, MIN_BLOCKS), WARP, queue]
            launch(*text, *on_device, busy, model.window, np.float32(job.rate), job.seed, stats)
            result: Array = stats.copy_to_host(stream=queue)
            queue.synchronize()
        return result

    chunk = int(np.clip(size // 16, 1000, CHUNK_TOKENS))
    losses = run_epochs(work, size, chunk, launches, loss, options)
    for trained, matrix in zip(on_device[:2], weights, strict=True):
        trained.copy_to_host(matrix)
    return losses


def _damping(model: Word2Vec, counts: Ints, warps: int) -> Floats:
    """The factor on each update of a word's input vector (row 0) and output vector (row 1).

    Warps that hold a row at the same time each correct the same error, and the sum overshoots.
    So together their updates count for no more than those of `SAFE_CONTENTION` warps.
    """
    kept, noise = counts * np.minimum(model.keep_probability, 1), counts**NOISE_POWER
    as_word, as_noise = kept / kept.sum(), noise / noise.sum()
    inputs = as_word * (model.window + 1)
    outputs = as_word + as_noise * (model.loss.max_targets - 1)
    contention = 1 + (warps - 1) * np.array([inputs, outputs])
    return np.asarray(np.minimum(SAFE_CONTENTION / contention, 1), np.float32)
