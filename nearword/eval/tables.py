"""A comparison as a table: its cells, and their CSV, Markdown and LaTeX forms."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from nearword.eval.comparison import TESTS, Comparison, System
from nearword.text.cells import safe_cell

BETTER, WORSE = "▲", "▼"

_MARKDOWN = re.compile(r"[\\`*_|\[\]<>&~$]")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would be read as options of the \\ above.
        "[": "{[}",
        "*": "{*}",
        BETTER: r"$\uparrow$",
        WORSE: r"$\downarrow$",
    }
)


@dataclass(frozen=True)
class ResultsTable:
    """The formatted cells of a comparison, and the notes that go below them."""

    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def tabulate(comparison: Comparison, per_topic: bool = False) -> ResultsTable:
    """A row for each system, after one for each of its topics if asked."""
    measures = comparison.measures
    label = "run" if "run" in comparison.systems[0].details else "ranker"
    header = [label, *["query"] * per_topic, *measures]
    if comparison.differences:
        header += ["win/tie/loss", "p"]
    rows = []
    for system in comparison.systems:
        for topic in comparison.topics if per_topic else ():
            values = (f"{values[topic]:.4f}" for values in system.evaluation.per_topic.values())
            rows.append([system.name, topic, *values])
        rows.append([system.name, *["all"] * per_topic, *_summary(comparison, system)])
    padded = [row + [""] * (len(header) - len(row)) for row in rows]
    return ResultsTable(header, padded, list(_notes(comparison)))


def _summary(comparison: Comparison, system: System) -> Iterator[str]:
    differences = comparison.differences.get(system.name, {})
    for measure, mean in system.evaluation.means.items():
        mark = ""
        if measure in differences and differences[measure].significant:
            mark = f"{BETTER if differences[measure].difference > 0 else WORSE} "
        yield f"{mark}{mean:.4f}"
    if differences:
        first = differences[comparison.measures[0]]
        p = first.p_t if comparison.significance.test == "t" else first.p_randomisation
        yield f"{first.wins}/{first.ties}/{first.losses}"
        yield "<0.001" if p < 0.001 else f"{p:.3f}"


def _notes(comparison: Comparison) -> Iterator[str]:
    topics, significance = len(comparison.topics), comparison.significance
    yield f"{topics} topic{'s' * (topics != 1)} scored."
    if comparison.differences:
        yield (
            f"{BETTER} {WORSE}: above or below {comparison.systems[0].name} with p < "
            f"{significance.alpha:g} ({TESTS[significance.test]}, Holm's correction)."
        )
        yield f"Wins, ties, losses and p are for {comparison.measures[0]}."
    for system in comparison.systems:
        if system.details.get("ranker") == "default":
            yield f"{system.name} is {system.details['definition']}."
    options = index_options(comparison)
    for index, own in options.items() if len(options) > 1 else ():
        differing = [
            f"{key}={value}"
            for key, value in own.items()
            if any(other.get(key) != value for other in options.values())
        ]
        if differing:
            yield f"{index}: {', '.join(differing)}."


def index_options(comparison: Comparison) -> dict[str, dict[str, Any]]:
    """The build options of each index that took part."""
    details = (system.details for system in comparison.systems)
    return {each["index"]: dict(_flat(each["options"])) for each in details if "options" in each}


def _flat(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def to_csv(comparison: Comparison, per_topic: bool = False) -> str:
    """Every field of `comparison.records`, unrounded, each in a column of its own."""
    records = [dict(_flat(record)) for record in comparison.records(per_topic)]
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in [columns, *([record.get(key, "") for key in columns] for record in records)]:
        writer.writerow(safe_cell(c if isinstance(c, str) else json.dumps(c)) for c in row)
    return text.getvalue()


def to_markdown(comparison: Comparison, per_topic: bool = False) -> str:
    """A GitHub-flavoured table, and its notes."""

    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))

    table = tabulate(comparison, per_topic)
    rule = ["---", *["--:"] * (len(table.header) - 1)]
    rows = [f"| {' | '.join(map(escaped, row))} |" for row in [table.header, rule, *table.rows]]
    return "\n".join([*rows, "", *map(escaped, table.notes), ""])


def to_latex(comparison: Comparison, per_topic: bool = False) -> str:
    """A `tabular` that needs no package, with its notes as comments."""

    def line(row: list[str]) -> str:
        return " & ".join(_one_line(cell).translate(_LATEX) for cell in row) + r" \\"

    table = tabulate(comparison, per_topic)
    return "\n".join(
        [
            *(f"% {_one_line(note)}" for note in table.notes),
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\hline", line(table.header), r"\hline", *map(line, table.rows), r"\hline"),
            "\\end{tabular}\n",
        ]
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
