"""A finished map, and the files that it can become."""

import csv
import io
from pathlib import Path

from nearword.errors import UsageError
from nearword.explore.page import to_html
from nearword.explore.scene import Scene
from nearword.extras import needs
from nearword.text.cells import safe_cell
from nearword.text.sources.files import replacing

SUFFIXES = (".png", ".svg", ".html", ".csv")


class Map(Scene):
    """A scene that can be saved. The functions of `nearword.explore.maps` return one."""

    def save(self, path: str | Path, title: str = "", labels: int | None = None) -> None:
        """Write a `.png` or `.svg` picture with at most so many `labels`, `.html` or `.csv`."""
        suffix = check_format(path)
        if suffix == ".csv":
            content = self.to_csv().encode(errors="replace")
        elif suffix == ".html":
            content = to_html(self, title).encode(errors="replace")
        else:
            from nearword.explore.picture import draw  # needs matplotlib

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
    """The suffix of `path`. It is an error if a map cannot be saved in that format."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"{path}: a map's name must end in one of {', '.join(SUFFIXES)}")
    if suffix in (".png", ".svg"):
        with needs("plot", "A PNG or SVG map"):
            import matplotlib  # noqa: F401
    return suffix
