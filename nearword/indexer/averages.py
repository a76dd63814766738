"""Texts as the average of their word vectors."""

from typing import Literal, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.dense import Directions
from nearword.core.threads import blocks, map_threads
from nearword.indexer.columns import Column, Tools, model_of
from nearword.store.model import Model
from nearword.store.parts import Part
from nearword.store.snapshot import Placed, Snapshot
from nearword.text.bags import Bags, count_rows
from nearword.text.stream import renumber

Average = Literal["idf", "mean"]
_BLOCK_ROWS = 4096


class RowVectors(NamedTuple):
    """Each row's average, as a direction and a length."""

    directions: Directions
    lengths: Floats


class Averages(Column[RowVectors], frozen=True):
    """Each row's word vectors, weighted by `(1 + log count) * idf` or by count alone."""

    average: Average = "idf"

    def compute(self, snapshot: Snapshot, placed: Placed, tools: Tools) -> dict[str, Array]:
        model, segment = model_of(snapshot), placed.segment
        term_rows = segment.term_reader(model.entries.find_table(segment.terms))
        directions = Directions.zeros(segment.rows, model.dim)
        lengths = np.zeros(segment.rows, np.float32)

        def fill(rows: slice) -> None:
            entries, halves = with_phrases(model, *term_rows(rows))
            bags = count_rows(entries, halves[::2].copy(), model.size)
            vectors = bags.sums(self.weights(model, bags), model.vectors)
            directions.put(rows, vectors)
            lengths[rows] = np.linalg.norm(vectors, axis=1)

        map_threads(fill, blocks(segment.rows, _BLOCK_ROWS), tools.threads)
        segment.part.release()
        return {**directions._asdict(), "lengths": lengths}

    def read(self, part: Part, rows: int, snapshot: Snapshot) -> RowVectors:
        directions = read_directions(part, rows, model_of(snapshot).dim)
        return RowVectors(directions, part.array("lengths", np.float32, rows))

    def weights(self, model: Model, bags: Bags) -> Floats:
        """Each entry's share of its row's average."""
        weights = bags.log_weights(model.idf) if self.average == "idf" else bags.counts
        sizes = np.diff(bags.starts)
        totals = np.add.reduceat(weights, bags.starts[:-1][sizes > 0], dtype=np.float32)
        shares: Floats = (weights / totals.repeat(sizes[sizes > 0])).astype(np.float32, copy=False)
        return shares


def with_phrases(model: Model, entries: Ids, starts: Ints) -> tuple[Ids, Ints]:
    """Rows of the model's entries, with its phrases joined."""
    pairs, joined = model.phrases
    if not len(pairs):
        return entries, starts
    from nearword.embeddings.phrases import join_pairs

    def numbering() -> Array:
        plain = np.arange(model.entries.size)
        return np.concatenate([np.where(plain < model.size, plain, -1), joined]).astype(np.int32)

    entries, starts = join_pairs(entries, starts, pairs, model.entries.size)
    return renumber(entries, starts, model.memo.get(with_phrases, numbering))


def read_directions(part: Part, rows: int, dim: int) -> Directions:
    """The vectors in a column's part."""
    shape = Directions.shape(rows, dim)
    return Directions(
        part.array("codes", np.int8, *shape), part.array("scales", np.float32, shape[0])
    )
