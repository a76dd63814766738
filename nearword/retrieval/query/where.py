"""What users write as `where`, made into a filter. A doubtful one is an error, never no filter."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nearword.errors import UsageError
from nearword.retrieval.query.fields import (
    COMPARISONS,
    OneOf,
    Within,
    measures,
    number_of,
    period_of,
)
from nearword.retrieval.query.filters import All, Filter, Not, all_of, any_of
from nearword.store.snapshot import SegmentReader, Snapshot
from nearword.text.sources.records import plain

Where = Mapping[str, Any] | str | Sequence[str] | Filter

_CONDITION = re.compile(r"([^<>=!]*)(<=|>=|!=|=|<|>)(.*)", re.DOTALL)
_SIGNS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">=", "ne": "!=", "eq": "=", "in": "="}


def parse_where(where: Where | None) -> Filter | None:
    """The filter for a mapping of fields to values, or for conditions such as `year>=2020`."""
    if where is None or isinstance(where, Filter):
        return where
    if isinstance(where, Mapping):
        return all_of(*(_from_value(str(name), value) for name, value in where.items()))
    if not isinstance(where, Iterable):
        raise UsageError(
            f"where must be a mapping, or conditions such as 'year=2024', not {where!r}"
        )
    equal: dict[str, list[Filter]] = {}
    others = []
    for condition in [where] if isinstance(where, str) else where:
        found = _CONDITION.fullmatch(str(condition))
        if not found or not found[1].strip() or not found[3].strip():
            raise UsageError(
                f"cannot read the condition {condition!r}. Write FIELD=VALUE, FIELD=A,B, "
                "FIELD!=VALUE, FIELD>=NUMBER or FIELD=FIRST..LAST."
            )
        name, sign, text = map(str.strip, found.groups())
        if sign == "=":
            equal.setdefault(name, []).append(from_text(name, text))
        else:
            others.append(
                Not(from_text(name, text)) if sign == "!=" else _within(name, [(sign, text)])
            )
    return all_of(*(any_of(*choices) for choices in equal.values()), *others)


def from_text(name: str, text: str) -> Filter:
    """The filter for a value, a list `a,b` or a range `1..9`. Quotes make it just a value."""
    if len(text) > 1 and text[0] == text[-1] == '"':
        return OneOf.of(name, [text[1:-1]])
    if text == "null":
        raise _null(name)
    first, dots, last = text.partition("..")
    bounds = [(sign, end) for sign, end in ((">=", first), ("<=", last)) if end]
    if dots and bounds and all(_is_bound(end) for _, end in bounds):
        return _within(name, bounds)
    return OneOf.of(name, [text, *filter(None, map(str.strip, text.split(",")))])


def check_fields(snapshot: Snapshot, where: Filter, name_others: bool) -> None:
    """Refuse a field that no live document has, and a range over values that have no order."""
    if not snapshot.documents:
        return
    for name in where.fields():
        if name not in ("id", "title") and not _has_field(snapshot, name):
            known = sorted({"id", "title", *live_fields(snapshot)})[:40] if name_others else []
            others = f" The fields are {', '.join(known)}." if known else ""
            raise UsageError(f"no document has the field {name!r}.{others}")
    for within in _ranges(where):
        bounds = [bound for _, bound in within.bounds]
        numbers = not np.isnan([number_of(bound) for bound in bounds]).any()
        times = not np.isnan([period_of(bound) for bound in bounds]).any()
        if not any(_compares(each, within.name, numbers, times) for each in snapshot.segments):
            raise UsageError(
                f"no value of {within.name!r} compares with {bounds[0]}. "
                "Ranges are for numbers, and for dates written as in 2024-05-31."
            )


def live_fields(snapshot: Snapshot) -> list[str]:
    """The names of the fields that live documents have, in order."""
    stored = {name for reader in snapshot.segments for name in reader.segment.field_names}
    return sorted(name for name in stored - {"title"} if _has_field(snapshot, name))


def _has_field(snapshot: Snapshot, name: str) -> bool:
    return any(
        not reader.dead or reader.live_documents[reader.segment.field_holders(name)].any()
        for reader in snapshot.segments
        if name in reader.segment.field_names
    )


def _compares(reader: SegmentReader, name: str, numbers: bool, times: bool) -> bool:
    """Whether a live document has a value that is a number, or a time, as is asked."""
    documents, as_numbers, as_times = measures(reader.segment, name)[:3]
    ordered = numbers & ~np.isnan(as_numbers) | times & ~np.isnan(as_times)
    return bool(reader.live_documents[documents[ordered]].any())


def _ranges(where: Filter) -> Iterator[Within]:
    if isinstance(where, Within):
        yield where
    elif isinstance(where, Not):
        yield from _ranges(where.part)
    elif isinstance(where, All):
        for part in where.parts:
            yield from _ranges(part)


def _from_value(name: str, value: Any) -> Filter:
    if not isinstance(value, Mapping):
        values = value if _is_many(value) else [value]
        return OneOf.of(name, [_plain(name, each) for each in values])
    parts: list[Filter] = []
    bounds = []
    for key, operand in value.items():
        sign = _SIGNS.get(key, key)
        if sign in COMPARISONS:
            bounds.append((sign, str(_plain(name, operand))))
        elif sign in ("=", "!=") and not isinstance(operand, Mapping):
            equal = _from_value(name, operand)
            parts.append(equal if sign == "=" else Not(equal))
        else:
            raise UsageError(f"cannot compare {name!r} by {key!r}; use <, <=, >, >=, = or !=")
    if not value:
        raise _null(name)
    return All((*parts, *([_within(name, bounds)] if bounds else [])))


def _plain(name: str, value: Any) -> Any:
    """A value as a document's field would have stored it."""
    if _is_many(value):
        raise UsageError(f"{value!r} cannot be a value of {name!r}; give text, a number or a date")
    if (stored := plain(value)) is None:
        raise _null(name)
    return stored


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _within(name: str, bounds: list[tuple[str, str]]) -> Filter:
    for _, bound in bounds:
        if not _is_bound(bound):
            raise UsageError(f"{bound!r} is neither a number nor a date such as 2024-05-31")
    return Within(name, tuple(bounds))


def _is_bound(text: str) -> bool:
    return not (math.isnan(number_of(text)) and math.isnan(period_of(text)[0]))


def _null(name: str) -> UsageError:
    return UsageError(f"the filter on {name!r} has no value. Give one, or leave the field out.")
