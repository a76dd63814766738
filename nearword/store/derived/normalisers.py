"""The softmax over the vocabulary that makes a vector a language model, and its normalisers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, unit
from nearword.core.jit import kernel
from nearword.core.simd import WIDTH, exp, load, padded, splat, total
from nearword.core.threads import blas_threads, blocks, map_threads
from nearword.store.derived.base import DerivedData, SegmentData, Tools, model_of, require_quick
from nearword.store.derived.embeddings import Average, DocumentEmbeddings
from nearword.store.model import Model
from nearword.store.parts import Part
from nearword.store.snapshot import SegmentReader, Snapshot

_BLOCK = 128  # vectors whose logits are held at once


class Vocabulary(NamedTuple):
    """The words of a softmax: the logit of word `w` given `x` is `vectors[w] @ x + biases[w]`."""

    vectors: Floats
    biases: Floats


class Softmax(DerivedData, frozen=True, tag="softmax"):
    """`P(w|x)` in proportion to `exp(v_w . x / temperature)`, and to `P(w|C)` with `prior`.

    As derived data, it is the normalisers of its own words, which depend on the model alone.
    """

    temperature: float
    prior: bool
    unit: bool  # whether word and text vectors have length 1

    def vocabulary(self, model: Model) -> Vocabulary:
        """Its words, which are the model's commonest."""
        return model.memo.get(self, self._vocabulary, model)

    def scaled(self, vectors: Floats) -> Floats:
        """Vectors as this softmax takes them."""
        return unit(vectors) if self.unit else vectors

    def log_normalisers(
        self, model: Model, count: int, vectors: Callable[[slice], Floats], threads: int | None
    ) -> Floats:
        """`log Z` for each of `count` vectors, which are fetched a block at a time."""
        words, biases = self.vocabulary(model)
        spare = padded(len(words)) - len(words)
        words = np.pad(words, ((0, spare), (0, 0)))
        biases = np.pad(biases, (0, spare), constant_values=-1e30)
        logs = np.empty(count, np.float32)

        def fill(rows: slice) -> None:
            _log_sum_exp(vectors(rows) @ words.T, biases, logs[rows])

        with blas_threads(1):
            map_threads(fill, blocks(count, _BLOCK), threads)
        return logs

    def cost(self, snapshot: Snapshot, passages: int) -> float:
        """How many comparisons `compute_for_words` takes."""
        return model_of(snapshot).training.softmax_size ** 2

    def compute_for_words(self, model: Model, threads: int | None) -> dict[str, Array]:
        """`log Z_u` for each word `u` of the vocabulary, as the arrays of a part."""
        size = model.training.softmax_size
        logs = self.log_normalisers(model, size, lambda at: self.scaled(model.vectors[at]), threads)
        return {"logs": logs}

    def of_words(self, snapshot: Snapshot) -> Floats:
        """`log Z_u` for each word `u` of the vocabulary."""
        return model_of(snapshot).memo.get(self.key, self._of_words, snapshot)

    def _vocabulary(self, model: Model) -> Vocabulary:
        size = model.training.softmax_size
        biases = np.log(model.prior[:size]) if self.prior else np.zeros(size, np.float32)
        return Vocabulary(self.scaled(model.vectors[:size]) / self.temperature, biases)

    def _of_words(self, snapshot: Snapshot) -> Floats:
        model = model_of(snapshot)
        if name := snapshot.manifest.model_columns.get(self.key):
            return snapshot.parts[name].array("logs", np.float32, model.training.softmax_size)
        require_quick(self.cost(snapshot, 0))
        return self.compute_for_words(model, None)["logs"]


class Normalisers(SegmentData[Floats], frozen=True, tag="normalisers"):
    """`log Z_d` for each passage `d`."""

    softmax: Softmax
    average: Average

    def inputs(self) -> tuple[SegmentData[Any], ...]:
        return (DocumentEmbeddings(self.average),)

    def cost(self, snapshot: Snapshot, passages: int) -> float:
        return passages * model_of(snapshot).training.softmax_size

    def compute(self, snapshot: Snapshot, reader: SegmentReader, tools: Tools) -> dict[str, Array]:
        model = model_of(snapshot)
        directions, lengths = DocumentEmbeddings(self.average).of(snapshot, reader)

        def vectors(passages: slice) -> Floats:
            units = directions.floats(passages)[:, : model.dim]
            return units if self.softmax.unit else units * lengths[passages, None]

        logs = self.softmax.log_normalisers(model, reader.segment.passages, vectors, tools.threads)
        return {"logs": logs}

    def read(self, part: Part, passages: int, snapshot: Snapshot) -> Floats:
        return part.array("logs", np.float32, passages)


@kernel
def _log_sum_exp(logits: Floats, biases: Floats, logs: Floats) -> None:
    size = logits.shape[1]
    maxima = np.empty(WIDTH, np.float32)
    for row in range(len(logits)):
        maxima[:] = -np.inf
        for first in range(0, size, WIDTH):
            for n in range(WIDTH):
                at = np.uint64(first + n)
                logit = logits[row, at] + biases[at]
                maxima[n] = logit if logit > maxima[n] else maxima[n]
        largest, sums = maxima.max(), splat(np.float32(0))
        for first in range(0, size, WIDTH):
            biased = load(logits, row * size + first) + load(biases, first)
            sums = sums + exp(biased - splat(largest))
        logs[row] = largest + np.log(total(sums))
