"""Line and bar charts as inline SVG. The page's style sheet gives them their colours."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 560, 56, 12, 10, 42
_COLOURS = 8
_DASHES = ("none", "7 4", "2 3")


@dataclass(frozen=True)
class _Frame:
    """The plot area of a chart: x runs from 0 to 1, and y from `low` to `high`."""

    low: float
    high: float
    height: int

    def x(self, value: float) -> float:
        return round(_LEFT + value * (_WIDTH - _LEFT - _RIGHT), 2)

    def y(self, value: float) -> float:
        fraction = (self.high - value) / (self.high - self.low)
        return round(_TOP + fraction * (self.height - _TOP - _BOTTOM), 2)

    def svg(self, marks: list[str], ticks: list[float], x_label: str, y_label: str) -> str:
        grid = (
            f'<path class="grid" d="M{self.x(0)} {self.y(tick)}H{self.x(1)}"/>'
            f'<text x="{_LEFT - 6}" y="{self.y(tick) + 4}" text-anchor="end">{tick:g}</text>'
            for tick in ticks
        )
        middle = self.y((self.low + self.high) / 2)
        return (
            f'<svg viewBox="0 0 {_WIDTH} {self.height}" text-anchor="middle" role="img" '
            f'aria-label="{escape(y_label)} against {escape(x_label)}">'
            f"{''.join(grid)}{''.join(marks)}"
            f'<text x="{self.x(0.5)}" y="{self.height - 6}">{escape(x_label)}</text>'
            f'<text transform="translate(12 {middle}) rotate(-90)">{escape(y_label)}</text></svg>'
        )


def line_chart(lines: Mapping[str, Mapping[float, float]], x_label: str, y_label: str) -> str:
    """Named curves over x from 0 to 1, and their legend."""
    values = [y for points in lines.values() for y in points.values()]
    ticks = _ticks(min(values), max(values))
    frame = _Frame(ticks[0], ticks[-1], 340)
    below = frame.y(frame.low) + 16
    marks = [f'<text x="{frame.x(step / 5)}" y="{below}">{step / 5:g}</text>' for step in range(6)]
    legend = []
    for number, (name, points) in enumerate(lines.items()):
        dashes = _DASHES[number // _COLOURS % len(_DASHES)]
        style = f'class="line c{number % _COLOURS}" stroke-dasharray="{dashes}"'
        marks.append(f"<g {style}>{''.join(_curve(frame, name, points))}</g>")
        sample = f'<svg viewBox="0 0 26 8"><path {style} d="M0 4H26"/></svg>'
        legend.append(f"<li>{sample}<span>{escape(name)}</span></li>")
    chart = frame.svg(marks, ticks, x_label, y_label)
    return f'<figure class="lines">{chart}<ul>{"".join(legend)}</ul></figure>'


def _curve(frame: _Frame, name: str, points: Mapping[float, float]) -> Iterator[str]:
    corners = " ".join(f"{frame.x(x)},{frame.y(y)}" for x, y in points.items())
    yield f'<polyline points="{corners}" fill="none"/>'
    for x, y in points.items():
        tip = f"<title>{escape(name)} at {x:g}: {y:.4f}</title>"
        yield f'<circle cx="{frame.x(x)}" cy="{frame.y(y)}" r="2">{tip}</circle>'


def gain_chart(gains: Mapping[str, float], reach: float, y_label: str) -> str:
    """A bar for each topic, from the largest gain to the largest loss, on an axis of ±`reach`."""
    ticks = _ticks(-reach, reach)
    frame = _Frame(ticks[0], ticks[-1], 230)
    width = (frame.x(1) - frame.x(0)) / len(gains)
    marks = [
        f'<rect class="{"win" if gain > 0 else "loss"}" x="{frame.x(position / len(gains))}" '
        f'y="{frame.y(max(gain, 0))}" width="{width - (width > 4):.2f}" '
        f'height="{abs(frame.y(gain) - frame.y(0)):.2f}">'
        f"<title>{escape(topic)}: {gain:+.4f}</title></rect>"
        for position, (topic, gain) in enumerate(sorted(gains.items(), key=lambda pair: -pair[1]))
        if gain
    ]
    return frame.svg(marks, ticks, "Topics, from the largest gain to the largest loss", y_label)


def _ticks(low: float, high: float) -> list[float]:
    """A few round values that cover the range."""
    high = max(high, low + 0.01)
    rough = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [round(n * step, 6) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
