"""CSV and TSV, as programs and spreadsheets save them."""

import importlib.util
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, BinaryIO

from nearword import limits
from nearword.text.sources.base import (
    Record,
    Unreadable,
    check_repeated,
    check_size,
    naming,
    text_lines,
)
from nearword.text.sources.files import as_utf8, open_binary
from nearword.text.sources.headers import (
    MOST_TITLE_ROWS,
    Row,
    count_title_rows,
    trimmed_width,
    without_header,
)
from nearword.text.sources.names import distinct_names
from nearword.text.sources.records import ReadOptions

_DELIMITERS = "\t,;|"
_SAMPLE_ROWS = 100
_CELL_BYTES = 100  # what a field takes in memory
_MOST_WORDS_IN_A_NAME = 2  # erring low costs one stray document; erring high would lose one


def read_rows(path: str | Path) -> Iterator[Row]:
    """The rows of a CSV or TSV file that are not blank, with no space around their cells."""
    with naming(path), open_binary(path) as stream:
        yield from _rows(text_lines(as_utf8(stream, path)), ReadOptions())


def read_table(utf8: BinaryIO, options: ReadOptions) -> Iterator[Record]:
    """A record for each row of a CSV or TSV file, keyed by the names in its header."""
    rows = _rows(text_lines(utf8), options)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        return
    widths = [trimmed_width(cells) for _, cells in sample]
    known_names = [options.known_keys(cells) for _, cells in sample[:MOST_TITLE_ROWS]]
    usual_width = Counter(reversed(widths)).most_common(1)[0][0]
    titles = count_title_rows(widths, known_names, usual_width)
    if titles == 1:
        _refuse_if_one_column(sample[0], sample[1], options)
    del sample[:titles]
    header = _names_if_headerless([cells for _, cells in sample], options) or sample.pop(0)[1]
    names = distinct_names([name or f"column_{number}" for number, name in enumerate(header, 1)])
    unnamed = [name for name, given in zip(names, header, strict=True) if not given]
    # Each record repeats the header, and a short row is filled out to its width.
    header_size = len(",".join(header))
    size, repeated = header_size, 0
    for line, cells in without_header(header, chain(sample, rows)):
        size += len(",".join(cells))
        repeated += header_size + _CELL_BYTES * max(len(names) - len(cells), 0)
        check_repeated(repeated, size, "the header's columns", line)
        if any(cells[len(names) :]) or len(cells) == 1 < len(names):
            raise Unreadable(
                f"the table has a width of {len(names)}, but this row has {len(cells)}. "
                'Put "quotes" around a cell that holds the delimiter or a line break.',
                line,
            )
        record = dict(zip(names, chain(cells, [""] * (len(names) - len(cells))), strict=False))
        for name in unnamed:
            if not record[name]:
                del record[name]
        yield line, record


def looks_like_table(head: str, options: ReadOptions, needs_header: bool) -> bool:
    """Whether text starts with rows of equal width, under a known header or parted by tabs."""
    lines = head.splitlines(keepends=True)[:_SAMPLE_ROWS]
    for delimiter in _DELIMITERS:
        if lines and delimiter in lines[0]:
            header, *rows = _sample(lines, delimiter) or [[]]
            even = len(header) > 1 and all(len(row) == len(header) for row in rows[:-1] or rows)
            if even and (options.known_keys(header) > 1 or not needs_header):
                return bool(options.known_keys(header)) or delimiter == "\t"
    return False


def _rows(lines: Iterator[str], options: ReadOptions) -> Iterator[Row]:
    head = list(islice(lines, _SAMPLE_ROWS))
    if head and (declared := re.fullmatch(r'"?sep=([\t,;|])"?\W*', head[0])):  # Excel's hint
        delimiter, head[0] = declared[1], "\n"
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _delimiter_fit(_sample(head, each), options))
    return _split(chain(head, lines), delimiter)


def _delimiter_fit(rows: list[list[str]], options: ReadOptions) -> tuple[int, int]:
    """A sort key for delimiters: the known names in a header, then the rows of equal width."""
    known = max(map(options.known_keys, rows[:MOST_TITLE_ROWS]), default=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if rows and len(rows[0]) == 1 and not widths:
        return known, len(rows) // 2  # one column is likelier than a few rows that split
    return known, max(widths.values(), default=0)


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(Unreadable):  # the wrong delimiter, or a cell that goes on past the sample
        for _, cells in _split(iter(lines), delimiter):
            rows.append(cells)
    return rows


def _split(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    numbered = enumerate(pairwise(chain(lines, [""])), 1)
    csv, width = _private_csv(), 0
    for number, (line, following) in numbered:
        if '"' not in line:
            cells = line.split(delimiter)
        else:
            # Many TSV files quote nothing, so there a quote cannot join two complete rows.
            tabs = line.count("\t") if delimiter == "\t" else 0
            alone = tabs >= max(1, width - 1) and (not following or following.count("\t") == tabs)
            rest = () if alone else (line for _, (line, _) in numbered)
            reader = csv.reader(
                chain([line], rest), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            try:
                cells = next(reader)
            except csv.Error as error:
                if delimiter != "\t" or reader.line_num > 1:
                    raise Unreadable(
                        f"a quoted cell does not end as it should ({error}). "
                        'Close the quote, and write a quote within a cell as "".',
                        number,
                    ) from error
                cells = line.split(delimiter)
            check_size(sum(map(len, cells)), number)
        cells = [cell.strip() for cell in cells]
        if any(cells):
            width = len(cells)
            yield number, cells


@cache
def _private_csv() -> Any:
    """An instance of the C module behind `csv`, whose limit on a cell is not the host program's."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.DOCUMENT_BYTES)
    return module


def _refuse_if_one_column(title: Row, header: Row, options: ReadOptions) -> None:
    """One word right above an unknown header may be the header of texts with unquoted commas."""
    one_word = len(title[1]) == 1 and len(title[1][0].split()) == 1
    if one_word and header[0] == title[0] + 1 and not options.known_keys(header[1]):
        raise Unreadable(
            f"{title[1][0]!r} may be a title above the table, or the header of its one column. "
            'Name a column with --text-field, or put "quotes" around cells that hold commas.',
            title[0],
        )


def _names_if_headerless(rows: list[list[str]], options: ReadOptions) -> list[str]:
    """Names for the columns if the first row is data: it is numbered like the next, or is prose."""
    first = rows[0]
    if options.known_keys(first):
        return []
    shapes = {re.sub(r"\d+", "0", row[0]) for row in rows[:2]}
    numbered = len(shapes) == 1 and "0" in shapes.pop()
    width = max(map(trimmed_width, rows))
    prose = width <= 2 and any(len(cell.split()) > _MOST_WORDS_IN_A_NAME for cell in first)
    if not (numbered or prose):
        return []
    first_cells = {row[0] for row in rows if len(row[0].split()) == 1}
    return ["id", "text"] if width == 2 and len(first_cells) == len(rows) else [""] * len(first)
