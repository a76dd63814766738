"""Document embeddings: each passage as the weighted average of its word vectors."""

from typing import Literal, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.int8 import Int8Vectors
from nearword.core.sparse import Bags, count_rows
from nearword.core.threads import blocks, map_threads
from nearword.store.derived.base import SegmentData, Tools, model_of
from nearword.store.model import Model
from nearword.store.parts import Part
from nearword.store.snapshot import SegmentReader, Snapshot
from nearword.text.analysis.stream import renumber

Average = Literal["idf", "mean"]
_BLOCK_PASSAGES = 4096


class PassageEmbeddings(NamedTuple):
    """Each passage's embedding, as an int8 unit vector and a length."""

    directions: Int8Vectors
    lengths: Floats


class DocumentEmbeddings(SegmentData[PassageEmbeddings], frozen=True, tag="averages"):
    """Each passage's average word vector, weighted by `(1 + log count) * idf` or by count alone."""

    average: Average = "idf"

    def compute(self, snapshot: Snapshot, reader: SegmentReader, tools: Tools) -> dict[str, Array]:
        model, segment = model_of(snapshot), reader.segment
        read_entries = segment.term_reader(model.entries.find_table(segment.terms))
        directions = Int8Vectors.zeros(segment.passages, model.dim)
        lengths = np.zeros(segment.passages, np.float32)

        def fill(passages: slice) -> None:
            entries, field_starts = with_phrases(model, *read_entries(passages))
            bags = count_rows(entries, field_starts[::2].copy(), model.size)
            vectors = bags.sums(self.weights(model, bags), model.vectors)
            directions.put(passages, vectors)
            lengths[passages] = np.linalg.norm(vectors, axis=1)

        map_threads(fill, blocks(segment.passages, _BLOCK_PASSAGES), tools.threads)
        segment.part.release()
        return {**directions._asdict(), "lengths": lengths}

    def read(self, part: Part, passages: int, snapshot: Snapshot) -> PassageEmbeddings:
        directions = read_int8_vectors(part, passages, model_of(snapshot).dim)
        return PassageEmbeddings(directions, part.array("lengths", np.float32, passages))

    def weights(self, model: Model, bags: Bags) -> Floats:
        """Each entry's weight in its passage's average. Those of a passage add up to 1."""
        weights = bags.log_weights(model.idf) if self.average == "idf" else bags.counts
        sizes = np.diff(bags.starts)
        totals = np.add.reduceat(weights, bags.starts[:-1][sizes > 0], dtype=np.float32)
        scaled: Floats = (weights / totals.repeat(sizes[sizes > 0])).astype(np.float32, copy=False)
        return scaled


def with_phrases(model: Model, entries: Ids, starts: Ints) -> tuple[Ids, Ints]:
    """Rows of the model's entry numbers, with each pair that makes a phrase joined into one."""
    pairs, joined = model.phrases
    if not len(pairs):
        return entries, starts
    from nearword.text.analysis.phrases import join_pairs

    def numbering() -> Array:
        plain = np.arange(model.entries.size)
        return np.concatenate([np.where(plain < model.size, plain, -1), joined]).astype(np.int32)

    entries, starts = join_pairs(entries, starts, pairs, model.entries.size)
    return renumber(entries, starts, model.memo.get(with_phrases, numbering))


def read_int8_vectors(part: Part, passages: int, dim: int) -> Int8Vectors:
    """The int8 vectors in a part of derived data, one for each passage."""
    shape = Int8Vectors.shape(passages, dim)
    return Int8Vectors(
        part.array("codes", np.int8, *shape), part.array("scales", np.float32, shape[0])
    )
