"""Finding room for labels, on a grid of pixels."""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array

_FREE, _DOT, _LEADER, _LABEL = range(4)
# The ways to look, in degrees: beside the dot first, then above and below, then between.
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 68, 112, 292, 248])
_WAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_REACHES = (0, 0.9, 1.7, 2.6, 3.6, 4.8)  # in lines of text


class Place(NamedTuple):
    """Where a label goes, and where a line from its dot meets it, if it needs one."""

    centre: Array
    leader: Array | None


class Room:
    """A rectangle in which no label may cover a dot, a leader line or another label."""

    def __init__(self, corners: Array, dots: Array, radius: float) -> None:
        (self._low, self._high), self._radius = corners, radius
        self._dots = dots
        self._pixels = np.zeros(np.ceil(self._high).astype(int) + 1, np.uint8)
        for dot in dots:
            self._pixels[_box(dot, np.full(2, 1.5 * radius))] = _DOT

    def claim(self, dot: Array, extent: Array, aloof: bool) -> Place | None:
        """The nearest free place, if any. An `aloof` label stays by its dot and far from others."""
        # In a knot of dots, the first labels would wall the others in, so all keep some distance.
        knot = int((np.hypot(*(self._dots - dot).T) < 0.7 * extent[1]).sum())
        for reach in _REACHES[:1] if aloof else _REACHES[min(max(knot - 1, 0) // 2, 2) :]:
            ways = _WAYS if reach else _WAYS[:8]
            touches = dot + ways * (self._radius + 2 + reach * extent[1])
            centres = touches + np.clip(3 * ways, -1, 1) * extent / 2
            inside = ((centres - extent / 2 > self._low) & (centres + extent / 2 < self._high)).all(
                1
            )
            for touch, centre in zip(touches[inside], centres[inside], strict=True):
                if self._pixels[_box(centre, extent)].any():
                    continue
                line = tuple(np.linspace(dot, touch, 100 if reach else 0).astype(int).T)
                if (self._pixels[line] != _LABEL).all():
                    self._pixels[line] = _LEADER
                    self._pixels[_box(centre, extent + 5 * extent[1] * aloof)] = _LABEL
                    return Place(centre, touch if reach else None)
        return None


def _box(centre: Array, extent: Array) -> tuple[slice, slice]:
    (left, bottom), (right, top) = np.maximum(centre - extent / 2, 0), centre + extent / 2
    return slice(int(left), math.ceil(right)), slice(int(bottom), math.ceil(top))
