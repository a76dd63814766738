"""Dense retrieval: rankers that compare one vector with every passage's, by an exact scan."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints, unit
from nearword.core.int8 import Int8Vectors
from nearword.core.sparse import Bags, count_rows
from nearword.retrieval.coordinator import Coordinator, ShardContext
from nearword.retrieval.query.batch import Batch
from nearword.retrieval.query.model import Query
from nearword.retrieval.ranker import Contribution, Ranker, Scorer, Scores
from nearword.store.derived.base import DerivedData, model_of
from nearword.store.derived.embeddings import Average, DocumentEmbeddings, with_phrases
from nearword.store.derived.encodings import Encodings, encoded, require_same_model
from nearword.store.model import Model
from nearword.store.snapshot import Snapshot

Embeddings = DocumentEmbeddings | Encodings
_NONE = np.empty(0, np.float32)


class QueryEmbedding(NamedTuple):
    """A query as entries of the model: its vector is `weights @ model.vectors[entries]`."""

    entries: Ids
    weights: Floats

    @classmethod
    def of(cls, model: Model, query: Query, average: Average) -> "QueryEmbedding":
        """The query, averaged as passages are."""
        ends = np.array([0, len(query.sequence)])
        bags = _bags(model, query.sequence, query.ordinals, ends)
        return cls(bags.tokens, DocumentEmbeddings(average).weights(model, bags))

    def vector(self, model: Model) -> Floats:
        """The query's vector, before it is scaled to length 1."""
        bag = Bags(self.entries, self.entries, np.array([0, len(self.entries)]))
        vector: Floats = bag.sums(self.weights, model.vectors)[0]
        return vector


def query_vectors(model: Model, batch: Batch) -> Floats:
    """Each query's unit vector, as `QueryEmbedding` gives it under the usual average."""
    bags = _bags(model, batch.sequence, batch.ordinals, batch.sequence_ends)
    return unit(bags.sums(DocumentEmbeddings().weights(model, bags), model.vectors))


def _bags(model: Model, sequence: list[str], ordinals: Ints, ends: Ints) -> Bags:
    found = model.entries.find(sequence)
    kept = np.flatnonzero((found >= 0) & (ordinals >= 0))
    entries, starts = with_phrases(model, found[kept].astype(np.uint32), kept.searchsorted(ends))
    return count_rows(entries, starts, model.size)


def segment_vectors(shard: Snapshot, embeddings: Embeddings) -> list[Int8Vectors]:
    """Each segment's vectors."""
    stored = (embeddings.of(shard, reader) for reader in shard.segments)
    return [each if isinstance(each, Int8Vectors) else each.directions for each in stored]


def cosines(shard: Snapshot, embeddings: Embeddings, vector: Floats) -> Floats:
    """The product of a vector with each passage's unit vector."""
    products = [
        directions.dots(vector)[: reader.segment.passages]
        for reader, directions in zip(
            shard.segments, segment_vectors(shard, embeddings), strict=True
        )
    ]
    return products[0] if len(products) == 1 else np.concatenate([_NONE, *products])


def vectors_at(shard: Snapshot, embeddings: DocumentEmbeddings, passages: Array) -> Int8Vectors:
    """The vectors of a few passages. Other segments' are not opened."""
    width = Int8Vectors.shape(0, model_of(shard).dim)[1]
    count = len(passages)
    found = Int8Vectors(np.empty((count, width), np.int8), np.empty(count, np.float32))
    for reader in shard.segments:
        if (here := (reader.passages.start <= passages) & (passages < reader.passages.stop)).any():
            codes, scales = embeddings.of(shard, reader).directions
            inside = passages[here] - reader.passages.start
            found.codes[here], found.scales[here] = codes[inside], scales[inside]
    return found


def with_vectors(shard: Snapshot, embeddings: Embeddings, has_vector: bool) -> Bools:
    """The passages that have a vector, if the query has one: any of them may be a hit."""

    def passages() -> Bools:
        pairs = zip(shard.segments, segment_vectors(shard, embeddings), strict=True)
        held = [each.scales[: reader.segment.passages] > 0 for reader, each in pairs]
        return shard.join(held, bool)

    if not has_vector:
        return np.zeros(shard.passages, bool)
    return shard.memo.get((with_vectors, embeddings), passages)


@dataclass(frozen=True)
class Cosine(Ranker, Scorer):
    """The cosine of the query's and the passage's averaged word vectors."""

    name: ClassVar[str] = "cosine"

    average: Average = "idf"

    def needs(self) -> tuple[DerivedData, ...]:
        return (DocumentEmbeddings(self.average),)

    def bind(self, coordinator: Coordinator) -> Scorer:
        return self

    def score(self, context: ShardContext) -> Scores:
        model, embeddings = model_of(context.shard), DocumentEmbeddings(self.average)
        vector = unit(QueryEmbedding.of(model, context.query, self.average).vector(model))
        found = with_vectors(context.shard, embeddings, bool(vector.any()))
        return Scores(cosines(context.shard, embeddings, vector), found)

    def contributions(self, context: ShardContext, passages: Ints) -> Iterator[Contribution]:
        model = model_of(context.shard)
        embedded = QueryEmbedding.of(model, context.query, self.average)
        length = max(float(np.linalg.norm(embedded.vector(model))), 1e-20)
        stored = vectors_at(context.shard, DocumentEmbeddings(self.average), passages)
        directions = stored.floats(slice(None))[:, : model.dim] / length
        for entry, weight in zip(*embedded, strict=True):
            value = weight * directions @ model.vectors[entry]
            yield Contribution(self.name, model.entries.string(entry), value)


@dataclass(frozen=True)
class VectorScorer(Scorer):
    """The cosine with a query vector that the coordinator has worked out."""

    embeddings: ClassVar[Embeddings]

    vector: bytes

    def score(self, context: ShardContext) -> Scores:
        vector = np.frombuffer(self.vector, np.float32)
        found = with_vectors(context.shard, self.embeddings, bool(vector.any()))
        return Scores(cosines(context.shard, self.embeddings, vector), found)


class _EncoderScorer(VectorScorer):
    name, embeddings = "encoder", Encodings()


@dataclass(frozen=True)
class Encoder(Ranker):
    """The cosine of the query's and the passage's vectors from the index's sentence model."""

    name: ClassVar[str] = "encoder"

    def needs(self) -> tuple[DerivedData, ...]:
        return (Encodings(),)

    def bind(self, coordinator: Coordinator) -> Scorer:
        return coordinator.memo.get(self, self._scorer, coordinator)

    @staticmethod
    def _scorer(coordinator: Coordinator) -> Scorer:
        stored, vector = segment_vectors(coordinator.snapshot, Encodings()), np.zeros(1, np.float32)
        if stored and coordinator.query.sequence and coordinator.encode:
            require_same_model(coordinator.snapshot, coordinator.encode)
            vector = unit(encoded(coordinator.encode, [coordinator.query.text], stored[0])[0])
        return _EncoderScorer(vector.tobytes())
