"""What every reader gives, and the reading that they share."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO, Literal, NamedTuple

from nearword import limits

Record = tuple[int, Any]  # the line where it starts, and a mapping or a string


class WholeFile(NamedTuple):
    """A file that is one document."""

    text: str
    title: str = ""
    kind: Literal["line", "page"] = "line"


class Unreadable(Exception):
    """A cause and a remedy. Whoever knows the file's name makes it an `InputError`."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


def check_size(size: int, line: int = 0) -> None:
    """Refuse a document of `size` bytes if that is over the limit."""
    if size > limits.DOCUMENT_BYTES:
        raise Unreadable(
            f"the document is over the limit of {limits.DOCUMENT_BYTES / 2**20:g} MiB. "
            "Split it into smaller ones.",
            line,
        )


def whole_bytes(stream: BinaryIO) -> bytes:
    """The rest of a stream that holds one document."""
    content = bytearray()
    while block := stream.read(2**16):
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
