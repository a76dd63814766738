"""Joining known pairs of tokens into one, as `mountain_view`."""

from typing import Any

import numpy as np

from nearword.arrays import Ids, Ints, read_only
from nearword.core.jit import inlined, kernel

JOINER = "_"  # no word holds it, so a phrase never collides with a word


def join_pairs(tokens: Ids, starts: Ints, pairs: Ids, first_phrase_token: int) -> tuple[Ids, Ints]:
    """Rows with each of the sorted `pairs` as one token. Of two that overlap, the first wins."""
    joined, joined_starts = np.empty(len(tokens), np.uint32), np.zeros(len(starts), np.int64)
    inputs = read_only(tokens), read_only(starts), read_only(pairs.reshape(-1))
    _join(*inputs, first_phrase_token, joined, joined_starts)
    return joined[: joined_starts[-1]], joined_starts


@inlined
def _key(pairs: Ids, at: int) -> Any:
    return np.uint64(pairs[np.uint64(at)]) << np.uint64(32) | pairs[np.uint64(at + 1)]


@inlined
def _find_pair(pairs: Ids, key: Any) -> int:
    """A pair's number, or -1, by a binary search that has no branch to mispredict."""
    low, size = 0, len(pairs) // 2
    while size > 1:
        half = size // 2
        low += half * (_key(pairs, 2 * (low + half)) <= key)
        size -= half
    return low if size and _key(pairs, 2 * low) == key else -1


@kernel
def _join(tokens: Ids, starts: Ints, pairs: Ids, first: int, out: Ids, out_starts: Ints) -> None:
    size = 0
    for row in range(len(starts) - 1):
        at, end = starts[row], starts[row + 1]
        while at < end:
            phrase = _find_pair(pairs, _key(tokens, at)) if at + 1 < end else -1
            out[size] = tokens[at] if phrase < 0 else first + phrase
            at += 1 if phrase < 0 else 2
            size += 1
        out_starts[row + 1] = size
