"""Which reader a file needs. Its name tells, or else its first bytes."""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from io import BufferedReader
from typing import BinaryIO

from nearword.errors import InputError
from nearword.text.sources.base import Record, Unreadable, WholeFile
from nearword.text.sources.files import STDIN, as_utf8, open_binary
from nearword.text.sources.formats.html import read_html
from nearword.text.sources.formats.json import read_json, read_json_lines
from nearword.text.sources.formats.parquet import read_parquet
from nearword.text.sources.formats.pdf import read_pdf
from nearword.text.sources.formats.plain import read_markdown, read_plain
from nearword.text.sources.formats.smart import read_smart
from nearword.text.sources.formats.trec import read_trec
from nearword.text.sources.formats.word import read_word
from nearword.text.sources.records import ReadOptions
from nearword.text.sources.tables import looks_like_table, read_table

Reader = Callable[[BinaryIO], Iterator[Record | WholeFile]]


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(names.split())


_PACKED = _suffixes("gz bz2 xz")
_JSON_LINES = _suffixes("jsonl ndjson")
_TABLES = _suffixes("csv tsv")
_BINARY_READERS: dict[str, Reader] = {"pdf": read_pdf, "docx": read_word, "parquet": read_parquet}
_TEXT_READERS: dict[str, Reader] = {
    **dict.fromkeys(_suffixes("md markdown mdx"), read_markdown),
    **dict.fromkeys(_suffixes("html htm xhtml"), read_html),
    **dict.fromkeys(
        _suffixes(
            "adoc c cc cfg cpp cs css go h hpp ini java js jsx kt org php py rb rs rst sh sql "
            "swift tex toml tsx yaml yml"
        ),
        read_plain,
    ),
}
_READABLE = {*_JSON_LINES, *_TABLES, *_BINARY_READERS, *_TEXT_READERS, "json", "txt", "xml"}
# Knowing these saves opening them. Any other file with a zero byte is found to be binary too.
_UNREADABLE = _suffixes(
    "7z a avi bin bmp class db dll dmg doc dylib eps exe flac gif heic ico iso jar jpeg jpg m4a "
    "mkv mov mp3 mp4 npy npz o odp ods odt ogg otf pkl png ppt pptx ps psd pyc rar so sqlite svg "
    "tar tgz tif tiff ttf wav webm webp whl woff woff2 xls xlsx zip zst"
)

_BINARY_STARTS: dict[bytes, Reader] = {b"%PDF-": read_pdf, b"PAR1\x15": read_parquet}
_ZIP_START = b"PK\x03\x04"
_TEXT_STARTS: dict[re.Pattern[bytes], Reader] = {
    re.compile(rb"\s*\.I\s+\S+\s*[\r\n]\.[A-Z]\s"): read_smart,
    re.compile(rb"(?is)\s*(<[^<>]*>\s*){0,3}<DOC[\s>].{0,2000}?<DOCNO>"): read_trec,
    re.compile(rb"(?i)\s*<(!doctype html|html)"): read_html,
}
_JSON_START = re.compile(rb'\s*(\[\s*)?(\{\s*"|\{\s*\})|\s*\[\s*["\]]')
_EXPORT_START = re.compile(rb'\{"id": ?"(?:[^"\\]|\\.)+", ?"title": ?"')
_TWO_JSON_LINES = re.compile(rb'\s*\{ ?"[^\r\n]*\}\s*\n\{ ?"')
_BINARY_BYTE = re.compile(rb"[\0-\x06]")


def split_name(path: str) -> tuple[str, str]:
    """The stem of a file's name, and its suffix in lower case, with no `.gz` or the like."""
    name = path[max(path.rfind("/"), path.rfind(os.sep)) + 1 :]
    stem, _, suffix = name.rpartition(".")
    if stem and suffix.lower() in _PACKED:
        return split_name(stem)
    return (stem, suffix.lower()) if stem else (name, "")


def is_readable(path: str) -> bool:
    """Whether a folder walk should list this file. It is opened only if its name does not tell."""
    suffix = split_name(path)[1]
    if suffix in _READABLE or suffix in _UNREADABLE:
        return suffix in _READABLE
    try:
        with open_binary(path) as stream:
            head = stream.read(1024)
    except InputError:
        return True  # reading it will report why; leaving it out would look like a deletion
    starts = (*_BINARY_STARTS, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return head.startswith(starts) or (bool(head) and not _BINARY_BYTE.search(head))


def read(stream: BufferedReader, path: str, options: ReadOptions) -> Iterator[Record | WholeFile]:
    """The records of a file, or the file as one document, by the reader for its format."""
    suffix = split_name(path)[1]
    if reader := _BINARY_READERS.get(suffix) or _BINARY_STARTS.get(stream.peek()[:5]):
        return reader(stream)
    if stream.peek().startswith(_ZIP_START):
        if path == STDIN:
            return read_word(stream)
        raise Unreadable(
            "is a zip archive or an office file that nearword cannot read. "
            "Unpack it, or save it as CSV, PDF or .docx."
        )
    if suffix in _JSON_LINES:
        utf8 = as_utf8(stream, path, check=False)
        # Some programs give an array, or indented objects, this suffix.
        if not re.match(rb"\s*(\[|\{\s*\n)", utf8.peek()):
            return read_json_lines(utf8)
        return read_json(as_utf8(utf8, path), options)
    utf8 = as_utf8(stream, path)
    if suffix in _TABLES:
        return read_table(utf8, options)
    if reader := _TEXT_READERS.get(suffix):
        return reader(utf8)
    return _read_by_content(utf8, suffix, path == STDIN, options)


def _read_by_content(
    utf8: BufferedReader, suffix: str, is_piped: bool, options: ReadOptions
) -> Iterator[Record | WholeFile]:
    """A file stays plain text unless it clearly is more; what is piped in is likelier records."""
    head = utf8.peek()
    if _TWO_JSON_LINES.match(head):
        return read_json_lines(utf8)
    if suffix == "json" or _EXPORT_START.match(head) or (is_piped and _JSON_START.match(head)):
        return read_json(utf8, options)
    for start, reader in _TEXT_STARTS.items():
        if start.match(head):
            return reader(utf8)
    if looks_like_table(head.decode(errors="ignore"), options, needs_header=not is_piped):
        return read_table(utf8, options)
    return read_plain(utf8)
