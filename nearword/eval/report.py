"""A comparison as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterator
from html import escape
from importlib.resources import files
from pathlib import Path

from nearword.eval.charts import gain_chart, line_chart
from nearword.eval.comparison import Comparison
from nearword.eval.measures import RECALL_LEVELS
from nearword.eval.tables import BETTER, WORSE, ResultsTable, index_options, tabulate
from nearword.text.sources.files import replacing

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>nearword evaluation</title>"""
_MARK_CLASSES = {BETTER: ' class="win"', WORSE: ' class="loss"'}


def write_report(comparison: Comparison, path: str | Path) -> None:
    """Write the table, the precision-recall curves, the gains by topic and any weight curves."""
    page = to_html(comparison)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def to_html(comparison: Comparison) -> str:
    """A comparison as a self-contained HTML page of tables and charts."""
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    return "\n".join(
        [
            f"{_HEAD}\n<style>\n{style}</style>\n<h1>Evaluation</h1>",
            *_table(tabulate(comparison)),
            *_precision_and_recall(comparison),
            *_weights(comparison),
            *_gains(comparison),
            *_options(comparison),
            "</html>\n",
        ]
    )


def _table(table: ResultsTable) -> Iterator[str]:
    yield '<div class="table"><table>'
    yield f"<tr>{''.join(f'<th>{escape(name)}</th>' for name in table.header)}</tr>"
    for row in table.rows:
        cells = (f"<td{_MARK_CLASSES.get(cell[:1], '')}>{escape(cell)}</td>" for cell in row)
        yield f"<tr>{''.join(cells)}</tr>"
    yield "</table></div>"
    yield from (f"<p>{escape(note)}</p>" for note in table.notes)


def _precision_and_recall(comparison: Comparison) -> Iterator[str]:
    curves = {
        each.name: dict(zip(RECALL_LEVELS, each.evaluation.interpolated_precision(), strict=True))
        for each in comparison.systems
    }
    yield "<h2>Precision and recall</h2>"
    yield line_chart(curves, "Recall", "Interpolated precision")


def _weights(comparison: Comparison) -> Iterator[str]:
    if curves := {curve.name: curve.means for curve in comparison.weight_curves}:
        yield "<h2>Quality against the interpolation weight</h2>"
        yield "<p>The peak is fitted to these topics. For a held-out figure, use nearword tune.</p>"
        yield line_chart(curves, "Weight w", comparison.measures[0])


def _gains(comparison: Comparison) -> Iterator[str]:
    baseline, *others = comparison.systems
    if not others:
        return
    measure = comparison.measures[0]
    gains = {system.name: comparison.gains(system, measure) for system in others}
    reach = max(0.05, *(abs(gain) for by_topic in gains.values() for gain in by_topic.values()))
    yield "<h2>Differences by topic</h2>"
    yield f"<p>Each against {escape(baseline.name)}. Point at a bar to see its topic.</p>"
    yield '<div class="panels">'
    for name, by_topic in gains.items():
        chart = gain_chart(by_topic, reach, f"Gain in {measure}")
        yield f"<figure><figcaption>{escape(name)}</figcaption>{chart}</figure>"
    yield "</div>"


def _options(comparison: Comparison) -> Iterator[str]:
    if options := index_options(comparison):
        keys = dict.fromkeys(key for own in options.values() for key in own)
        rows = [[key, *(str(own.get(key, "")) for own in options.values())] for key in keys]
        yield "<h2>Index options</h2>"
        yield from _table(ResultsTable(["option", *options], rows, []))
