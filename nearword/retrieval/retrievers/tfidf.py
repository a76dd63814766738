"""The vector space model, with TF-IDF weights."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.core.jit import kernel
from nearword.core.sparse import idf
from nearword.retrieval.coordinator import ShardContext
from nearword.retrieval.ranker import TermRanker
from nearword.retrieval.retrievers.postings import add_postings, live_statistics
from nearword.store.snapshot import SegmentReader, Snapshot


@dataclass(frozen=True)
class TfIdf(TermRanker):
    """The cosine of `(1 + log count) * idf` vectors."""

    name: ClassVar[str] = "tfidf"

    def weights(self, context: ShardContext) -> Floats:
        query = (1 + np.log(context.query.counts)) * context.query.idf
        weights: Floats = query * context.query.idf / max(np.linalg.norm(query), np.float32(1e-20))
        return weights

    def combine(self, context: ShardContext, weights: Floats) -> Floats:
        values = context.zeros()
        for reader, terms in zip(context.shard.segments, context.numbers, strict=True):
            table, norms = reader.memo.get(self, self._norms, context.collection, reader)
            add_postings(reader, terms, weights, table, values)
            values[reader.passages] /= norms
        return values

    @staticmethod
    def _norms(collection: Snapshot, reader: SegmentReader) -> tuple[Floats, Floats]:
        """Each impact id's `1 + log count`, and the length of each passage's vector."""
        segment = reader.segment
        doc_freqs, _ = live_statistics(collection, segment.terms)
        table = 1 + np.log(segment.impacts.counts, dtype=np.float32)
        squares = np.zeros(segment.passages)
        _add_squares(*segment.postings, table, idf(doc_freqs, collection.size[0]), squares)
        return table, np.sqrt(np.maximum(squares, 1e-20)).astype(np.float32)


@kernel
def _add_squares(
    starts: Ints, passages: Ids, impact_ids: Array, table: Floats, idf: Floats, squares: Array
) -> None:
    for term, rarity in enumerate(idf):
        for at in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
            weight = np.float64(rarity * table[impact_ids[at]])
            squares[passages[at]] += weight * weight
