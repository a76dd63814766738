"""Training that starts from an index's present vectors, and so needs a fraction of the epochs."""

from dataclasses import replace

import numpy as np

from nearword.arrays import unit
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.weights import Weights
from nearword.indexer.options import IndexOptions
from nearword.store.model import Model
from nearword.store.snapshot import Snapshot
from nearword.text.analysis.stream import TokenStream

_LENGTH = 0.3  # of the starting vectors. Shrinking them lets new text reshape the space
_EPOCH_FRACTION, _MOST_EPOCHS = 0.45, 7
_MOST_GROWTH, _MOST_TERMS = 3, 1_000_000


def can_start_warm(snapshot: Snapshot, options: IndexOptions) -> bool:
    """Whether the model is small and of the usual kind, and saw a good part of today's text."""
    training, trained = options.training, snapshot.manifest.terms_at_training
    if not (training and snapshot.model) or options.vectors:
        return False
    usual = training.model == "skipgram" and training.loss in (None, "negative")
    return usual and trained / 2 < snapshot.size[1] < min(_MOST_GROWTH * trained, _MOST_TERMS)


def train_warm(model: Model, stream: TokenStream, options: TrainingOptions) -> Weights:
    """Skip-gram from a model's vectors. `options` are those of a training from scratch."""
    from nearword.embeddings.word2vec import train_word2vec

    assert options.epochs
    entries = model.entries.find(stream.vocabulary)
    known = (entries >= 0) & (entries < model.size)
    start = np.zeros((len(entries), model.dim), np.float32)
    start[known] = _LENGTH * unit(model.vectors[entries[known]])
    epochs = int(np.clip(round(_EPOCH_FRACTION * options.epochs), 1, _MOST_EPOCHS))
    return train_word2vec(stream, replace(options, epochs=epochs), start)
