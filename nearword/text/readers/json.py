"""JSON Lines, JSON arrays, and JSON files that hold one object."""

import json
import re
from collections.abc import Iterator
from io import BufferedReader

import msgspec

from nearword import limits
from nearword.text.readers.base import Record, Unreadable, check_size
from nearword.text.readers.records import TOO_DEEP, WrittenFloat, cleaned

_quick = msgspec.json.Decoder(float_hook=WrittenFloat)
# Also takes what Python and JavaScript write and JSON forbids: NaN, half a surrogate pair.
_lenient = json.JSONDecoder(parse_float=WrittenFloat, strict=False)
_SPACE = re.compile(r"\s*")


def read_json_lines(utf8: BufferedReader) -> Iterator[Record]:
    """A record a line."""
    decode, limit = _quick.decode, limits.DOCUMENT_BYTES
    for number, line in enumerate(iter(lambda: utf8.readline(limit + 1), b""), 1):
        if len(line) > limit:
            check_size(len(line), number)
        try:
            record = decode(line)
        except (msgspec.DecodeError, RecursionError):
            if not (text := line.decode().lstrip("\ufeff").strip()):
                continue
            try:
                record = _lenient.decode(text)
            except (ValueError, RecursionError) as error:
                raise _invalid(error, number) from error
            record = cleaned(record if isinstance(record, dict) else {"text": record})
        yield number, record


def _invalid(error: Exception, line: int) -> Unreadable:
    if isinstance(error, RecursionError):
        return Unreadable(TOO_DEEP, line)
    return Unreadable(f"is not valid JSON ({getattr(error, 'msg', error)}). Correct it.", line)
