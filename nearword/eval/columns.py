"""What the tables of topics and of judgments share: rows, and the header that names them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from nearword.text.sources.tables import Row, read_rows

TOPIC_ID_NAMES = ("queryid", "qid", "topicid", "id", "number", "num", "topic")
_MOST_TITLE_ROWS = 20


def table_rows(text: str, path: str | Path) -> Iterator[Row]:
    """The rows of the CSV or TSV file whose text this is, less blank ones and comments."""
    rows: Iterable[Row]
    if "\t" in text.strip().rpartition("\n")[2] and not re.search(r'(?m)(^|\t)"', text):
        # With no quoting to undo, the file is not read again, so it may be a pipe.
        lines = enumerate(text.split("\n"), 1)
        rows = ((number, [cell.strip() for cell in line.split("\t")]) for number, line in lines)
    else:
        rows = read_rows(path)
    return ((line, cells) for line, cells in rows if any(cells) and not _is_comment(cells))


def _is_comment(cells: Sequence[str]) -> bool:
    """Whether a row is a remark, as opposed to one with an id such as `#12`."""
    return cells[0].startswith("#") and (cells[0].startswith("# ") or not any(cells[1:]))


def plain_name(name: str) -> str:
    """A name with no case or punctuation: `Query-ID` is `queryid`."""
    return re.sub(r"[\W_]", "", name.casefold())


def column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The position in the header of the first of these names that it has."""
    plain = [plain_name(cell) for cell in header]
    return next((plain.index(name) for name in names if name in plain), None)


def split_header(rows: Iterator[Row], *needed: Sequence[str]) -> tuple[list[str], Iterator[Row]]:
    """The row with a name from each of `needed`, if any, and the rows of data below it."""
    head = list(islice(rows, _MOST_TITLE_ROWS))
    for position, (_, header) in enumerate(head):
        filled = sum(map(bool, header))
        if filled > 1 and all(column(header, names) is not None for names in needed):
            # Files that were joined repeat the header.
            return header, (row for row in chain(head[position:], rows) if row[1] != header)
        if filled > 1 and filled >= sum(map(bool, head[-1][1])):
            break  # as wide as the table, so no title: the data has begun
    return [], chain(head, rows)
