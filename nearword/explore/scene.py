"""A finished map, and the files that it can become."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nearword.arrays import Array, Ints
from nearword.errors import UsageError
from nearword.extras import needs
from nearword.text.cells import safe_cell
from nearword.text.sources.files import replacing

SUFFIXES = (".png", ".svg", ".html", ".csv")


@dataclass(frozen=True)
class Map:
    """Labelled points in the plane."""

    labels: list[str]
    points: Array  # a row of x and y for each label
    groups: list[str] | None = None  # they colour the points; "" is no group
    ids: list[str] | None = None  # where the labels are not the ids
    edges: Array | None = None  # pairs of rows
    prominence: Array | None = None  # where not all labels fit, the highest of these win
    legend: str = ""  # what the groups are

    def label_order(self) -> Ints:
        """The rows, in the order in which their labels get room."""
        prominence = np.zeros(len(self.labels)) if self.prominence is None else self.prominence
        return np.argsort(-prominence, kind="stable")

    def save(self, path: str | Path, title: str = "", labels: int | None = None) -> None:
        """Write a `.png` or `.svg` picture with at most so many `labels`, `.html` or `.csv`."""
        suffix = check_format(path)
        if suffix == ".csv":
            content = self.to_csv().encode(errors="replace")
        elif suffix == ".html":
            from nearword.explore.page import to_html

            content = to_html(self, title).encode(errors="replace")
        else:
            from nearword.explore.picture import draw

            content = draw(self, suffix[1:], title, labels)
        with replacing(path) as file:
            file.write(content)

    def to_csv(self) -> str:
        """A row for each point: its id if it has one, label, x, y, and its group if it has one."""
        x, y = ([f"{value:.7g}" for value in axis] for axis in self.points.T.tolist())
        named = {"id": self.ids, "label": self.labels, "x": x, "y": y, "group": self.groups}
        columns = [[name, *map(safe_cell, cells)] for name, cells in named.items() if cells]
        text = io.StringIO()
        csv.writer(text).writerows(zip(*columns, strict=True))
        return text.getvalue()


def check_format(path: str | Path) -> str:
    """The suffix of a file that a map can be saved to."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"{path}: a map's name must end in one of {', '.join(SUFFIXES)}")
    if suffix in (".png", ".svg"):
        with needs("plot", "A PNG or SVG map"):
            import matplotlib  # noqa: F401
    return suffix
