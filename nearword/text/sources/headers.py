"""Table headers: finding one below title rows, dropping its repeats, and looking up its columns.

The readers of documents, of topics and judgments, and of numbers all use these rules. Each
brings the column names that it knows.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

Row = tuple[int, list[str]]  # the line where it starts, and its cells

MOST_TITLE_ROWS = 20


def normalised_name(name: str) -> str:
    """A name with no case or punctuation: `Query-ID` is `queryid`."""
    return re.sub(r"[\W_]", "", name.casefold())


def columns_named(header: Sequence[str], names: Iterable[str]) -> list[int]:
    """The first column for each of `names` that the header has, in the order of `names`."""
    normalised = [normalised_name(cell) for cell in header]
    return [normalised.index(name) for name in map(normalised_name, names) if name in normalised]


def count_filled(cells: Sequence[str]) -> int:
    """How many of a row's cells are not empty."""
    return sum(map(bool, cells))


def trimmed_width(cells: Sequence[str]) -> int:
    """A row's width without the empty cells that spreadsheets leave on its right."""
    return max(column for column, cell in enumerate(cells, 1) if cell)


def count_title_rows(widths: Sequence[int], known_names: Sequence[int], table_width: int) -> int:
    """How many rows stand above a table, given each leading row's width and its known names.

    A title is narrower than the table, and names no column.
    """
    rest = [row for row, names in enumerate(known_names) if names or widths[row] >= table_width]
    # A title with a comma in it is as wide as a table of two columns, so two names outrank it.
    return next((row for row in rest[:2] if known_names[row] > 1), rest[0] if rest else 0)


def split_header(
    rows: Iterator[Row], is_header: Callable[[list[str]], bool]
) -> tuple[list[str], Iterator[Row]]:
    """The header of a table of two or more columns, and the rows of data below it.

    If `is_header` does not accept the first row below any titles, the header is empty and every
    row is data.
    """
    head = list(islice(rows, MOST_TITLE_ROWS))
    widths = [count_filled(cells) for _, cells in head]
    accepted = [count_filled(cells) > 1 and is_header(cells) for _, cells in head]
    if any(accepted) and accepted[titles := count_title_rows(widths, accepted, max(widths[-1], 2))]:
        header = head[titles][1]
        return header, without_header(header, chain(head[titles:], rows))
    return [], chain(head, rows)


def without_header(header: list[str], rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are not the header, which files that were concatenated repeat."""
    return (row for row in rows if row[1] != header)
