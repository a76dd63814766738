"""What the format readers have in common: their results, their error and the size checks."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from nearword import limits
from nearword.errors import InputError
from nearword.extras import MissingExtraError
from nearword.text.sources.files import BLOCK, TOO_PACKED, location

Record = tuple[int, Any]  # the line where it starts, and a mapping or a string


class WholeFile(NamedTuple):
    """A file that is one document."""

    text: str
    title: str = ""
    kind: Literal["line", "page"] = "line"


class Unreadable(InputError):
    """A reader's error, with a cause and a remedy. `naming` adds the file and the line."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Raise a reader's error as an `InputError` that starts with the file and the line."""
    try:
        yield
    except (Unreadable, MissingExtraError) as error:
        raise InputError(f"{location(path, getattr(error, 'line', 0))}: {error}") from error


def check_size(size: int, line: int = 0) -> None:
    """Refuse a document of `size` bytes if that is over the limit."""
    if size > limits.DOCUMENT_BYTES:
        raise Unreadable(
            f"the document is over the limit of {limits.DOCUMENT_BYTES / 2**20:g} MiB. "
            "Split it into smaller ones.",
            line,
        )


def check_unpacked(size: int, packed_size: int) -> None:
    """Refuse a file whose contents, by its own account, are far larger than it is."""
    if size > limits.most_unpacked(packed_size):
        raise Unreadable(TOO_PACKED)


def check_repeated(size: int, file_size: int, what: str, line: int = 0) -> None:
    """Refuse a file that states `what` once, if the records' copies of it are far larger."""
    if size > limits.most_unpacked(file_size):
        raise Unreadable(
            f"with {what} in every record, the file grows to over {limits.UNPACKED_RATIO} times "
            "its size, which is the limit. Remove what the records do not need.",
            line,
        )


def whole_bytes(stream: BinaryIO) -> bytes:
    """The rest of a stream that holds one document."""
    content = bytearray()
    while block := stream.read(BLOCK):
        content += block
        check_size(len(content))
    return bytes(content)


def whole_text(utf8: BinaryIO) -> str:
    """The rest of a stream that holds one document, with "\\n" for each line ending."""
    text = whole_bytes(utf8).decode()
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def text_lines(utf8: BinaryIO) -> Iterator[str]:
    """The lines of a stream. None is longer than a document may be."""
    text = io.TextIOWrapper(utf8, "utf-8")
    for number, line in enumerate(iter(lambda: text.readline(limits.DOCUMENT_BYTES + 1), ""), 1):
        check_size(len(line), number)
        yield line
