"""A passage's score and its id rank pack into one 64-bit key, so ranking is sorting numbers."""

from typing import Any

import numpy as np

from nearword.arrays import Array
from nearword.core.bits import bits_of, float_of
from nearword.core.jit import inlined, kernel
from nearword.core.random import advance, below

_U32, _U64 = np.uint32, np.uint64
_SIGN = _U32(2**31)
_FEW = 12  # keys, which insertion sorts sooner than partitions would


@inlined
def pack(score: Any, id_rank: Any) -> Any:
    """A key. It is greater for a higher score, then for a higher id rank."""
    bits = bits_of(score) if score != 0 else _U32(0)  # -0 ties with 0
    return _U64(_U32(~bits) if bits & _SIGN else bits | _SIGN) << _U64(32) | _U64(id_rank)


@inlined
def score_of(key: Any) -> Any:
    """A key's score."""
    bits = _U32(key >> _U64(32))
    return float_of(_U32(bits ^ _SIGN) if bits & _SIGN else _U32(~bits))


@inlined
def id_rank_of(key: Any) -> Any:
    """A key's id rank: where its passage comes in the order of documents' ids."""
    return _U32(key)


@inlined
def select(keys: Array, size: int, k: int) -> None:
    """Quickselect: bring the k greatest of the first keys to the front, the least of them last."""
    low, high, state = 0, size - 1, _U64(size)
    while low < high:
        state = advance(state)
        split = _partition(keys, low, high, state)
        low, high = split + 1 if split < k else low, split - 1 if split >= k - 1 else high


@kernel
def sort(keys: Array, splits: Array) -> None:
    """Quicksort the keys, the greatest first. `splits` is scratch for as many numbers."""
    low, high, waiting, state = 0, len(keys) - 1, 0, _U64(len(keys))
    while waiting or high - low > _FEW:
        if high - low > _FEW:
            splits[waiting], waiting, state = high, waiting + 1, advance(state)
            high = _partition(keys, low, high, state) - 1
        else:
            waiting -= 1
            low, high = high + 2, splits[waiting]
    for at in range(1, len(keys)):
        key = keys[at]
        while at and keys[_U64(at - 1)] < key:
            keys[_U64(at)], at = keys[_U64(at - 1)], at - 1
        keys[_U64(at)] = key


@inlined
def _partition(keys: Array, low: int, high: int, state: Any) -> int:
    """Put a random key in its place, with the greater ones before it. No branch is guessed."""
    picked = low + below(state, high - low + 1)
    pivot, keys[picked], border = keys[picked], keys[high], _U64(low)
    for at in range(_U64(low), _U64(high)):
        key = keys[at]
        keys[at], keys[border] = keys[border], key
        border += _U64(key > pivot)
    keys[high], keys[border] = keys[border], pivot
    return int(np.int64(border))
