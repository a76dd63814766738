"""From the groups of a map's points to a legend that a reader can take in."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearword.text.sources.numeric_tables import is_number

_DISTINCT = (
    *("#2f6db5", "#e8791e", "#2e9450", "#d1373d", "#8a5cc2", "#8a5a44"),
    *("#e06fb6", "#a8a51c", "#1fb3c7", "#1d2b53", "#f2c230", "#7fd09a"),
)
_RISING = ("#440f63", "#3e4a89", "#2a788e", "#22a884", "#7ad151", "#e3c719")
_GREY = "#b4b9c0"


class Colouring(NamedTuple):
    """The legend's entries, and the entry of each point."""

    names: list[str]
    colours: list[str]
    entries: list[int]


def colouring(groups: list[str] | None, size: int) -> Colouring:
    """A colour for each group.

    If there are too many, numbers are binned by quantile; of other groups, the smallest are grey.
    """
    if groups is None:
        return Colouring([], [_DISTINCT[0]], [0] * size)
    counts = Counter(filter(None, groups))
    numeric = all(is_number(group) and group.isascii() and "," not in group for group in counts)
    if numeric and len(counts) > len(_DISTINCT):
        members = _ranges(sorted(counts.elements(), key=float))
        names = [each[0] if each[0] == each[-1] else f"{each[0]} to {each[-1]}" for each in members]
        colours = list(_RISING[: len(names)])
    else:
        largest = [group for group, _ in counts.most_common(len(_DISTINCT))]
        names = sorted(largest, key=float) if numeric else sorted(largest)
        members, colours = [[name] for name in names], list(_DISTINCT[: len(names)])
    entry = {group: number for number, each in enumerate(members) for group in each}
    entries = [entry.get(group, len(names)) for group in groups]
    if len(names) in entries:
        names.append("other" if len(entry) < len(counts) else "none")
        colours.append(_GREY)
    return Colouring(names, colours, entries)


def _ranges(ascending: list[str]) -> list[list[str]]:
    """Quantile bins of sorted numbers. Equal values stay in one bin."""
    values = np.array(ascending, float)
    cuts = np.searchsorted(values, values[len(values) * np.arange(len(_RISING)) // len(_RISING)])
    return [ascending[a:b] for a, b in pairwise(np.unique([*cuts, len(values)]))]
