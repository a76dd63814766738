"""Skip-gram and CBOW on a GPU: the weights stay there, and the text arrives a chunk at a time."""

import warnings
from importlib import import_module
from typing import Any

import numpy as np

from nearword.arrays import Array
from nearword.embeddings.losses import NegativeSampling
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
    tables = model.vectors, model.outputs, model.survival, loss.noise
    vectors, outputs, survival, noise = map(cuda.to_device, tables)
    most_warps = int(np.clip(size // TOKENS_PER_WARP, 1, MOST_WARPS))

    def work(job: Job) -> Array:
        tokens = np.array(stream.tokens[job.start : job.stop])
        cuts = np.union1d(job.row_ends(stream.starts), np.arange(0, len(tokens), PIECE))
        text, tally = map(cuda.to_device, (tokens, cuts)), cuda.to_device(np.zeros(2))
        launch = kernel[min(most_warps, len(cuts) - 1), WARP]
        settings = model.window, np.float32(job.rate), job.seed
        launch(*text, vectors, outputs, survival, noise, *settings, tally)
        return np.asarray(tally.copy_to_host())

    chunk = int(np.clip(size // 16, 1000, CHUNK_TOKENS))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Grid size")  # few warps on a small text are meant
        losses = run_epochs(work, size, chunk, 1, loss, options)
    vectors.copy_to_host(model.vectors)
    outputs.copy_to_host(model.outputs)
    return losses
