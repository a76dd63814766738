"""Random numbers for kernels. The state is one uint64, which the caller keeps:

state = seeded(seed)
state = advance(state); fraction = uniform(state)
state = advance(state); index = below(state, 10)
"""

from typing import Any

import numpy as np

from nearword.arrays import Array, Ids
from nearword.core.jit import inlined, kernel

State = Any  # a uint64
_U64 = np.uint64


@inlined
def seeded(seed: int) -> State:
    """A state. Seeds that are close give unrelated sequences (SplitMix64's mixing)."""
    state = _U64(seed) + _U64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> _U64(30))) * _U64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> _U64(27))) * _U64(0x94D049BB133111EB)
    return state ^ (state >> _U64(31))


@inlined
def advance(state: State) -> State:
    """The next state (Knuth's linear congruential generator, whose high bits are the good ones)."""
    return state * _U64(6364136223846793005) + _U64(1442695040888963407)


@inlined
def uniform(state: State) -> Any:
    """The state as a float32 in [0, 1)."""
    return np.float32(np.int32(state >> _U64(40))) * np.float32(2.0**-24)


@inlined
def below(state: State, limit: int) -> Any:
    """The state as an int64 in `range(limit)`, for a limit of up to 2**32."""
    return np.int64(((state >> _U64(32)) * _U64(limit)) >> _U64(32))


@inlined
def weighted(state: State, table: Ids) -> Any:
    """The state as a row of an `alias_table`, each as likely as its weight."""
    slot = ((state >> _U64(32)) * _U64(table.shape[0])) >> _U64(32)
    coin, alias = (state >> _U64(8)) & _U64(2**24 - 1), table[slot, 1]
    return np.uint32(slot) if coin < table[slot, 0] else alias


def alias_table(weights: Array) -> Ids:
    """The table of Walker's alias method: each slot's probability, out of 2**24, and its alias."""
    masses = weights * (len(weights) / weights.sum(dtype=np.float64))
    aliases = np.arange(len(weights))
    _pair_off(masses, np.flatnonzero(masses < 1), np.flatnonzero(masses >= 1), aliases)
    return np.column_stack([np.minimum(masses, 1) * 2**24, aliases]).astype(np.uint32)


@kernel
def _pair_off(masses: Array, small: Array, large: Array, aliases: Array) -> None:
    """Fill each small slot from a large one, which is filled in turn if that makes it small."""
    donor = 0
    for slot in small:
        while donor < len(large):
            aliases[slot] = large[donor]
            masses[large[donor]] -= 1 - masses[slot]
            if masses[large[donor]] >= 1:
                break
            slot = large[donor]
            donor += 1
