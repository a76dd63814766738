"""The state of a skip-gram or CBOW model, which the CPU's trainer and the GPU's share."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Floats, Ints
from nearword.core.simd import aligned_zeros
from nearword.embeddings.losses import Loss, make_loss
from nearword.embeddings.options import TrainingOptions


class Word2Vec(NamedTuple):
    """The input and output vectors, and the hyperparameters that a step reads."""

    vectors: Floats
    outputs: Floats
    loss: Loss
    keep_probability: Floats  # by word, under the subsampling of frequent words
    window: int
    cbow: bool


def new_word2vec(counts: Ints, options: TrainingOptions) -> Word2Vec:
    """An untrained model of words with these counts."""
    assert options.loss and options.dim and options.window
    counts, dim = np.maximum(counts, 1), options.dim
    vectors, outputs = aligned_zeros(len(counts), dim), aligned_zeros(len(counts), dim)
    np.random.default_rng(options.seed).random(dtype=np.float32, out=vectors)
    vectors -= 0.5
    vectors *= 2 / dim
    vectors[:, dim:] = 0  # and the padding stays zero, on both sides
    rarity = (options.sample or 1) * counts.sum() / counts
    keep_probability = (np.sqrt(rarity) + rarity).astype(np.float32)
    loss = make_loss(options.loss, counts, options.negative)
    cbow = options.model == "cbow"
    return Word2Vec(vectors, outputs, loss, keep_probability, int(options.window), cbow)
