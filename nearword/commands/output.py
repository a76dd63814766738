"""What the commands print: results on stdout; progress and notices on stderr."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from nearword import progress

if TYPE_CHECKING:
    from rich.progress import Progress

# Control characters and direction overrides, with which a text could steer the terminal.
_STEERING = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that a terminal will only show."""
    return _STEERING.sub("\ufffd", text)


def print_line(text: str = "") -> None:
    """One line of results."""
    sys.stdout.write(printable(text) + "\n")


def print_notice(text: str) -> None:
    """One line that is not a result."""
    sys.stderr.write(printable(text) + "\n")


def json_line(record: Mapping[str, Any]) -> str:
    """One JSON object on one line, which a terminal will only show."""
    import json

    line = json.dumps(record, ensure_ascii=False, default=str)
    return _STEERING.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def print_json(record: Mapping[str, Any]) -> None:
    """One result, as JSON."""
    sys.stdout.write(json_line(record))


def count_of(number: int, noun: str) -> str:
    """A number with its noun: "1 file", "2,048 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns, never wrapped or cut: the first to the left, the others to the right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(Text(printable(name)), justify="right" if position else "left")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=10_000).print(table)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print_notice(prefix + record.getMessage())


class _Bars:
    """A progress bar for each running task."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        outer = self._bars
        console = Console(stderr=True)
        bars = self._bars = outer or Progress(
            console=console, transient=True, redirect_stdout=False
        )
        task = bars.add_task(escape(printable(description)), total=total)
        bars.start()
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)
            self._bars = outer
            if outer is None:
                bars.stop()


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's notices inside the block and, on a terminal, its progress."""
    handler = _Notices()
    progress.log.addHandler(handler)
    progress.log.setLevel(logging.INFO)
    progress.log.propagate = False
    try:
        with progress.shown_by(_Bars() if sys.stderr.isatty() else None):
            yield
    finally:
        progress.log.removeHandler(handler)
        progress.log.setLevel(logging.NOTSET)
        progress.log.propagate = True
