"""A map as PNG or SVG. A label is drawn only where it covers no other."""

import io
import math
import warnings
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D

from nearword.explore.colours import Colouring, colouring
from nearword.explore.label_placement import LabelPlacer
from nearword.explore.scene import Scene
from nearword.progress import log

_DPI = 150
_FONT_POINTS = 8
_LONGEST_LABEL = 32
_SPARSE = 600  # up to this many points, labels keep off the dots too, and all that fit are drawn
_CROWDED_LABELS = 30
# Users' text is never TeX, and stays text in an SVG, where the viewer's fonts can show any script.
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "nearword",
}


def draw(scene: Scene, format: str, title: str = "", labels: int | None = None) -> bytes:
    """The bytes of a "png" or "svg" file that shows the scene, with at most so many `labels`."""
    file = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        metadata = {"Date": None} if format == "svg" else None
        figure_of(scene, title, labels).savefig(file, format=format, dpi=_DPI, metadata=metadata)
    if format == "png" and any("missing from font" in str(each.message) for each in caught):
        log.warning("The picture's font lacks some of the letters. Use .svg or .html instead.")
    return file.getvalue()


def figure_of(scene: Scene, title: str = "", labels: int | None = None) -> Figure:
    """The map as a matplotlib figure."""
    size = len(scene.labels)
    colours = colouring(scene.groups, size)
    width = float(np.interp(size, [30, 300], [7, 11]))
    figure = Figure((width + 1.5 * bool(colours.names), 0.75 * width), _DPI, layout="constrained")
    FigureCanvasAgg(figure)
    axes = figure.add_subplot(aspect="equal", adjustable="datalim", xmargin=0.07, ymargin=0.04)
    axes.set_axis_off()
    axes.set_title(_shown(title, 100), loc="left")
    if scene.edges is not None:
        lines: Any = scene.points[scene.edges]
        axes.add_collection(LineCollection(lines, colors="#8892a0", lw=0.4, alpha=0.4, zorder=0))
    diameter = float(np.clip(200 / math.sqrt(size), 1.2, 4.5))
    fills = np.array(colours.colours)[colours.entries]
    axes.scatter(scene.points[:, 0], scene.points[:, 1], diameter**2, fills.tolist(), linewidths=0)
    if colours.names:
        _add_legend(figure, colours, scene.legend)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # the labels are fitted to the layout as it now stands
    if labels is None:
        labels = size if size <= _SPARSE else _CROWDED_LABELS
    _add_labels(axes, scene, labels, diameter * _DPI / 144)
    return figure


def _add_legend(figure: Figure, colours: Colouring, title: str) -> None:
    dots = [Line2D([], [], color=colour, marker="o", ls="") for colour in colours.colours]
    names = [_shown(name) for name in colours.names]
    style: dict[str, Any] = {"frameon": False, "fontsize": 9, "alignment": "left"}
    figure.legend(dots, names, loc="outside right upper", title=_shown(title) or None, **style)


def _add_labels(axes: Axes, scene: Scene, most: int, radius: float) -> None:
    canvas: Any = axes.figure.canvas
    measure = canvas.get_renderer().get_text_width_height_descent
    font, height = FontProperties(size=_FONT_POINTS), 1.15 * _FONT_POINTS * _DPI / 72
    dots, to_data = axes.transData.transform(scene.points), axes.transData.inverted().transform
    crowded = len(dots) > _SPARSE
    placer = LabelPlacer(axes.bbox.get_points(), dots[:0] if crowded else dots, radius)
    style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "color": "#1c2128"}
    if crowded or scene.edges is not None:
        style["bbox"] = {"color": "white", "alpha": 0.8, "lw": 0, "pad": 0.5}
    leader_lines = []
    for point in scene.label_order()[: 100 * most].tolist():
        if len(axes.texts) == most:
            break
        text = _shown(scene.labels[point])
        extent = np.array([measure(text, font, False)[0] + 4, height])
        if text and (placement := placer.place(dots[point], extent, crowded)):
            x, y = to_data(placement.centre)
            axes.text(x, y, text, fontproperties=font, parse_math=False, **style)
            if placement.leader_end is not None:
                leader_lines.append([scene.points[point], to_data(placement.leader_end)])
    lines = LineCollection(leader_lines, colors="#59616b", lw=0.4, zorder=0)
    axes.add_collection(lines, autolim=False)


def _shown(text: str, longest: int = _LONGEST_LABEL) -> str:
    """`text` as one short line, with no character that XML forbids."""
    text = "".join(each for each in " ".join(text.split())[: longest + 1] if each.isprintable())
    return text if len(text) <= longest else text[: longest - 1].rstrip() + "…"
