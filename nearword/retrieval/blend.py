"""The default ranker: BM25 finds candidates, and costlier evidence is sought only around them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta

from nearword.arrays import Array, Bools, Floats, Ids, Ints, unit
from nearword.core.array_list import array_list
from nearword.core.int8 import Int8Vectors
from nearword.retrieval import blend_kernel
from nearword.retrieval.collectors.rankings import Ranking, ranked
from nearword.retrieval.coordinator import Coordinator, ShardContext, passages_of
from nearword.retrieval.query.batch import Batch
from nearword.retrieval.query.model import mean_length
from nearword.retrieval.ranker import (
    Amount,
    Batched,
    Contribution,
    Fraction,
    Nothing,
    Scorer,
    Scores,
)
from nearword.retrieval.rescorers.candidates import LexicalIndex, add_bigrams, expand
from nearword.retrieval.rescorers.cosines import NO_VECTOR, PassageVectors, Scale, rocchio_update
from nearword.retrieval.rescorers.exact import exact_in, exact_passages
from nearword.retrieval.rescorers.forward_index import ForwardIndex
from nearword.retrieval.rescorers.knn_graph import KnnGraph
from nearword.retrieval.retrievers.bm25 import BM25, length_norm
from nearword.retrieval.retrievers.dense import Cosine, QueryEmbedding, query_vectors, vectors_at
from nearword.retrieval.retrievers.postings import InvertedIndex
from nearword.store.derived.base import DerivedData, model_of
from nearword.store.derived.embeddings import DocumentEmbeddings
from nearword.store.derived.graph import NeighbourGraph
from nearword.store.snapshot import Snapshot

_LEAST_NORM = np.float32(1e-6)  # with k1=0, a normalised frequency is large and not infinite


@dataclass(frozen=True)
class Blend(Batched):
    """`(1 - meaning) * lexical + meaning * cosine + exact`; the best candidate has 1 on each side.

    The first-stage candidates are the top `depth` documents by BM25. `lexical` is that BM25, plus
    document expansion along the candidates' k-NN edges, plus ordered bigrams in the candidates.
    `cosine` is with the query's vector after a Rocchio update of weight `pull`.
    """

    name: ClassVar[str] = "blend"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = BM25.grid | {
        "meaning": (0.1, 0.2, 0.3, 0.4, 0.5, 0.7),
        "pull": (0, 0.2, 0.4, 0.7),
        "neighbours": (0, 0.3, 0.65, 1.0),
        "pairs": (0, 0.1, 0.25, 0.5),
    }
    weighing: ClassVar[tuple[str, ...]] = "meaning", "neighbours", "pairs"

    meaning: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    pull: Fraction = 0.4
    neighbours: Amount = 0.65
    pairs: Amount = 0.25  # a bigram's weight, as a fraction of the highest idf
    depth: Annotated[int, Meta(ge=1, le=10_000)] = 50
    k1: Amount = 1.2
    b: Fraction = 0.65
    k3: Amount | None = 8.0
    title: Amount = 1.0
    burst: Fraction = 0.35

    def needs(self) -> tuple[DerivedData, ...]:
        return DocumentEmbeddings(), NeighbourGraph()

    @cached_property
    def bm25(self) -> BM25:
        """The first stage, which chooses the candidates."""
        return BM25(self.k1, self.b, self.k3, self.title, self.burst)

    def bind(self, coordinator: Coordinator) -> Scorer:
        snapshot, model = coordinator.snapshot, model_of(coordinator.snapshot)
        top = coordinator.top(self.bm25, self.depth, coordinator.scope)
        if not top.ids:
            return Nothing()
        ranker = replace(self, meaning=0, pull=0)  # so tuning these reuses the lexical scores
        lexical = _LexicalSide(ranker, tuple(top.ids), tuple(top.ordinals.tolist()))
        parts = coordinator.on_shards(_candidates, lexical)
        found = {each.id: each for part in parts for each in part}
        candidates = [found[top.ids[at]] for at in np.argsort(snapshot.find(top.ids))]
        _, scores, codes, scales = map(np.array, zip(*candidates, strict=True))
        vector, scale = rocchio_update(
            PassageVectors.holding([Int8Vectors(codes, scales)], np.array([0, len(candidates)])),
            np.arange(len(candidates), dtype=np.uint32),
            scores,
            unit(QueryEmbedding.of(model, coordinator.query, "idf").vector(model)),
            *self._mixing,
        )
        return _BlendScorer(lexical, vector.tobytes(), Scale(*map(np.float32, scale)), self.pull)

    def rank_many(
        self, snapshot: Snapshot, texts: Sequence[str], k: int, scope: Bools | None, allowed: Bools
    ) -> list[Ranking]:
        batch = Batch.of(snapshot, texts, scope)
        statistics = batch.counts, batch.doc_freqs, batch.total_term_freqs, snapshot.size[0]
        queries = blend_kernel.Queries(
            batch.ends,
            batch.terms,
            self.bm25.weigh(*statistics),
            batch.position_ends,
            batch.positions,
            *exact_passages(snapshot, texts, batch),
            query_vectors(model_of(snapshot), batch),
        )
        sides = self.lexical_index(snapshot, snapshot.size), PassageVectors.of(snapshot)
        passages = snapshot.live_passages if scope is None else scope, allowed, snapshot.passage_map
        settings = self.depth, *self._mixing
        return ranked(snapshot.ids, k, blend_kernel.rank, *sides, queries, *settings, *passages)

    def lexical_index(self, shard: Snapshot, size: tuple[int, int]) -> LexicalIndex:
        """What the lexical side reads of a shard, in a collection of this size."""
        key = self.bm25, self.neighbours, self.pairs
        return shard.memo.variants.get(key, self._lexical_index, shard, size)

    def _lexical_index(self, shard: Snapshot, size: tuple[int, int]) -> LexicalIndex:
        mean = mean_length(*size)

        def norms(lengths: Ids) -> Floats:
            return np.maximum(length_norm(lengths, mean, self.k1, self.b), _LEAST_NORM)

        freqs = (self.bm25.counts(r) / norms(r.segment.impacts.lengths) for r in shard.segments)
        return LexicalIndex(
            InvertedIndex.of(shard),
            KnnGraph.of(shard),
            ForwardIndex.of(shard),
            self.bm25.tables(shard, mean),
            array_list(freqs, np.float32),
            norms(shard.lengths),
            np.float32(self.neighbours),
            np.float32(self.pairs * math.log(size[0] + 1)),
        )

    @property
    def _mixing(self) -> tuple[Any, Any]:
        return np.float32(self.meaning), np.float32(self.pull)


class _Stages(NamedTuple):
    """The passages' lexical scores, after each kind of evidence."""

    bm25: Floats
    expanded: Floats
    with_bigrams: Floats


@dataclass(frozen=True)
class _LexicalSide:
    """The lexical side of a blend, once the candidates of the whole collection are known."""

    ranker: Blend
    ids: tuple[str, ...]
    ordinals: tuple[int, ...]

    def candidates(self, context: ShardContext) -> tuple[Ints, Ids]:
        return passages_of(context.shard, self.ids, np.array(self.ordinals))

    def stages(self, context: ShardContext) -> _Stages:
        return context.memo.get(self, self._stages, context)

    def _stages(self, context: ShardContext) -> _Stages:
        query, bm25, candidates = context.query, self.ranker.bm25, self.candidates(context)[1]
        index = self.ranker.lexical_index(context.shard, (query.passages, query.length))
        expanded = context.scores(bm25).values.copy()
        holds = expand(index, context.terms, bm25.weights(context), candidates, expanded)
        with_bigrams = expanded.copy()
        add_bigrams(index, context.terms, query.positions, candidates, holds, with_bigrams)
        return _Stages(context.scores(bm25).values, expanded, with_bigrams)


class _Candidate(NamedTuple):
    """What a shard tells the coordinator of a first-stage candidate."""

    id: str
    lexical_score: Any
    codes: Array  # its vector, as `Int8Vectors` holds it
    scale: Any


def _candidates(context: ShardContext, lexical: _LexicalSide) -> list[_Candidate]:
    ranks, passages = lexical.candidates(context)
    ids, scores = (lexical.ids[at] for at in ranks), lexical.stages(context).with_bigrams[passages]
    vectors = vectors_at(context.shard, DocumentEmbeddings(), passages)
    return list(map(_Candidate, ids, scores, *vectors))


@dataclass(frozen=True)
class _BlendScorer(Scorer):
    lexical: _LexicalSide
    vector: bytes
    scale: Scale
    pull: float

    def score(self, context: ShardContext) -> Scores:
        sums, vectors = (
            self.lexical.stages(context).with_bigrams.copy(),
            PassageVectors.of(context.shard),
        )
        values = blend_kernel.score_all(vectors, sums, exact_in(context), self._vector, self.scale)
        found = values > NO_VECTOR
        return Scores(np.where(found, values, np.float32(0)), found)

    def contributions(self, context: ShardContext, passages: Ints) -> Iterator[Contribution]:
        lexical, cosine, cap = self.scale
        for part in self.lexical.ranker.bm25.contributions(context, passages):
            yield part._replace(value=lexical * part.value)
        bm25, expanded, with_bigrams = (each[passages] for each in self.lexical.stages(context))
        yield Contribution("neighbours", None, lexical * (expanded - bm25))
        yield Contribution("pairs", None, lexical * (with_bigrams - expanded))
        vectors = vectors_at(context.shard, DocumentEmbeddings(), passages).floats(slice(None))
        feedback = vectors[:, : len(self._vector)] @ self._vector  # less the query's own terms
        capped = np.minimum(cosine, cap / np.maximum(feedback, 1e-20))
        for part in Cosine().contributions(context, passages):
            feedback = feedback - (1 - self.pull) * part.value
            yield part._replace(value=capped * (1 - self.pull) * part.value)
        yield Contribution("feedback", None, capped * feedback)
        yield Contribution("exact", None, np.isin(passages, exact_in(context)))

    @property
    def _vector(self) -> Floats:
        return np.frombuffer(self.vector, np.float32).copy()
