"""Filters on a document's fields.

Text equals only the same text, so "007" is not "7". A number equals any spelling of it that JSON
allows. Ranges take numbers and ISO dates, also where a table holds them as text. Integers
compare exactly, whatever their size; a float stands for the decimal that it prints as.
"""

import math
import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Ints
from nearword.retrieval.query.filters import Filter
from nearword.store.segment import Segment
from nearword.store.snapshot import SegmentReader, Snapshot

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_FLOAT_INTEGERS = 2**53  # below this, every integer is a float
_FLOAT_DIGITS = 15  # numbers of up to so many digits are distinct floats
_MOST_FLOAT_DIGITS = 17
_YEAR_OR_MONTH = re.compile(r"([0-9]{4})(?:-([0-9]{2}))?")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class OneOf(Filter):
    """The field has one of these values."""

    name: str
    keys: frozenset[Any]

    @classmethod
    def of(cls, name: str, values: list[Any]) -> "OneOf":
        """The filter for values that are text, numbers or booleans."""
        keys = set(map(_key, values))
        for value in values:
            if not isinstance(value, str | bool):
                keys.add(str(value))
            elif isinstance(value, str) and _JSON_NUMBER.fullmatch(value):
                keys.update(_number_keys(value))
        return cls(name, frozenset(keys))

    def documents(self, snapshot: Snapshot, reader: SegmentReader) -> Bools:
        segment = reader.segment
        passed = np.zeros(segment.documents, bool)
        if self.name == "id":
            found = segment.ids.find([key for key in self.keys if isinstance(key, str)])
            passed[found[found >= 0]] = True
        else:
            holders = segment.memo.variants.get((OneOf, self.name), _holders, segment, self.name)
            for key in self.keys:
                passed[holders.get(key, [])] = True
        return passed

    def fields(self) -> Iterator[str]:
        yield self.name


@dataclass(frozen=True)
class Within(Filter):
    """One value of the field meets every bound, as a number or as a time."""

    name: str
    bounds: tuple[tuple[str, str], ...]  # a comparison, and a number or an ISO date

    def documents(self, snapshot: Snapshot, reader: SegmentReader) -> Bools:
        measured = _measured(reader.segment, self.name)
        documents, times = measured.documents, measured.times
        as_number, as_time = np.ones(len(documents), bool), np.ones(len(documents), bool)
        for sign, bound in self.bounds:
            as_number &= measured.compare(sign, bound)
            first, last = period_of(bound)  # up to 2024-05 means up to the end of May
            as_time &= COMPARISONS[sign](times, last if sign in ("<=", ">") else first)
        passed = np.zeros(reader.segment.documents, bool)
        passed[documents[as_number | as_time]] = True
        return passed

    def fields(self) -> Iterator[str]:
        yield self.name


class _Measured(NamedTuple):
    """A field's values, as numbers and as times."""

    documents: Ints
    numbers: Array
    times: Array
    rounded: Ints  # the indices of numbers that may have lost digits
    originals: list[int | str]  # of those

    def compare(self, sign: str, bound: str) -> Bools:
        """Which numbers meet a bound. Rounding keeps their order, so only ties need the digits."""
        holds, limit = COMPARISONS[sign], number_of(bound)
        passed: Bools = holds(self.numbers, limit)
        if not math.isnan(limit) and not _stands_for_float(bound):
            passed[self.numbers == limit] = holds(_decimal(repr(limit)), _decimal(bound))
        for at in np.flatnonzero(self.numbers[self.rounded] == limit).tolist():
            passed[self.rounded[at]] = holds(_decimal(self.originals[at]), _decimal(bound))
        return passed


def measures(segment: Segment, name: str) -> tuple[Ints, Array, Array]:
    """For each value of a field: its document, and the value as a number and as a time, or NaN."""
    return _measured(segment, name)[:3]


def _measured(segment: Segment, name: str) -> _Measured:
    def measure() -> _Measured:
        documents, values = segment.field(name)
        numbers = np.array([number_of(value) for value in values], float)
        times = np.full(len(values), np.nan)
        for at in np.flatnonzero(np.isnan(numbers)).tolist():
            times[at] = period_of(str(values[at]))[0]
        rounded = [at for at in np.flatnonzero(~np.isnan(numbers)).tolist() if _is_long(values[at])]
        originals = [values[at] for at in rounded]
        return _Measured(documents, numbers, times, np.array(rounded, np.int64), originals)

    return segment.memo.variants.get((Within, name), measure)


def number_of(value: Any) -> float:
    """A value as a number, or NaN."""
    with suppress(ValueError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    return math.nan


def period_of(text: str) -> tuple[float, float]:
    """The first and last second of an ISO year, month, day or time, or NaN. UTC is assumed."""
    with suppress(ValueError, OverflowError):
        if found := _YEAR_OR_MONTH.fullmatch(text):
            year, month = int(found[1]), int(found[2] or 12)
            start = datetime(year, int(found[2] or 1), 1, tzinfo=UTC)
            end = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC)
            return start.timestamp(), end.timestamp() - 1e-6
        if _DAY.match(text):
            start = datetime.fromisoformat(text)
            start = start if start.tzinfo else start.replace(tzinfo=UTC)
            length = timedelta(days=1, microseconds=-1) if _DAY.fullmatch(text) else timedelta()
            return start.timestamp(), (start + length).timestamp()
    return math.nan, math.nan


def _is_long(number: float | str) -> bool:
    if isinstance(number, str):
        return len(number) > _FLOAT_DIGITS
    return isinstance(number, int) and abs(number) >= _FLOAT_INTEGERS


def _decimal(number: int | str) -> Decimal:
    try:
        return Decimal(number)
    except InvalidOperation:  # an exponent of twenty digits
        return Decimal(repr(float(number)))


def _number_keys(spelling: str) -> list[float]:
    """The stored numbers that a JSON number equals."""
    exact, rounded = _decimal(spelling), float(spelling)
    if math.isfinite(rounded) and exact == int(exact):
        return [int(exact)]
    return [rounded] if _stands_for_float(spelling) else []


def _stands_for_float(spelling: str) -> bool:
    """Whether a number is a fraction with no more digits than programs write for a float."""
    digits = bytes(_decimal(spelling).as_tuple().digits).rstrip(b"\0")
    return not float(spelling).is_integer() and len(digits) <= _MOST_FLOAT_DIGITS


def _key(value: Any) -> Any:
    if isinstance(value, float) and _FLOAT_INTEGERS <= abs(value) < math.inf:
        return int(Decimal(repr(value)))
    return str(value).lower() if isinstance(value, bool) else value  # or True would equal 1


def _holders(segment: Segment, name: str) -> dict[Any, list[int]]:
    holders: dict[Any, list[int]] = {}
    documents, values = segment.field(name)
    for document, value in zip(documents.tolist(), values, strict=True):
        holders.setdefault(_key(value), []).append(document)
    return holders
