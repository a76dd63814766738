"""Greedy point-feature label placement, on an occupancy bitmap."""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array

_FREE, _DOT, _LEADER, _LABEL = range(4)
# The directions to try, in degrees: beside the dot first, then above and below, then between.
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 68, 112, 292, 248])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_DISTANCES = (0, 0.9, 1.7, 2.6, 3.6, 4.8)  # in lines of text


class Placement(NamedTuple):
    """Where a label goes, and where a leader line from its dot meets it, if it needs one."""

    centre: Array
    leader_end: Array | None


class LabelPlacer:
    """Places labels in a rectangle, so that none covers a dot, a leader line or another label."""

    def __init__(self, corners: Array, dots: Array, radius: float) -> None:
        (self._low, self._high), self._radius = corners, radius
        self._dots = dots
        self._pixels = np.zeros(np.ceil(self._high).astype(int) + 1, np.uint8)
        for dot in dots:
            self._pixels[_box(dot, np.full(2, 1.5 * radius))] = _DOT

    def place(self, dot: Array, extent: Array, spaced: bool) -> Placement | None:
        """Take the free position nearest to `dot` for a label of this extent, if there is one.

        A `spaced` label stays beside its dot, and keeps later labels far away.
        """
        # In a knot of dots, the first labels would wall the others in, so all keep some distance.
        knot = int((np.hypot(*(self._dots - dot).T) < 0.7 * extent[1]).sum())
        half = extent / 2
        for distance in _DISTANCES[:1] if spaced else _DISTANCES[min(max(knot - 1, 0) // 2, 2) :]:
            directions = _DIRECTIONS if distance else _DIRECTIONS[:8]
            anchors = dot + directions * (self._radius + 2 + distance * extent[1])
            centres = anchors + np.clip(3 * directions, -1, 1) * half
            inside = ((centres - half > self._low) & (centres + half < self._high)).all(axis=1)
            for anchor, centre in zip(anchors[inside], centres[inside], strict=True):
                if self._pixels[_box(centre, extent)].any():
                    continue
                line = tuple(np.linspace(dot, anchor, 100 if distance else 0).astype(int).T)
                if (self._pixels[line] != _LABEL).all():
                    self._pixels[line] = _LEADER
                    self._pixels[_box(centre, extent + 5 * extent[1] * spaced)] = _LABEL
                    return Placement(centre, anchor if distance else None)
        return None


def _box(centre: Array, extent: Array) -> tuple[slice, slice]:
    (left, bottom), (right, top) = np.maximum(centre - extent / 2, 0), centre + extent / 2
    return slice(int(left), math.ceil(right)), slice(int(bottom), math.ceil(top))
