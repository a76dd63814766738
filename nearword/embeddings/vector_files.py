"""Vector files: word2vec binary and text, fastText's `.vec` (the same text) and GloVe (no header).

Words are UTF-8 in all of them. They are decoded one at a time, because the word2vec tool cuts long
words in the middle of a character, and one such word must not spoil the file.
"""

import bz2
import gzip
import lzma
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, Literal, get_args

import numpy as np

from nearword.arrays import Floats
from nearword.errors import InputError, UsageError
from nearword.progress import log
from nearword.text.sources.files import as_utf8, open_binary, replacing

VectorFormat = Literal["binary", "text", "glove"]
_Entry = tuple[bytes, bytes]  # a word, and its vector as little-endian float32

_CHUNK_BYTES = 2**20
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,6})[ \t]*(?:\r\n?|\n|\Z)")
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_SPACE = re.compile(r"\s", re.ASCII)
_FORMATS = "word2vec (binary or text), GloVe or fastText .vec, with words in UTF-8"


def read_vectors(path: Path, limit: int | None = None) -> tuple[list[str], Floats]:
    """The words and vectors of a file in any of the formats. A warning counts those skipped."""
    if limit is not None and limit < 1:
        raise UsageError(f"limit must be at least 1, not {limit}")
    words: dict[str, None] = {}
    numbers, skipped = bytearray(), Counter[str]()
    with open_binary(path) as file:
        count, dim, entries = _open_entries(path, file)
        for written, vector in islice(entries, limit):
            word = written.decode(errors="ignore")
            if word.encode() != written:
                skipped["with broken UTF-8"] += 1
            elif word in words:
                skipped["repeated (the first is kept)"] += 1
            else:
                words[word] = None
                numbers += vector
    found = len(words) + skipped.total()
    if count is not None and found != count and found != limit:
        raise InputError(
            f"{path}: its header promises {count:,} words, but it holds {found:,}. "
            "If it is cut off, fetch it again; if it was edited, correct its first line."
        )
    names, vectors = list(words), np.frombuffer(numbers, "<f4").reshape(len(words), dim)
    finite = np.isfinite(vectors.sum(axis=1, dtype=np.float64))
    if not finite.all():
        skipped["with numbers that are not finite"] = int((~finite).sum())
        names, vectors = [names[row] for row in np.flatnonzero(finite)], vectors[finite]
    if skipped:
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in skipped.items())
        log.warning(f"{path}: skipped {skipped.total():,} of {found:,} words: {reasons}")
    return names, vectors


def write_vectors(
    path: Path, words: list[str], vectors: Floats, format: VectorFormat | None = None
) -> None:
    """Write a file that we and gensim read back. An existing one is replaced only on success."""
    format = format or ("binary" if ".bin" in path.suffixes[-2:] else "text")
    if format not in get_args(VectorFormat):
        raise UsageError(f"format must be binary, text or glove, not {format!r}")
    if not np.isfinite(vectors).all():
        raise UsageError(f"cannot write {path}: some vectors hold NaN or infinity")
    if not vectors.shape[1] or (format == "glove" and not words):
        raise UsageError(f"cannot write {path}: there are no vectors")
    # Nine digits restore a float32 exactly; the point keeps a short line from posing as a header.
    line = b"%b" + b" %#.9g" * vectors.shape[1] + b"\n"
    written = _writable(path, words)
    with replacing(path) as raw, _compressor(path, raw) as file:
        if format != "glove":
            file.write(b"%d %d\n" % vectors.shape)
        for word, vector in zip(written, vectors.astype("<f4", copy=False), strict=True):
            if format == "binary":
                file.write(b"%b %b\n" % (word, vector.tobytes()))
            else:
                file.write(line % (word, *vector.tolist()))


def _compressor(path: Path, file: BinaryIO) -> AbstractContextManager[Any]:
    """gensim goes by the name, so a file that is named as compressed has to be."""
    if path.suffix == ".gz":
        return gzip.GzipFile("", "wb", 1, file, mtime=0)
    if path.suffix in (".bz2", ".xz"):
        return (bz2.BZ2File if path.suffix == ".bz2" else lzma.LZMAFile)(file, "wb")
    return nullcontext(file)


def _writable(path: Path, words: list[str]) -> list[bytes]:
    """The words as they will be written. A space ends a word in every format."""
    spelled = [_SPACE.sub("_", word) for word in words]
    if changed := sum(new != old for new, old in zip(spelled, words, strict=True)):
        log.warning(f"{path}: {changed:,} words hold spaces, which are written as '_'")
    for word, count in Counter(spelled).items():
        if count > 1 or not word or word.startswith("\ufeff") or re.search("[\ud800-\udfff]", word):
            fault = "occurs twice" if count > 1 else "could not be read back"
            raise UsageError(f"cannot write {path}: the word {word!r} {fault}")
    return [word.encode() for word in spelled]


def _open_entries(path: Path, file: BufferedReader) -> tuple[int | None, int, Iterator[_Entry]]:
    """The count that the header gives, if any, the dimensions and the entries. Content decides."""
    if file.peek().startswith((BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE)):  # saved by an editor
        file = as_utf8(file, path)
    head = file.read(_CHUNK_BYTES)
    if head.startswith(_FASTTEXT_MODEL):
        raise InputError(f"{path} is a whole fastText model. Give the .vec file that came with it.")
    header = _HEADER.match(head)
    body = head[header.end() :] if header else head
    first = b"".join(body.lstrip().splitlines()[:1])
    count, dim = (int(header[1]), int(header[2])) if header else (None, _numbers_ending(first))
    if not dim:
        raise InputError(f"{path} is not a vector file: {_FORMATS}")
    if header and _numbers_ending(first) < dim and _looks_binary(path, body, dim):
        return count, dim, _binary_entries(path, body, file, dim)
    chunks = chain([body + file.readline()], file)
    lines = chain.from_iterable(map(bytes.splitlines, chunks))
    first_number = 1 + (header[0].count(b"\n") if header else 0)
    return count, dim, _text_entries(path, enumerate(lines, first_number), dim)


def _looks_binary(path: Path, body: bytes, dim: int) -> bool:
    """Tell a binary file from a text file whose first line is wrong."""
    vector = body.partition(b" ")[2][: 4 * dim]
    return ".bin" in path.suffixes or bool(_NOT_TEXT.search(body)) or not vector.isascii()


def _numbers_ending(line: bytes) -> int:
    """How many numbers end a line, after a word that may itself be a number."""
    fields = line.split()[1:]
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _binary_entries(path: Path, buffer: bytes, file: BinaryIO, dim: int) -> Iterator[_Entry]:
    at = 0
    while True:
        space = buffer.find(b" ", at)
        end = space + 1 + 4 * dim
        if space >= 0 and end <= len(buffer):
            yield buffer[at:space].lstrip(b"\n"), buffer[space + 1 : end]
            at = end
        elif (space >= 0 or len(buffer) - at < _CHUNK_BYTES) and (more := file.read(_CHUNK_BYTES)):
            buffer, at = buffer[at:] + more, 0
        elif buffer[at:].strip():
            raise InputError(
                f"{path} is cut off or damaged: it ends inside a vector. Fetch it again."
            )
        else:
            return


def _text_entries(path: Path, lines: Iterator[tuple[int, bytes]], dim: int) -> Iterator[_Entry]:
    for number, line in lines:
        if not (fields := line.rsplit(None, dim)):
            continue
        word, *numbers = fields
        try:
            # A word may hold spaces, but one that ends in a fraction is a line that is too long.
            if len(numbers) != dim or (b"." in word.partition(b" ")[2] and _numbers_ending(word)):
                raise ValueError(f"it has {_numbers_ending(line)}")
            yield word.strip(), np.array(numbers, "<f4").tobytes()
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: expected a word and {dim} numbers ({error}). "
                "Correct or remove the line."
            ) from None
