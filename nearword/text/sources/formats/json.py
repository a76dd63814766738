"""JSON Lines, JSON arrays, and JSON files that hold one object."""

import json
import re
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from typing import Any, BinaryIO

import msgspec

from nearword import limits
from nearword.text.sources.base import Record, Unreadable, WholeFile, check_repeated, check_size
from nearword.text.sources.files import BLOCK
from nearword.text.sources.names import unused_name
from nearword.text.sources.records import (
    TOO_DEEP,
    ReadOptions,
    WrittenFloat,
    cleaned,
    plain,
)

_quick = msgspec.json.Decoder(float_hook=WrittenFloat)
# Also takes what Python and JavaScript write and JSON forbids: NaN, half a surrogate pair.
_lenient = json.JSONDecoder(parse_float=WrittenFloat, strict=False)
_SPACE = re.compile(r"[\s\ufeff]*")
_LONGEST_TOKEN = 12  # a surrogate pair, as escapes


def read_json_lines(utf8: BinaryIO) -> Iterator[Record]:
    """A record for each line of JSON Lines. The bytes need not have been checked as UTF-8."""
    decode, limit = _quick.decode, limits.DOCUMENT_BYTES
    for number, line in enumerate(iter(partial(utf8.readline, limit + 1), b""), 1):
        if len(line) > limit:
            check_size(len(line), number)
        if line.isspace():
            continue
        try:
            record = decode(line)
        except (ValueError, RecursionError):
            yield from _odd_line(line, number)
        else:
            yield number, record


def _odd_line(line: bytes, number: int) -> Iterator[Record]:
    try:
        # Splitting also serves a file whose lines end in a lone carriage return.
        for offset, piece in enumerate(line.splitlines()):
            if text := piece.decode().lstrip("\ufeff").strip():
                yield number + offset, _cleaned(_lenient.decode(text))
    except (ValueError, RecursionError) as error:
        raise _invalid(error, number) from error


def read_json(utf8: BinaryIO, options: ReadOptions) -> Iterator[Record | WholeFile]:
    """The records of an array or a series of objects; a lone object may be a file of text."""
    scanner = _Scanner(utf8)
    is_first = True
    while scanner.peek():
        if scanner.take("["):
            yield from _elements(scanner)
        else:
            line, value, written = scanner.value()
            if is_first and not scanner.peek() and isinstance(value, dict):
                yield from _lone_object(value, "\n" * (line - 1) + written, options)
            else:
                yield line, value
        is_first = False


def _elements(scanner: "_Scanner") -> Iterator[Record]:
    while not scanner.take("]"):
        yield scanner.value()[:2]
        if not scanner.take(",") and scanner.peek() != "]":
            raise _invalid(ValueError("Expecting ',' or ']'"), scanner.line)


def _lone_object(
    value: dict[str, Any], written: str, options: ReadOptions
) -> Iterator[Record | WholeFile]:
    """Read a file's only object as a record, as a wrapper around records, or else as text."""
    lists = [key for key, items in value.items() if _are_records(items, options)]
    if len(lists) == 1 and options.known_keys(value) < 2:
        records = value.pop(lists[0])
        copies = len(records) * len(msgspec.json.encode(plain(value)))
        check_repeated(copies, len(written), f"the keys beside {lists[0]!r:.40}")
        for record in records:
            wrapper = {unused_name("wrapper", record): value} if value else {}
            yield 1, cleaned(record | wrapper)
    elif options.known_keys(key for key in value if key.casefold() != "title"):
        yield 1, value
    else:
        if "\\u" in written:  # escaped letters could not be searched for
            written = json.dumps(plain(value), ensure_ascii=False, indent=1)
        title = value.get("title")
        yield WholeFile(written, title if isinstance(title, str) else "")


def _are_records(items: object, options: ReadOptions) -> bool:
    return (
        isinstance(items, list)
        and bool(items)
        and all(isinstance(item, dict) for item in items)
        and options.known_keys(items[0]) >= 2
    )


class _Scanner:
    """Reads one JSON value at a time, with little more than that value in memory."""

    def __init__(self, utf8: BinaryIO) -> None:
        self.line = 1
        self._file = TextIOWrapper(utf8, "utf-8")
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        """Step over `character`, if it comes next."""
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> tuple[int, Any, str]:
        """The line of the next value, the value, and its spelling."""
        self.peek()
        while True:
            try:
                value, end = _lenient.raw_decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                near_end = error.pos >= len(self._text) - _LONGEST_TOKEN
                if not ((near_end or "Unterminated" in error.msg) and self._read_more()):
                    self._advance(error.pos)
                    raise _invalid(error, self.line) from error
            except (ValueError, RecursionError) as error:
                raise _invalid(error, self.line) from error
        line, written = self.line, self._text[self._at : end]
        check_size(len(written), line)
        self._advance(end)
        return line, _cleaned(value), written

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        pending = self._text[self._at :]
        check_size(len(pending), self.line)
        if more := self._file.read(max(BLOCK, len(pending))):  # doubling keeps retries linear
            self._text, self._at = pending + more, 0
        return bool(more)


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return cleaned(value)
    return plain(value) if isinstance(value, str) else value


def _invalid(error: Exception, line: int) -> Unreadable:
    if isinstance(error, RecursionError):
        return Unreadable(TOO_DEEP, line)
    if isinstance(error, UnicodeDecodeError):
        return Unreadable("the file is UTF-8, but this line is not. Save all of it as UTF-8.", line)
    cause = getattr(error, "msg", str(error)).removesuffix(" at")
    return Unreadable(f"is not valid JSON ({cause}). Correct or remove the record.", line)
