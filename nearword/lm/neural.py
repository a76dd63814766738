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
    """A trained network. `outputs` has a row for each word, or Huffman node if `hierarchical`."""

    name: str
    network: Network
    outputs: Floats
    counts: Ints
    hierarchical: bool

    def probabilities(self, text: Ids) -> Array:
        """The probability of each word after the first, given those before it."""
        result = np.empty(len(text))
        for positions, hidden in self.network.read(text):
            if self.hierarchical:
                result[positions] = self._hierarchical_softmax(hidden, text[positions])
                continue
            for block in blocks(len(positions), 1 + 2**22 // len(self.counts)):
                weights = self._softmax_weights(hidden[block])
                chosen = weights[np.arange(len(weights)), text[positions[block]]]
                result[positions[block]] = chosen / weights.sum(axis=1)
        return result[1:]

    def distribution(self, history: Ids) -> Array:
        """The probability of each word of the vocabulary after `history`, a sentence's start."""
        *_, (_, hidden) = self.network.read(np.append(history, np.uint32(END)))
        if self.hierarchical:
            starts, nodes, bits = self._tree
            return _path_probabilities((self.outputs @ hidden[-1])[nodes], bits, starts)
        weights = self._softmax_weights(hidden[-1:])[0].astype(np.float64)
        return np.asarray(weights / weights.sum())

    def arrays(self) -> dict[str, Any]:
        """The model as named arrays, for `load` to read."""
        own = {"outputs": self.outputs, "counts": self.counts, "hierarchical": self.hierarchical}
        return {**self.network._asdict(), **own}

    @classmethod
    def load(cls, name: str, archive: Archive, size: int) -> "NeuralModel":
        """A saved model over a vocabulary of this size."""
        embeddings = archive.array("embeddings", np.float32, size, None)
        dim, window = embeddings.shape[1], int(archive.array("window", np.int64))
        archive.require(dim > 0 and window > 0, "window")
        inputs = NETWORKS[name].layer_inputs(dim, window)
        layer = archive.array("layer", np.float32, inputs + 1, dim)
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

    def _hierarchical_softmax(self, hidden: Floats, words: Ids) -> Array:
        starts, nodes, bits = self._tree
        path, depths = ranges(starts[words], starts[words + 1]), starts[words + 1] - starts[words]
        scores = np.einsum("ij,ij->i", self.outputs[nodes[path]], np.repeat(hidden, depths, axis=0))
        return _path_probabilities(scores, bits[path], offsets_of(depths))

    def _softmax_weights(self, hidden: Floats) -> Floats:
        logits: Floats = hidden @ self.outputs.T
        logits += self._prior
        logits -= logits.max(axis=1, keepdims=True)
        np.exp(np.maximum(logits, -80, out=logits), out=logits)  # never quite impossible
        return logits


def _path_probabilities(scores: Floats, bits: Array, starts: Ints) -> Array:
    surprisals = np.logaddexp(0, scores * (1.0 - 2.0 * bits))
    return np.asarray(np.exp(-np.add.reduceat(surprisals, starts[:-1])))
