"""Which segments to write again as one."""

from nearword.indexer import segments
from nearword.store.snapshot import Placed

AT_ONCE = 4
MOST_DEAD = 0.3


def to_merge(shard: list[Placed]) -> list[Placed]:
    """The segments that have lost many documents, and a pile of small ones.

    A segment joins the pile only if it is no larger than the rest together, so a document is
    written again at most once for each doubling, and a shard keeps few segments.
    """
    chosen = [placed for placed in shard if placed.dead > MOST_DEAD * placed.segment.documents]
    small = [placed for placed in shard if _size(placed) < segments.SEGMENT_CHARACTERS / 2]
    small.sort(key=_size, reverse=True)
    sizes = [_size(placed) for placed in small]
    for first in range(len(small) - AT_ONCE + 1):
        if sizes[first] <= sum(sizes[first + 1 :]):
            chosen += small[first:]
            break
    return [placed for placed in shard if placed in chosen]


def _size(placed: Placed) -> float:
    """About how many characters a segment's live documents have."""
    return placed.segment.part.size * (1 - placed.dead / placed.segment.documents)
