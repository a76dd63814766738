"""What a map shows. The HTML page and the picture are both drawn from it."""

from dataclasses import dataclass

import numpy as np

from nearword.arrays import Array, Ints


@dataclass(frozen=True)
class Scene:
    """Labelled points in the plane."""

    labels: list[str]
    points: Array  # a row of x and y for each label
    groups: list[str] | None = None  # they colour the points; "" is no group
    ids: list[str] | None = None  # where the labels are not the ids
    edges: Array | None = None  # pairs of point numbers
    prominence: Array | None = None  # where not all labels fit, the highest of these win
    legend: str = ""  # what the groups are

    def label_order(self) -> Ints:
        """The point numbers by falling prominence, which is the order of label placement."""
        prominence = np.zeros(len(self.labels)) if self.prominence is None else self.prominence
        return np.argsort(-prominence, kind="stable")
