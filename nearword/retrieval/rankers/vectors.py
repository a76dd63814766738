"""Rankers that compare one vector with every row's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints, unit
from nearword.core.dense import Directions
from nearword.indexer.averages import Average, Averages, with_phrases
from nearword.indexer.columns import Need, model_of
from nearword.indexer.encoder import Encodings, encoded, require_same_model
from nearword.retrieval.batch import Batch
from nearword.retrieval.query import Query
from nearword.retrieval.scoring import Ranker, Scorer, Scores, Search, Share, Work
from nearword.store.model import Model
from nearword.store.snapshot import Snapshot
from nearword.text.bags import Bags, count_rows

_NONE = np.empty(0, np.float32)


class Embedded(NamedTuple):
    """A query as entries of the model: its vector is `weights @ model.vectors[entries]`."""

    entries: Ids
    weights: Floats

    @classmethod
    def of(cls, model: Model, query: Query, average: Average) -> "Embedded":
        """The query, averaged as rows are."""
        bags = _bags(model, query.sequence, query.places, np.array([0, len(query.places)]))
        return cls(bags.tokens, Averages(average).weights(model, bags))

    def vector(self, model: Model) -> Floats:
        """The average itself."""
        bag = Bags(self.entries, self.entries, np.array([0, len(self.entries)]))
        vector: Floats = bag.sums(self.weights, model.vectors)[0]
        return vector


def query_vectors(model: Model, batch: Batch) -> Floats:
    """Each query's direction, as `Embedded` gives it under the usual average."""
    bags = _bags(model, batch.sequence, batch.places, batch.sequence_ends)
    return unit(bags.sums(Averages().weights(model, bags), model.vectors))


def _bags(model: Model, sequence: list[str], places: Ints, ends: Ints) -> Bags:
    found = model.entries.find(sequence)
    kept = np.flatnonzero((found >= 0) & (places >= 0))
    entries, starts = with_phrases(model, found[kept].astype(np.uint32), kept.searchsorted(ends))
    return count_rows(entries, starts, model.size)


def row_directions(shard: Snapshot, column: Averages | Encodings) -> list[Directions]:
    """Each segment's vectors."""
    stored = (column.of(shard, placed) for placed in shard.segments)
    return [each if isinstance(each, Directions) else each.directions for each in stored]


def cosines(shard: Snapshot, column: Averages | Encodings, vector: Floats) -> Floats:
    """The product of a vector with each row's direction."""
    products = [
        directions.dots(vector)[: placed.segment.rows]
        for placed, directions in zip(shard.segments, row_directions(shard, column), strict=True)
    ]
    return products[0] if len(products) == 1 else np.concatenate([_NONE, *products])


def directions_at(shard: Snapshot, column: Averages, rows: Array) -> Directions:
    """The vectors of a few rows. Other segments' are not opened."""
    width = Directions.shape(0, model_of(shard).dim)[1]
    found = Directions(np.empty((len(rows), width), np.int8), np.empty(len(rows), np.float32))
    for placed in shard.segments:
        if (here := (placed.rows.start <= rows) & (rows < placed.rows.stop)).any():
            (codes, scales), inside = (
                column.of(shard, placed).directions,
                rows[here] - placed.rows.start,
            )
            found.codes[here], found.scales[here] = codes[inside], scales[inside]
    return found


def with_vectors(shard: Snapshot, column: Averages | Encodings, asked: bool) -> Bools:
    """The rows that have a vector, if the query has one: any of them may be a hit."""

    def rows() -> Bools:
        pairs = zip(shard.segments, row_directions(shard, column), strict=True)
        return shard.join([each.scales[: placed.segment.rows] > 0 for placed, each in pairs], bool)

    return shard.memo.get((with_vectors, column), rows) if asked else np.zeros(shard.rows, bool)


@dataclass(frozen=True)
class Cosine(Ranker, Scorer):
    """The cosine of the query's and the row's averaged word vectors."""

    name: ClassVar[str] = "cosine"

    average: Average = "idf"

    def needs(self) -> tuple[Need, ...]:
        return (Averages(self.average),)

    def bind(self, search: Search) -> Scorer:
        return self

    def score(self, work: Work) -> Scores:
        model, column = model_of(work.shard), Averages(self.average)
        vector = unit(Embedded.of(model, work.query, self.average).vector(model))
        found = with_vectors(work.shard, column, bool(vector.any()))
        return Scores(cosines(work.shard, column, vector), found)

    def shares(self, work: Work, rows: Ints) -> Iterator[Share]:
        model = model_of(work.shard)
        embedded = Embedded.of(model, work.query, self.average)
        length = max(float(np.linalg.norm(embedded.vector(model))), 1e-20)
        stored = directions_at(work.shard, Averages(self.average), rows)
        directions = stored.floats(slice(None))[:, : model.dim] / length
        for entry, weight in zip(*embedded, strict=True):
            value = weight * directions @ model.vectors[entry]
            yield Share(self.name, model.entries.string(entry), value)
        yield Share(self.name, None, np.zeros(len(rows)))  # where a sum puts its shift


@dataclass(frozen=True)
class Toward(Scorer):
    """The cosine with a vector that has been worked out already."""

    column: ClassVar[Averages | Encodings]

    vector: bytes

    def score(self, work: Work) -> Scores:
        vector = np.frombuffer(self.vector, np.float32)
        found = with_vectors(work.shard, self.column, bool(vector.any()))
        return Scores(cosines(work.shard, self.column, vector), found)


class _Encoded(Toward):
    name, column = "encoder", Encodings()


@dataclass(frozen=True)
class Encoder(Ranker):
    """The cosine of the query's and the row's vectors from the index's sentence model."""

    name: ClassVar[str] = "encoder"

    def needs(self) -> tuple[Need, ...]:
        return (Encodings(),)

    def bind(self, search: Search) -> Scorer:
        if self not in search.memo:
            stored = row_directions(search.snapshot, Encodings())
            vector = np.zeros(1, np.float32)
            if stored and search.query.sequence and search.encode:
                require_same_model(search.snapshot, search.encode)
                vector = unit(encoded(search.encode, [search.query.text], stored[0])[0])
            search.memo[self] = _Encoded(vector.tobytes())
        scorer: Scorer = search.memo[self]
        return scorer
