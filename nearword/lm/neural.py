"""A neural language model: a network, and an output layer that gives probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, offsets_of, ranges
from nearword.core.threads import blocks
from nearword.embeddings.huffman import huffman_paths
from nearword.embeddings.losses import log_prior
from nearword.lm.archive import Archive
from nearword.lm.networks import NETWORKS, Network
from nearword.lm.sentences import END


@dataclass(frozen=True)
class NeuralModel:
    """`outputs` are the inner nodes of a Huffman tree if `hierarchical`, and else the words."""

    name: str
    network: Network
    outputs: Floats
    counts: Ints
    hierarchical: bool

    def probabilities(self, text: Ids) -> Array:
        """The probability of each word after the first, given those before it."""
        result = np.empty(len(text))
        for places, hidden in self.network.read(text):
            if self.hierarchical:
                result[places] = self._down_the_tree(hidden, text[places])
                continue
            for block in blocks(len(places), 1 + 2**22 // len(self.counts)):
                weights = self._softmax_weights(hidden[block])
                chosen = weights[np.arange(len(weights)), text[places[block]]]
                result[places[block]] = chosen / weights.sum(axis=1)
        return result[1:]

    def distribution(self, history: Ids) -> Array:
        """The probability of each word of the vocabulary after the start of a sentence."""
        *_, (_, hidden) = self.network.read(np.append(history, np.uint32(END)))
        if self.hierarchical:
            starts, nodes, turns = self._tree
            return _path_probabilities((self.outputs @ hidden[-1])[nodes], turns, starts)
        weights = self._softmax_weights(hidden[-1:])[0].astype(np.float64)
        return np.asarray(weights / weights.sum())

    def arrays(self) -> dict[str, Any]:
        """What `load` reads."""
        own = {"outputs": self.outputs, "counts": self.counts, "hierarchical": self.hierarchical}
        return {**self.network._asdict(), **own}

    @classmethod
    def load(cls, name: str, archive: Archive, size: int) -> "NeuralModel":
        """A saved model over a vocabulary of this size."""
        embeddings = archive.array("embeddings", np.float32, size, None)
        dim, window = embeddings.shape[1], int(archive.array("window", np.int64))
        archive.require(dim > 0 and window > 0, "window")
        layer = archive.array(
            "layer", np.float32, NETWORKS[name].layer_inputs(dim, window) + 1, dim
        )
        counts = archive.array("counts", np.int64, size)
        archive.require(counts.min() > 0 and counts.max() < 2**62 // size, "counts")
        outputs = archive.array("outputs", np.float32, size, dim)
        hierarchical = bool(archive.array("hierarchical", np.bool_))
        return cls(name, NETWORKS[name](embeddings, layer, window), outputs, counts, hierarchical)

    @cached_property
    def _tree(self) -> tuple[Array, Array, Array]:
        return huffman_paths(self.counts)

    @cached_property
    def _prior(self) -> Floats:
        return log_prior(self.counts)

    def _down_the_tree(self, hidden: Floats, words: Ids) -> Array:
        starts, nodes, turns = self._tree
        path, depths = ranges(starts[words], starts[words + 1]), starts[words + 1] - starts[words]
        scores = np.einsum("ij,ij->i", self.outputs[nodes[path]], np.repeat(hidden, depths, axis=0))
        return _path_probabilities(scores, turns[path], offsets_of(depths))

    def _softmax_weights(self, hidden: Floats) -> Floats:
        logits: Floats = hidden @ self.outputs.T
        logits += self._prior
        logits -= logits.max(axis=1, keepdims=True)
        np.exp(np.maximum(logits, -80, out=logits), out=logits)  # never quite impossible
        return logits


def _path_probabilities(scores: Floats, turns: Array, starts: Ints) -> Array:
    surprises = np.logaddexp(0, scores * (1.0 - 2.0 * turns))
    return np.asarray(np.exp(-np.add.reduceat(surprises, starts[:-1])))
