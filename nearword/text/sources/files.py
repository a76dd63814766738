"""Reading files in any compression and encoding, and writing them atomically."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from nearword import limits
from nearword.durability import rename_over, sync_file, sync_folder
from nearword.errors import InputError, NearwordError

STDIN = "-"
BLOCK = 2**16
TOO_PACKED = (
    f"unpacks to over {limits.UNPACKED_RATIO} times its size, which is the limit. "
    "If you trust the file, store it uncompressed."
)

_PACKED = re.compile(rb"(\x1f\x8b\x08)|(BZh[1-9](?:1AY&SY|\x17rE8P))|(\xfd7zXZ\0)")
_UNPACKERS: list[Callable[[BinaryIO], Any]] = [gzip.open, bz2.open, lzma.open]
# What people's programs save. Among all that chardet knows, short texts fit the wrong one.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "latin-1"),
    *("koi8-r", "cp874", "cp932", "cp949", "euc-jp", "gb18030", "big5"),
]
# One "£" among English is no evidence either way, so a near tie goes to the commonest encoding.
_PRIOR: dict[str | None, float] = {"Windows-1252": 0.02}


def location(path: str | Path, line: int = 0) -> str:
    """How a message names a file, or a line of it."""
    name = "standard input" if str(path) == STDIN else str(path)
    return f"{name}, line {line}" if line else name


@contextmanager
def open_binary(path: str | Path) -> Iterator[io.BufferedReader]:
    """The bytes of a file, or of stdin for "-", unpacked if they are gzip, bz2 or xz."""
    try:
        is_stdin = str(path) == STDIN
        with nullcontext(sys.stdin.buffer) if is_stdin else Path(path).open("rb", BLOCK) as file:
            # Whole blocks let a reader peek at the start of a slow pipe.
            seekable = isinstance(file, io.BufferedReader) and file.seekable()
            stream: Any = file if seekable else _stream(_blocks(file))
            if (packed := _PACKED.match(stream.peek())) and packed.lastindex:
                source = _Blocks(_blocks(stream))
                blocks = _unpacked(source, _UNPACKERS[packed.lastindex - 1], path)
                stream = io.BufferedReader(_Blocks(blocks, source), BLOCK)
            yield stream
    except OSError as error:
        raise InputError(
            f"{location(path)}: cannot be read: {error.strerror or error}. "
            "Check the path and its permissions."
        ) from error


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """The text of a file in whatever encoding, with "\\n" for each line ending."""
    with open_binary(path) as stream:
        yield io.TextIOWrapper(as_utf8(stream, path), "utf-8")


def read_text(path: str | Path) -> str:
    """The whole text of a file, decompressed and decoded, with "\\n" for each line ending."""
    with open_text(path) as text:
        return text.read()


def seekable_with_size(stream: Any) -> tuple[BinaryIO, int]:
    """A stream from `open_binary`, in memory if it cannot seek, and its size before unpacking."""
    if stream.seekable():
        return stream, stream.seek(0, io.SEEK_END)
    return io.BytesIO(stream.read()), (stream.raw.packed or stream.raw).served


def as_utf8(stream: BinaryIO, path: str | Path, check: bool = True) -> io.BufferedReader:
    """The text in `stream` as UTF-8, with no byte-order mark.

    Without `check`, a file that starts as UTF-8 is passed on, for a parser that checks it anyway.
    """
    return _stream(_transcoded(stream, path, check))


@contextmanager
def replacing(path: str | Path, private: bool = False) -> Iterator[BinaryIO]:
    """An atomic, durable write: the file replaces `path` only when the block succeeds.

    It has the permissions of the file that it replaces; a new `private` one is its owner's alone.
    """
    path = Path(path)
    try:
        if str(path).startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file()):
            with path.open("ab") as device:  # appending keeps what a shell's >> means
                yield device
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.partial")
        try:
            partial.touch(0o600 if private else 0o666, exist_ok=False)
            with partial.open("r+b") as file:
                with suppress(OSError):  # no old file, or a file system without modes
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                sync_file(file.fileno())
            rename_over(partial, target)
            with suppress(PermissionError):  # a folder that may be written to but not read
                sync_folder(target.parent)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NearwordError(f"{path}: cannot be written: {error.strerror or error}.") from error


def _unpacked(
    packed: "_Blocks", unpack: Callable[[BinaryIO], Any], path: str | Path
) -> Iterator[bytes]:
    size = 0
    try:
        for block in _blocks(unpack(io.BufferedReader(packed))):
            size += len(block)
            if size > limits.most_unpacked(packed.served):
                raise InputError(f"{location(path)}: {TOO_PACKED}")
            yield block
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{location(path)}: cannot be unpacked ({error}). Copy or download it again."
        ) from error


def _transcoded(stream: BinaryIO, path: str | Path, check: bool) -> Iterator[bytes]:
    """ASCII reads the same in any encoding, so the choice waits for the first other byte."""
    blocks = _blocks(stream)
    line = 1
    block = next(blocks, b"")
    if b"\0" not in block:  # else it may be UTF-16
        while block.isascii():
            if not block:
                return
            line += block.count(b"\n")
            yield block
            block = next(blocks, b"")
    block += next(blocks, b"")
    encoding = _encoding(block, path)
    if encoding == "utf-8" and not check:
        yield block
        yield from blocks
        return
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        while block:
            text = decoder.decode(block)
            line += text.count("\n")
            yield block if encoding == "utf-8" else text.encode()
            block = next(blocks, b"")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object[: error.start].count(b"\n")
        raise InputError(
            f"{location(path, line)}: the file is {encoding}, but byte "
            f"0x{error.object[error.start]:02X} here is not. Save all of it as UTF-8."
        ) from error


def _encoding(sample: bytes, path: str | Path) -> str:
    # A few stray bytes among UTF-8 are an error to report, not a sign of another encoding.
    is_all = len(sample) < 2 * BLOCK
    text, used = codecs.utf_8_decode(sample, "ignore", is_all)
    stray_bytes = used - len(text.encode())
    letters = len(text) - len(text.encode("ascii", "ignore"))
    if letters >= stray_bytes and "\0" not in text[:1024]:
        return "utf-8-sig" if sample.startswith(codecs.BOM_UTF8) else "utf-8"

    import chardet

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, prefer_superset=True
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + _PRIOR.get(guess["encoding"], 0))
    if best["encoding"] is None:
        raise InputError(f"{location(path)}: is not text. Convert it, or leave it out.")
    return best["encoding"]


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.read(BLOCK), b"")


def _stream(blocks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Blocks(blocks), BLOCK)


class _Blocks(io.RawIOBase):
    """A raw stream over an iterator of byte blocks, which counts the bytes that it serves."""

    def __init__(self, blocks: Iterator[bytes], packed: "_Blocks | None" = None) -> None:
        self.served = 0
        self.packed = packed  # what they are unpacked from
        self._blocks = filter(None, blocks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(block))
        buffer[:size], self._rest = block[:size], block[size:]
        self.served += size
        return size
