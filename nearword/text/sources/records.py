"""From a record, whatever its keys are called, to a document."""

import datetime
import decimal
import enum
import math
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from nearword import limits
from nearword.text.documents import KIND_KEY, SPLIT_KINDS, Document
from nearword.text.sources.base import Unreadable, check_size
from nearword.text.sources.names import check_dotted_names, distinct_names, unused_name

# The names that `Document.exported` writes come first, so that an export reads back unchanged.
ID_KEYS = ("id", "_id", "docid", "doc_id", "docno")
TEXT_KEYS = ("text", "contents", "content", "body", "page_content")
TITLE_KEYS = ("title",)
TOO_DEEP = f"the record is nested deeper than the limit of {limits.JSON_DEPTH} levels. Flatten it."

# Types for which numpy's `tolist` gives a bare count, or no Python value.
_NUMPY_TYPES = {"datetime64[ns]": "datetime64[us]", "timedelta64[ns]": str, "float128": float}
_MOST_DIGITS = 400  # to write out for a decimal, whose exponent may be in the millions
# Python and msgspec write and parse no more digits than this, and msgspec counts a minus as one.
_INTEGER_DIGITS = sys.int_info.default_max_str_digits
_INTEGERS = range(1 - 10 ** (_INTEGER_DIGITS - 1), 10**_INTEGER_DIGITS)
_TOO_LONG = f"an integer is over the limit of {_INTEGER_DIGITS:,} characters. Give it as a string."
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True)
class ReadOptions:
    """Which keys of a record hold its id and its text, where their names do not tell."""

    id_field: str | None = None
    text_fields: tuple[str, ...] = ()

    def known_keys(self, keys: Iterable[str]) -> int:
        """How many of `keys` name an id, a title or a text."""
        names = (*ID_KEYS, *TITLE_KEYS, *TEXT_KEYS, *self.text_fields, self.id_field or "id")
        return len({name.casefold() for name in names} & {key.casefold() for key in keys})


class WrittenFloat(float):
    """A number that prints as its file spelt it, so that the id 1.10 is not 1.1."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    def __str__(self) -> str:
        return self.spelling


class FieldMapping(NamedTuple):
    """Which keys of a record give a document its id, title, text and fields."""

    id: str | None
    title: str | None
    text: tuple[str, ...]
    fields: dict[str, str]  # a key, and the name that it is kept under
    text_is_named: bool  # if not, the text is every string in the fields
    absent: frozenset[str]  # the text fields that were asked for and are not there


@lru_cache(maxsize=256)
def field_mapping(
    keys: tuple[str, ...], id_field: str | None, text_fields: tuple[str, ...]
) -> FieldMapping:
    """The field mapping for records that have these keys, under these options."""
    id_key = _find(keys, (id_field,) if id_field else ID_KEYS)
    if id_field and id_key is None:
        raise Unreadable(no_such_field([id_field], keys, "--id-field"))
    title = _find(keys, TITLE_KEYS)
    found = [_find(keys, (name,)) for name in text_fields] or [_find(keys, TEXT_KEYS)]
    absent = frozenset(name for name, key in zip(text_fields, found, strict=False) if key is None)
    text = tuple(key for key in dict.fromkeys(found) if key is not None and key != title)
    # Keys that are joined into one text stay fields too, as the text cannot be taken apart.
    used = {id_key, title, *(key for key in text if len(found) == 1 or key == "text")}
    fields = {key: field_name(key, keys) for key in keys if key not in used}
    return FieldMapping(id_key, title, text, fields, bool(text or text_fields), absent)


def field_name(key: str, keys: Collection[str]) -> str:
    """The name to keep `key` under. A document's own id, title and text have first claim."""
    return unused_name(f"original_{key}", keys) if key in ("id", "title", "text") else key


def make_document(
    record: Mapping[str, Any], mapping: FieldMapping, default_id: str, source: str, line: int
) -> Document:
    """The document of a record whose keys and top-level strings are as `cleaned` leaves them."""
    id_key, title_key, text_keys, names, text_is_named, _ = mapping
    fields: dict[str, Any] = {}
    if names:
        fields = {name: plain(record[key], 2) for key, name in names.items()}
        check_dotted_names(fields)
    kind: Any = fields.pop(KIND_KEY) if fields.get(KIND_KEY) in SPLIT_KINDS else "record"
    if len(text_keys) == 1:
        text = _as_text(record[text_keys[0]])
    elif text_is_named:
        text = "\n\n".join(filter(None, (_as_text(record[key]) for key in text_keys)))
    else:
        text = "\n".join(_strings(fields, numbers=False))
    title = "" if title_key is None else _as_text(record[title_key])
    id = default_id if id_key is None else checked_id(record[id_key])
    return Document(id, text, title, fields, kind, source, line)


def cleaned(record: Mapping[Any, Any]) -> dict[str, Any]:
    """A record from a program or a lenient parser, made fit for `make_document`."""
    keyed = _string_keyed(record)
    for key, value in keyed.items():
        if isinstance(value, str):
            check_size(len(value))
            keyed[key] = plain(value)
    return keyed


def checked_id(value: object) -> str:
    """`value` as a document id: a string that is not blank and has no control character."""
    if type(value) is str and value.isprintable() and value.strip():
        return value
    if isinstance(value, decimal.Decimal) and value.is_finite():
        return _digits(value)
    id = str(value) if isinstance(value, WrittenFloat) else plain(value)
    if isinstance(id, bool) or not isinstance(id, str | int | float) or not str(id).strip():
        raise Unreadable(
            f"the id is {value!r:.60}, not a string or a number with something in it. "
            "Fill it in, or choose another field with --id-field."
        )
    if _CONTROL.search(str(id)):
        raise Unreadable(f"the id {id!r:.80} has a control character in it. Remove that.")
    return str(id)


def plain(value: Any, depth: int = 1) -> Any:
    """`value` converted, at every depth, to the types that JSON has."""
    if type(value) is str:
        return _valid(value)
    match value:
        case None | bool():
            return value
        case float():
            return float(value) if math.isfinite(value) else None
        case enum.Enum():
            return plain(value.value, depth)
        case int() if not _INTEGERS.start <= value < _INTEGERS.stop:
            raise Unreadable(_TOO_LONG)
        case int():
            return int(value)
        case decimal.Decimal():
            return _exact(value)
        case datetime.date() | datetime.time():
            return value.isoformat() if value == value else None  # pandas' NaT equals nothing
        case str():
            return _valid(str(value))
        case bytes():
            return value.decode("utf-8", "backslashreplace")
        case Mapping() | list() | tuple() | set() | frozenset() if depth > limits.JSON_DEPTH:
            raise Unreadable(TOO_DEEP)
        case Mapping():
            return {key: plain(item, depth + 1) for key, item in _string_keyed(value).items()}
        case list() | tuple():
            return [plain(item, depth + 1) for item in value]
        case set() | frozenset():
            return sorted((plain(item, depth + 1) for item in value), key=str)
    if hasattr(value, "dtype") and hasattr(value, "tolist"):  # numpy's scalars and arrays
        python_type = _NUMPY_TYPES.get(value.dtype.name)
        return plain((value.astype(python_type) if python_type else value).tolist(), depth)
    return None if type(value).__name__ == "NAType" else _valid(str(value))


def _string_keyed(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    """`mapping` with every key a distinct string."""
    names = distinct_names([str(plain(key)) for key in mapping])
    return dict(zip(names, mapping.values(), strict=True))


def _exact(number: decimal.Decimal) -> int | float | str | None:
    """A decimal as an integer or a float if one equals it, and otherwise as its digits."""
    if not number.is_finite():
        return None
    if abs(number.adjusted()) <= _MOST_DIGITS and number == int(number):
        return int(number)
    return float(number) if decimal.Decimal(repr(float(number))) == number else _digits(number)


def _digits(number: decimal.Decimal) -> str:
    return f"{number:f}" if abs(number.adjusted()) <= _MOST_DIGITS else str(number)


def no_such_field(names: Collection[str], keys: Collection[str], option: str) -> str:
    """The message for an option that names a field which is not there."""
    return (
        f"there is no field {', '.join(map(repr, sorted(names)))}. "
        f"Give {option} one of: {', '.join(map(repr, list(keys)[:30]))}."
    )


def _find(keys: tuple[str, ...], names: tuple[str, ...]) -> str | None:
    """The key for the first of `names` that has one, in that spelling or in another case."""
    folded = {key.strip().casefold(): key for key in reversed(keys)}
    found = (name if name in keys else folded.get(name.casefold()) for name in names)
    return next((key for key in found if key is not None), None)


def _as_text(value: Any) -> str:
    if type(value) is str:
        return value
    return "\n".join(_strings(plain(value, 2), numbers=True))


def _strings(value: Any, numbers: bool) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item, numbers)
    elif (isinstance(value, str) and value) or (numbers and value is not None):
        yield str(value)


def _valid(text: str) -> str:
    """`text` with no lone surrogate, which UTF-8 cannot hold."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
