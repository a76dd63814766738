"""Feedback from the top hits."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from nearword.arrays import unit
from nearword.indexer.averages import Averages
from nearword.indexer.columns import Need, model_of
from nearword.retrieval.rankers.lexical import BM25, Fraction
from nearword.retrieval.rankers.vectors import Embedded, Toward, directions_at
from nearword.retrieval.scoring import Ranker, Scorer, Search, rows_of


class _Moved(Toward):
    name, column = "feedback", Averages()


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

    def needs(self) -> tuple[Need, ...]:
        return (Averages(), *self.inner.needs())

    def resolved(self, default: Ranker) -> Ranker:
        return replace(self, inner=self.inner.resolved(default))

    def bind(self, search: Search) -> Scorer:
        snapshot, model = search.snapshot, model_of(search.snapshot)
        top = search.top(self.inner.bind(search), self.hits, search.scope)
        places, rows = rows_of(snapshot, top.ids, top.passages)
        vectors = directions_at(snapshot, Averages(), rows).floats(slice(None))[:, : model.dim]
        centre = (1 / (places + 1)).astype(np.float32) @ vectors
        own = unit(Embedded.of(model, search.query, "idf").vector(model))
        moved = unit((1 - self.pull) * own + self.pull * unit(centre))
        return _Moved(moved.tobytes())
