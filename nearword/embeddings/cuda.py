"""Skip-gram and CBOW on a GPU: the weights stay there, and the text arrives a chunk at a time."""

import warnings
from importlib import import_module
from typing import Any

import numpy as np

from nearword.arrays import Array, Floats, Ints
from nearword.embeddings.losses import NOISE_POWER, NegativeSampling
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import Job, run_epochs
from nearword.embeddings.word2vec import Word2Vec
from nearword.errors import NearwordError
from nearword.extras import needs
from nearword.text.stream import TokenStream

CHUNK_TOKENS = 2**22
# Warps race on the commonest words, so a small text gets few of them.
TOKENS_PER_WARP = 10_000
MOST_WARPS = 2048
SAFE_CROWD = 16  # warps that hold one row, and whose moves may all count
LAUNCHES = 2  # at once, so that the GPU works while the host makes the next chunk ready


def find_gpu() -> Any:
    """numba's `cuda` module, if it has a device to run on."""
    with needs("gpu", "--device cuda"):
        import_module("numba_cuda")  # numba has an older `cuda` of its own
        from numba import cuda
    if not cuda.is_available():
        raise NearwordError("--device cuda found no NVIDIA GPU with a driver. Use --device cpu.")
    return cuda


def train_on_gpu(
    model: Word2Vec, stream: TokenStream, options: TrainingOptions
) -> tuple[float, ...]:
    """Train the model in place. Returns its loss by epoch."""
    cuda, size, loss = find_gpu(), len(stream.tokens), model.loss
    from nearword.embeddings.cuda_step import PIECE, WARP, compiled

    assert isinstance(loss, NegativeSampling)
    kernel = compiled(model.vectors.shape[1], loss.most_targets, model.cbow)
    warps = int(np.clip(size // TOKENS_PER_WARP, 1, MOST_WARPS))
    launches = min(warps, LAUNCHES)
    weights = model.vectors.reshape(-1), model.outputs.reshape(-1)
    tables = *weights, _damping(model, stream.counts, warps), model.survival, loss.noise
    on_device = [cuda.to_device(table) for table in tables]

    def work(job: Job) -> Array:
        tokens, queue = np.array(stream.tokens[job.start : job.stop]), cuda.stream()
        cuts = np.union1d(job.row_ends(stream.starts), np.arange(0, len(tokens), PIECE))
        *text, tally = (cuda.to_device(each, queue) for each in (tokens, cuts, np.zeros(2)))
        launch = kernel[min(warps // launches, len(cuts) - 1), WARP, queue]
        launch(*text, *on_device, model.window, np.float32(job.rate), job.seed, tally)
        result: Array = tally.copy_to_host(stream=queue)
        queue.synchronize()
        return result

    chunk = int(np.clip(size // 16, 1000, CHUNK_TOKENS))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Grid size")  # few warps on a small text are meant
        losses = run_epochs(work, size, chunk, launches, loss, options)
    for trained, matrix in zip(on_device[:2], weights, strict=True):
        trained.copy_to_host(matrix)
    return losses


def _damping(model: Word2Vec, counts: Ints, warps: int) -> Floats:
    """How much of each move a word's vector takes (row 0), and its output (row 1).

    Warps that hold a row at the same time each correct the same error, and the sum overshoots.
    So the moves of a crowd of warps count for no more than those of `SAFE_CROWD`.
    """
    kept, noise = counts * np.minimum(model.survival, 1), counts**NOISE_POWER
    as_word, as_noise = kept / kept.sum(), noise / noise.sum()
    inputs = as_word * (model.window + 1)
    outputs = as_word + as_noise * (model.loss.most_targets - 1)
    crowds = 1 + (warps - 1) * np.array([inputs, outputs])
    return np.asarray(np.minimum(SAFE_CROWD / crowds, 1), np.float32)
