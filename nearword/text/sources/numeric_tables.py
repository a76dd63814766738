"""Small tables of names and numbers, whose cells are parted by delimiters or by spaces."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile
from pathlib import Path

import numpy as np

from nearword.arrays import Array
from nearword.errors import InputError
from nearword.text.analysis.words import stream_safe
from nearword.text.sources.base import check_repeated, naming
from nearword.text.sources.files import location
from nearword.text.sources.headers import (
    Row,
    columns_named,
    count_filled,
    normalised_name,
    split_header,
    without_header,
)
from nearword.text.sources.tables import read_rows

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_QUANTITY = re.compile(r"[-+−]?[$€£¥]? ?\d[\d.,'\s]*(%|[$€£¥]|[°µ]?[A-Za-z/²³]{1,5})?")
_TOTAL = re.compile(r"(grand)?totals?|sum")
_COMMENT = re.compile(r"[#%]+(\s|$)")


def read_cells(path: str | Path) -> list[Row]:
    """The rows that are not blank or comments, with no empty cells at their ends."""
    rows = [row for row in read_rows(path) if not _COMMENT.match(row[1][0])]
    for _, cells in rows:
        while not cells[-1]:
            cells.pop()
        if not all(map(str.isascii, cells)):  # a name is the same however its accents are stored
            cells[:] = (unicodedata.normalize("NFC", stream_safe(cell)) for cell in cells)
    if 2 * sum(len(cells) == 1 for _, cells in rows) > len(rows):
        lines = [(line, " ".join(cells)) for line, cells in rows]
        rows = [(line, text.split("::" if "::" in text else None)) for line, text in lines]
    if not rows:
        raise InputError(f"{location(path)}: holds no rows.")
    return rows


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(cell))


@dataclass(frozen=True)
class Table:
    """Rows of data, and their header if they have one."""

    path: str | Path
    header: list[str]
    rows: list[Row]

    @classmethod
    def of(cls, path: str | Path, rows: list[Row], names: Collection[str] = ()) -> "Table":
        """The table in `rows`, less any titles and totals.

        Its header is a row that has two of the normalised `names`, or words above numbers.
        """
        rows = list(dropwhile(lambda row: count_filled(row[1]) < 2, rows)) or rows
        widths = [len(cells) for _, cells in rows]
        with naming(path):
            check_repeated(max(widths) * len(rows), sum(widths), "the widest row's columns")
        first = rows[0][1]

        def is_header(cells: list[str]) -> bool:
            named = sum(normalised_name(cell) in names for cell in cells) > 1
            # Further down, a row such as `from to 3` is data whose words happen to be names.
            return named and (cells is first or not any(map(is_number, cells)))

        header, below = split_header(iter(rows), is_header)
        words = [at for at, cell in enumerate(first) if cell and not is_number(cell)]
        if not header and any(map(cls(path, [], rows[1:]).is_numeric, words)):
            header, below = first, without_header(first, rows)
        if not (data := list(below)):
            raise InputError(f"{location(path)}: holds a header, but no rows.")
        return cls(path, header, data)._without_totals()

    def _without_totals(self) -> "Table":
        """Drop a last row called "total" if its numbers are the sums; else it is data."""
        (_, last), above = self.rows[-1], replace(self, rows=self.rows[:-1])
        columns = [at for at, cell in enumerate(last) if is_number(cell)]
        if not (columns and len(above.rows) > 1 and _TOTAL.fullmatch(normalised_name(last[0]))):
            return self
        for at in columns:
            *parts, whole = self.numbers(at, "a number", gaps=True)
            if not np.isclose(np.nansum(parts), whole, rtol=1e-3):
                return self
        return above

    @cached_property
    def width(self) -> int:
        """How many columns there are."""
        return max(len(self.header), *(len(cells) for _, cells in self.rows), 0)

    def find(self, names: Collection[str]) -> int | None:
        """The first column that has one of these names, whatever its case and punctuation."""
        return min(columns_named(self.header, names), default=None)

    def cells(self, column: int) -> list[str]:
        """The cells of a column, with "" where a row is too short."""
        return [cells[column] if column < len(cells) else "" for _, cells in self.rows]

    def is_numeric(self, column: int) -> bool:
        """Whether most of a column's filled cells are numbers."""
        return self._is_mostly(column, _NUMBER)

    def is_quantities(self, column: int) -> bool:
        """Whether a column is mostly numbers, or mostly amounts such as `1 200`, `$5`, `7 kg`."""
        return self.is_numeric(column) or self._is_mostly(column, _QUANTITY)

    def _is_mostly(self, column: int, form: re.Pattern[str]) -> bool:
        filled = list(filter(None, self.cells(column)))[:1000]
        return 2 * sum(form.fullmatch(cell) is not None for cell in filled) > len(filled)

    def names(self, column: int, what: str) -> list[str]:
        """The cells of a column. An empty one is an error that says `what` was expected."""
        cells = self.cells(column)
        if "" in cells:
            raise self.fault(cells.index(""), f"expected {what} in column {column + 1}")
        return cells

    def numbers(self, column: int, what: str, gaps: bool = False) -> Array:
        """A column of numbers. With `gaps`, an empty cell or `NA` is NaN."""
        cells, values = self.cells(column), {}
        for cell in dict.fromkeys(cells):
            if gaps and cell.lower() in ("", "na", "n/a", "nan", "?", "-"):
                values[cell] = np.nan
                continue
            value = float(cell.replace(",", ".").replace("−", "-")) if is_number(cell) else np.inf
            if abs(value) > 1e30:
                fault = f"expected {what} in column {column + 1}, not {cell!r}"
                raise self.fault(cells.index(cell), fault)
            if _MAYBE_THOUSANDS.fullmatch(cell) and ("," in cell) != self._has_decimal_commas:
                fault = (
                    f"{cell!r} may be thousands or a fraction; mark only fractions, all in one way"
                )
                raise self.fault(cells.index(cell), fault)
            values[cell] = value
        return np.array([values[cell] for cell in cells], np.float64)

    def fault(self, row: int, message: str) -> InputError:
        """An error that names the line of a row."""
        return InputError(f"{location(self.path, self.rows[row][0])}: {message}.")

    @cached_property
    def _has_decimal_commas(self) -> bool:
        commas = (cell for _, cells in self.rows for cell in cells if "," in cell)
        return any(is_number(cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in commas)
