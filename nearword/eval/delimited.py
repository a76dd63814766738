"""CSV and TSV files of topics or judgments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nearword.text.sources.headers import Row
from nearword.text.sources.tables import read_rows

# The names of a topic's id, the surest first.
TOPIC_ID_NAMES = ("queryid", "qid", "topicid", "id", "number", "num", "topic")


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
