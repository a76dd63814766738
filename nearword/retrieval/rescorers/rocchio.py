"""Feedback from the top hits."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from nearword.arrays import unit
from nearword.retrieval.ranker import Coordinator, Ranker, Scorer, passages_of
from nearword.retrieval.retrievers.dense import Embedded, Toward, vectors_at
from nearword.retrieval.retrievers.lexical import BM25, Fraction
from nearword.store.derived.base import DerivedData, model_of
from nearword.store.derived.embeddings import DocumentEmbeddings


class _Moved(Toward):
    name, column = "feedback", DocumentEmbeddings()


@dataclass(frozen=True)
class Feedback(Ranker):
    """`cosine`, with the query's vector moved toward the top `hits` of another ranker."""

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
        places, passages = passages_of(snapshot, top.ids, top.ordinals)
        vectors = vectors_at(snapshot, DocumentEmbeddings(), passages).floats(slice(None))[
            :, : model.dim
        ]
        centre = (1 / (places + 1)).astype(np.float32) @ vectors
        own = unit(Embedded.of(model, coordinator.query, "idf").vector(model))
        moved = unit((1 - self.pull) * own + self.pull * unit(centre))
        return _Moved(moved.tobytes())
