"""The way in to every word model."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.weights import Weights
from nearword.errors import InputError
from nearword.text.stream import TokenStream
from nearword.text.tokeniser import tokenise

if TYPE_CHECKING:
    from nearword.embeddings.vectors import WordVectors

DEFAULT_DIM = 100
DEFAULT_WINDOW = 5
# Each model's module and function, imported only when chosen.
_TRAINERS = {
    "skipgram": ("embeddings.word2vec", "train_word2vec"),
    "cbow": ("embeddings.word2vec", "train_word2vec"),
    "glove": ("embeddings.glove", "train_glove"),
    "svd": ("embeddings.svd", "train_svd"),
    "lsa": ("embeddings.lsa", "train_lsa"),
    "nnlm": ("lm.neural", "train_vectors"),
    "rnnlm": ("lm.neural", "train_vectors"),
}


def train(stream: TokenStream, options: TrainingOptions) -> Weights:
    """A vector for each entry of the vocabulary. `min_count` and `phrases` are the caller's job."""
    options = options.with_defaults(dim=DEFAULT_DIM, window=DEFAULT_WINDOW)
    if not len(stream.tokens):
        return Weights(np.zeros((len(stream.vocabulary), options.dim or 0), np.float32))
    module, name = _TRAINERS[options.model]
    trainer: Callable[..., Weights] = getattr(import_module(f"nearword.{module}"), name)
    return trainer(stream, options)
