"""The default ranker: words and meaning, with costly evidence sought only where it can matter."""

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
from nearword.retrieval.query.batch import Batch
from nearword.retrieval.query.model import mean_length
from nearword.retrieval.ranker import (
    Batched,
    Contribution,
    Coordinator,
    Nothing,
    Scorer,
    Scores,
    ShardContext,
    passages_of,
)
from nearword.retrieval.rescorers.candidates import Words, add_pairs, borrow
from nearword.retrieval.rescorers.exact import exact_in, exact_passages
from nearword.retrieval.rescorers.forward_index import ForwardIndex
from nearword.retrieval.rescorers.knn_graph import KnnGraph
from nearword.retrieval.rescorers.similarity import NO_VECTOR, Scale, Vectors, rocchio_update
from nearword.retrieval.retrievers.dense import Cosine, Embedded, query_vectors, vectors_at
from nearword.retrieval.retrievers.lexical import BM25, Amount, Fraction, length_norm
from nearword.retrieval.retrievers.postings import Inverted
from nearword.store.derived.base import DerivedData, model_of
from nearword.store.derived.embeddings import DocumentEmbeddings
from nearword.store.derived.graph import NeighbourGraph
from nearword.store.snapshot import Snapshot

_LEAST_NORM = np.float32(1e-6)  # with k1=0, a ratio is large and not infinite


@dataclass(frozen=True)
class Blend(Batched):
    """`(1 - meaning) * words + meaning * cosine + exact`, each of the two 1 for the best leader.

    The leaders are the first `depth` documents by BM25. `words` is that BM25, plus what leaders
    lend to and borrow from their neighbours, plus the query's word pairs in the leaders.
    `cosine` is with the query's vector, moved by `pull` toward the best leaders.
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
    pairs: Amount = 0.25  # a pair's weight, as a share of the highest idf
    depth: Annotated[int, Meta(ge=1, le=10_000)] = 50
    k1: Amount = 1.2
    b: Fraction = 0.65
    k3: Amount | None = 8.0
    title: Amount = 1.0
    burst: Fraction = 0.35

    def needs(self) -> tuple[DerivedData, ...]:
        return DocumentEmbeddings(), NeighbourGraph()

    @cached_property
    def lexical(self) -> BM25:
        """The ranker that chooses the leaders."""
        return BM25(self.k1, self.b, self.k3, self.title, self.burst)

    def bind(self, coordinator: Coordinator) -> Scorer:
        snapshot, model = coordinator.snapshot, model_of(coordinator.snapshot)
        top = coordinator.top(self.lexical, self.depth, coordinator.scope)
        if not top.ids:
            return Nothing()
        led = _Led(replace(self, meaning=0, pull=0), tuple(top.ids), tuple(top.ordinals.tolist()))
        found = {each.id: each for part in coordinator.on_shards(_candidates, led) for each in part}
        candidates = [found[top.ids[at]] for at in np.argsort(snapshot.find(top.ids))]
        _, words, codes, scales = map(np.array, zip(*candidates, strict=True))
        vector, scale = rocchio_update(
            Vectors.holding([Int8Vectors(codes, scales)], np.array([0, len(candidates)])),
            np.arange(len(candidates), dtype=np.uint32),
            words,
            unit(Embedded.of(model, coordinator.query, "idf").vector(model)),
            *self._mixing,
        )
        return _Blended(led, vector.tobytes(), Scale(*map(np.float32, scale)), self.pull)

    def rank_many(
        self, snapshot: Snapshot, texts: Sequence[str], k: int, scope: Bools | None, allowed: Bools
    ) -> list[Ranking]:
        batch = Batch.of(snapshot, texts, scope)
        exact = exact_passages(snapshot, texts, batch.terms, batch.ends)
        queries = blend_kernel.Queries(
            batch.ends,
            batch.terms,
            self.lexical.weigh(
                batch.counts, batch.doc_freqs, batch.total_term_freqs, snapshot.size[0]
            ),
            batch.sequence_ends,
            batch.places,
            *exact,
            query_vectors(model_of(snapshot), batch),
        )
        sides = self.words(snapshot, snapshot.size), Vectors.of(snapshot)
        passages = snapshot.live_passages if scope is None else scope, allowed, snapshot.passage_map
        settings = self.depth, *self._mixing
        return ranked(snapshot.ids, k, blend_kernel.rank, *sides, queries, *settings, *passages)

    def words(self, shard: Snapshot, size: tuple[int, int]) -> Words:
        """A shard as the words' side reads it, in a collection of this size."""
        return shard.memo.get((self.lexical, self.neighbours, self.pairs), self._words, shard, size)

    def _words(self, shard: Snapshot, size: tuple[int, int]) -> Words:
        def length_norms(lengths: Ids) -> Floats:
            return np.maximum(
                length_norm(lengths, mean_length(*size), self.k1, self.b), _LEAST_NORM
            )

        ratios = (
            self.lexical.counts(p) / length_norms(p.segment.impacts.lengths) for p in shard.segments
        )
        return Words(
            Inverted.of(shard),
            KnnGraph.of(shard),
            ForwardIndex.of(shard),
            self.lexical.tables(shard, mean_length(*size)),
            array_list(ratios, np.float32),
            length_norms(shard.lengths),
            np.float32(self.neighbours),
            np.float32(self.pairs * math.log(size[0] + 1)),
        )

    @property
    def _mixing(self) -> tuple[Any, Any]:
        return np.float32(self.meaning), np.float32(self.pull)


class _Stages(NamedTuple):
    """The passages' scores for words, after each kind of evidence."""

    own: Floats
    borrowed: Floats
    paired: Floats


@dataclass(frozen=True)
class _Led:
    """The words' side of a blend, once the leaders of the whole collection are known."""

    ranker: Blend
    ids: tuple[str, ...]
    ordinals: tuple[int, ...]

    def candidates(self, context: ShardContext) -> tuple[Ints, Ids]:
        return passages_of(context.shard, self.ids, np.array(self.ordinals))

    def stages(self, context: ShardContext) -> _Stages:
        return context.once(self, self._stages, context)

    def _stages(self, context: ShardContext) -> _Stages:
        query, lexical, candidates = context.query, self.ranker.lexical, self.candidates(context)[1]
        words = self.ranker.words(context.shard, (query.passages, query.length))
        borrowed = context.scores(lexical).values.copy()
        holds = borrow(words, context.terms, lexical.weights(context), candidates, borrowed)
        paired = borrowed.copy()
        add_pairs(words, context.terms, query.places, candidates, holds, paired)
        return _Stages(context.scores(lexical).values, borrowed, paired)


class _Candidate(NamedTuple):
    """What a shard tells of one of its leaders."""

    id: str
    words: Any  # its score for them
    codes: Array  # its vector, as stored
    scale: Any


def _candidates(context: ShardContext, led: _Led) -> list[_Candidate]:
    places, passages = led.candidates(context)
    ids, words = (led.ids[at] for at in places), led.stages(context).paired[passages]
    return list(
        map(_Candidate, ids, words, *vectors_at(context.shard, DocumentEmbeddings(), passages))
    )


@dataclass(frozen=True)
class _Blended(Scorer):
    led: _Led
    vector: bytes
    scale: Scale
    pull: float

    def score(self, context: ShardContext) -> Scores:
        sums, exact = self.led.stages(context).paired.copy(), exact_in(context)
        values = blend_kernel.score_all(
            Vectors.of(context.shard), sums, exact, self._vector, self.scale
        )
        found = values > NO_VECTOR
        return Scores(np.where(found, values, np.float32(0)), found)

    def contributions(self, context: ShardContext, passages: Ints) -> Iterator[Contribution]:
        words, cosine, cap = self.scale
        for share in self.led.ranker.lexical.contributions(context, passages):
            yield share._replace(value=words * share.value)
        own, borrowed, paired = (each[passages] for each in self.led.stages(context))
        yield Contribution("neighbours", None, words * (borrowed - own))
        yield Contribution("pairs", None, words * (paired - borrowed))
        vectors = vectors_at(context.shard, DocumentEmbeddings(), passages).floats(slice(None))
        rest = vectors[:, : len(self._vector)] @ self._vector
        capped = np.minimum(cosine, cap / np.maximum(rest, 1e-20))
        for share in Cosine().contributions(context, passages):
            rest = rest - (1 - self.pull) * share.value
            yield share._replace(value=capped * (1 - self.pull) * share.value)
        yield Contribution("feedback", None, capped * rest)
        yield Contribution("exact", None, np.isin(passages, exact_in(context)))

    @property
    def _vector(self) -> Floats:
        return np.frombuffer(self.vector, np.float32).copy()
