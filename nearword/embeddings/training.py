"""Training word vectors with any of the models."""

from collections.abc import Callable, Iterable
from importlib import import_module

import numpy as np

from nearword.embeddings.options import DEFAULT_DIM, DEFAULT_WINDOW, GLOVE_WINDOW, TrainingOptions
from nearword.embeddings.phrases import learn_phrases
from nearword.embeddings.schedule import report_losses
from nearword.embeddings.vectors import WordVectors
from nearword.embeddings.weights import Weights
from nearword.errors import InputError
from nearword.text.analysis.stream import TokenStream
from nearword.text.analysis.tokeniser import tokenise

_DEFAULTS = TrainingOptions()
# Each model's module and function, imported only when chosen.
_TRAINERS = {
    "skipgram": ("embeddings.word2vec", "train_word2vec"),
    "cbow": ("embeddings.word2vec", "train_word2vec"),
    "glove": ("embeddings.glove", "train_glove"),
    "svd": ("embeddings.svd", "train_svd"),
    "lsa": ("embeddings.lsa", "train_lsa"),
    "nnlm": ("lm.descent", "train_vectors"),
    "rnnlm": ("lm.descent", "train_vectors"),
}


def train(stream: TokenStream, options: TrainingOptions) -> Weights:
    """A vector for each entry of the vocabulary. `min_count` and `phrases` are the caller's job."""
    check_device(options)
    window = GLOVE_WINDOW if options.model == "glove" else DEFAULT_WINDOW
    options = options.with_defaults(dim=DEFAULT_DIM, window=window)
    if not len(stream.tokens):
        return Weights(np.zeros((len(stream.vocabulary), options.dim or 0), np.float32))
    module, name = _TRAINERS[options.model]
    trainer: Callable[..., Weights] = getattr(import_module(f"nearword.{module}"), name)
    return trainer(stream, options)


def train_words(texts: Iterable[str], options: TrainingOptions = _DEFAULTS) -> WordVectors:
    """Vectors for the words of these texts, lower-cased and unstemmed, commonest first."""
    check_device(options)
    stream = tokenise([texts] if isinstance(texts, str) else texts)
    if not len(stream.tokens):
        raise InputError("the sources hold no words to train on")
    if options.phrases:
        stream = learn_phrases(stream).join(stream)
    min_count = options.min_count or int(np.clip(len(stream.tokens) // 20_000, 1, 5))
    if min_count > (most := stream.counts.max()):
        raise InputError(f"no word occurs {min_count} times. Try --min-count {most} or lower.")
    stream = stream.frequent(min_count)
    weights = train(stream, options)
    report_losses(options.model, weights.losses)
    return WordVectors(stream.vocabulary, weights.vectors)


def check_device(options: TrainingOptions) -> None:
    """Fail before the text is read if the device is not there."""
    if options.device == "cuda":
        from nearword.embeddings.cuda import find_gpu

        find_gpu()
