"""Which reader a file needs."""

from collections.abc import Iterator
from io import BufferedReader

from nearword.text.files import as_utf8
from nearword.text.readers.base import Record, WholeFile
from nearword.text.readers.json import read_json_lines
from nearword.text.readers.plain import read_markdown, read_plain
from nearword.text.readers.records import ReadOptions

PACKED_SUFFIXES = ("gz", "bz2", "xz")


def split_name(path: str) -> tuple[str, str]:
    """The stem of a file's name, and its suffix in lower case, with no `.gz` or the like."""
    name = path.replace("\\", "/").rpartition("/")[2]
    stem, _, suffix = name.rpartition(".")
    if stem and suffix.lower() in PACKED_SUFFIXES:
        return split_name(stem)
    return (stem, suffix.lower()) if stem else (name, "")


def is_readable(path: str) -> bool:
    """Whether a folder walk should list this file."""
    return split_name(path)[1] in ("txt", "md", "jsonl")


def read(stream: BufferedReader, path: str, options: ReadOptions) -> Iterator[Record | WholeFile]:
    """What the file holds."""
    suffix = split_name(path)[1]
    utf8 = as_utf8(stream, path)
    if suffix == "jsonl" or path == "-":
        return read_json_lines(utf8)
    return read_markdown(utf8) if suffix == "md" else read_plain(utf8)
