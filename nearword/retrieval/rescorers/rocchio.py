"""Pseudo-relevance feedback, by Rocchio's method."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from nearword.arrays import unit
from nearword.retrieval.coordinator import Coordinator, passages_of
from nearword.retrieval.ranker import Fraction, Ranker, Scorer
from nearword.retrieval.retrievers.bm25 import BM25
from nearword.retrieval.retrievers.dense import QueryEmbedding, VectorScorer, vectors_at
from nearword.store.derived.base import DerivedData, model_of
from nearword.store.derived.embeddings import DocumentEmbeddings


class _FeedbackScorer(VectorScorer):
    name, embeddings = "feedback", DocumentEmbeddings()


@dataclass(frozen=True)
class Feedback(Ranker):
    """Rocchio feedback: `cosine`, with the query moved toward another ranker's top `hits`."""

    name: ClassVar[str] = "feedback"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = {"hits": (3, 10, 30), "pull": (0.2, 0.4, 0.7)}

    inner: Ranker = BM25()  # noqa: RUF009 (rankers never change)
    hits: Annotated[int, Meta(ge=1, le=1000)] = 10
    pull: Fraction = 0.4

    def arguments(self) -> list[str]:
        return [str(self.inner), *super().arguments()]

    def needs(self) -> tuple[DerivedData, ...]:
        return (DocumentEmbeddings(), *self.inner.needs())

    def resolved(self, default: Ranker) -> Ranker:
        return replace(self, inner=self.inner.resolved(default))

    def bind(self, coordinator: Coordinator) -> Scorer:
        snapshot, model = coordinator.snapshot, model_of(coordinator.snapshot)
        top = coordinator.top(self.inner.bind(coordinator), self.hits, coordinator.scope)
        ranks, passages = passages_of(snapshot, top.ids, top.ordinals)
        stored = vectors_at(snapshot, DocumentEmbeddings(), passages)
        vectors = stored.floats(slice(None))[:, : model.dim]
        centroid = (1 / (ranks + 1)).astype(np.float32) @ vectors
        own = unit(QueryEmbedding.of(model, coordinator.query, "idf").vector(model))
        moved = unit((1 - self.pull) * own + self.pull * unit(centroid))
        return _FeedbackScorer(moved.tobytes())
