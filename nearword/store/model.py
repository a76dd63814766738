"""The word vectors that training froze, from which embeddings and normalisers are derived."""

from functools import cached_property

import msgspec
import numpy as np

from nearword.arrays import Floats, Ids
from nearword.core.memo import Memo
from nearword.core.strings import StringTable
from nearword.store.parts import Part


class Training(msgspec.Struct, frozen=True):
    """How a model came about."""

    reproducible: bool
    softmax_size: int  # the first so many entries are the softmax vocabulary


class Model:
    """A vector for each of the commoner terms and phrases, the commonest first."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.size, self.dim = part.shape("vectors")
        self.memo = Memo()  # for what others work out from this model alone

    @cached_property
    def training(self) -> Training:
        """How the model came about."""
        training: Training = self.part.json("training", Training)
        self.part.require(0 <= training.softmax_size <= self.size, "training")
        return training

    @cached_property
    def entries(self) -> StringTable:
        """The terms and phrases that have vectors, then the terms that occur only in phrases."""
        entries = self.part.strings("entries")
        self.part.require(entries.size >= self.size, "entries")
        return entries

    @cached_property
    def vectors(self) -> Floats:
        """The vectors. After the inverse cloze task, more telling terms have longer ones."""
        return self.part.array("vectors", np.float32, self.size, self.dim)

    @cached_property
    def idf(self) -> Floats:
        """Each entry's idf in the training text."""
        return self.part.array("idf", np.float32, self.size)

    @cached_property
    def prior(self) -> Floats:
        """Each entry's unigram probability in the training text."""
        return self.part.array("prior", np.float32, self.size)

    @cached_property
    def phrases(self) -> tuple[Ids, Ids]:
        """Sorted pairs of entries, and the entry that each pair makes."""
        pairs = self.part.array("phrases.pairs", np.uint32, None, 2, below=self.entries.size)
        return pairs, self.part.array("phrases.entries", np.uint32, len(pairs), below=self.size)
