"""Filters on a document's fields.

Text equals only the same text, so "007" is not "7". A number equals any spelling of it that JSON
allows. Ranges take numbers and ISO dates, also where a table holds them as text.
"""

import math
import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from nearword.arrays import Array, Bools, Ints
from nearword.retrieval.filters import Filter
from nearword.store.segment import Segment
from nearword.store.snapshot import Placed, Snapshot

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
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
            elif isinstance(value, str) and (number := _JSON_NUMBER.fullmatch(value)):
                keys.add(float(value) if number[2] or number[3] else int(value))
        return cls(name, frozenset(keys))

    def documents(self, snapshot: Snapshot, placed: Placed) -> Bools:
        segment = placed.segment
        passed = np.zeros(segment.documents, bool)
        if self.name == "id":
            found = segment.ids.find([key for key in self.keys if isinstance(key, str)])
            passed[found[found >= 0]] = True
        else:
            holders = segment.memo.get((OneOf, self.name), _holders, segment, self.name)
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

    def documents(self, snapshot: Snapshot, placed: Placed) -> Bools:
        documents, numbers, times = measures(placed.segment, self.name)
        as_number, as_time = np.ones(len(documents), bool), np.ones(len(documents), bool)
        for sign, bound in self.bounds:
            as_number &= COMPARISONS[sign](numbers, number_of(bound))
            first, last = period_of(bound)  # up to 2024-05 means up to the end of May
            as_time &= COMPARISONS[sign](times, last if sign in ("<=", ">") else first)
        passed = np.zeros(placed.segment.documents, bool)
        passed[documents[as_number | as_time]] = True
        return passed

    def fields(self) -> Iterator[str]:
        yield self.name


def measures(segment: Segment, name: str) -> tuple[Ints, Array, Array]:
    """For each value of a field: its document, and the value as a number and as a time, or NaN."""

    def measure() -> tuple[Ints, Array, Array]:
        documents, values = segment.field(name)
        numbers = np.array([number_of(value) for value in values], float)
        times = np.full(len(values), np.nan)
        for at in np.flatnonzero(np.isnan(numbers)).tolist():
            times[at] = period_of(str(values[at]))[0]
        return documents, numbers, times

    return segment.memo.get((Within, name), measure)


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


def _key(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value  # or True would equal 1


def _holders(segment: Segment, name: str) -> dict[Any, list[int]]:
    holders: dict[Any, list[int]] = {}
    documents, values = segment.field(name)
    for document, value in zip(documents.tolist(), values, strict=True):
        holders.setdefault(_key(value), []).append(document)
    return holders
