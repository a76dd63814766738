"""The merge policy: which segments to write again as one."""

from nearword.indexer import builder
from nearword.store.snapshot import SegmentReader

AT_ONCE = 4
MOST_DEAD = 0.3


def to_merge(shard: list[SegmentReader]) -> list[SegmentReader]:
    """The segments that have lost many documents, and a tier of small ones.

    A segment joins the tier only if it is no larger than the rest together, so a document is
    written again at most once for each doubling, and a shard keeps few segments.
    """
    chosen = [reader for reader in shard if reader.dead > MOST_DEAD * reader.segment.documents]
    small = [reader for reader in shard if _size(reader) < builder.SEGMENT_CHARACTERS / 2]
    small.sort(key=_size, reverse=True)
    sizes = [_size(reader) for reader in small]
    for first in range(len(small) - AT_ONCE + 1):
        if sizes[first] <= sum(sizes[first + 1 :]):
            chosen += small[first:]
            break
    return [reader for reader in shard if reader in chosen]


def _size(reader: SegmentReader) -> float:
    """About how many characters a segment's live documents have."""
    return reader.segment.part.size * (1 - reader.dead / reader.segment.documents)
