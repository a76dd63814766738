"""A check of what programs pass where a list is wanted."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from nearword.errors import UsageError

Value = TypeVar("Value")


def several(values: Iterable[Value], what: str) -> Iterable[Value]:
    """`values`, unless going through them would give letters, keys or the names of columns."""
    if hasattr(values, "columns") and hasattr(values, "shape"):
        raise UsageError(f"give a list of {what}, not a table. Take a column, or its rows as dicts")
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise UsageError(f"give a list of {what}, not one {type(values).__name__}")
    return values
