"""The SMART system's collections, such as Cranfield and CISI: `.I 1`, `.T`, `.W` and so on."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from nearword.text.sources.base import Record, check_size, text_lines

_MARK = re.compile(r"\.(?:I\s+(?P<id>\S+)|(?P<tag>[A-Z]))\s*")
_FIELDS = {
    "A": "authors",
    "B": "source",
    "C": "categories",
    "K": "keywords",
    "N": "note",
    "X": "citations",
}


def smart_records(lines: Iterable[str]) -> Iterator[tuple[int, str, dict[str, str]]]:
    """The line number, the id and the text under each tag ("T", "W", ...) of every record."""
    start, id, tag, size = 0, "", "W", 0
    sections: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        mark = _MARK.fullmatch(line) if line.startswith(".") else None
        if mark is None:
            size += len(line)
            check_size(size, start)
            sections.setdefault(tag, []).append(line.rstrip())
        elif mark["tag"]:
            tag = mark["tag"]
        else:
            if start:
                yield start, id, _joined(sections)
            start, id, tag, size, sections = number, mark["id"], "W", 0, {}
    if start:
        yield start, id, _joined(sections)


def read_smart(utf8: BinaryIO) -> Iterator[Record]:
    """A record for each `.I`. Tags other than the title's and the text's become fields."""
    for line, id, sections in smart_records(text_lines(utf8)):
        title = " ".join(sections.pop("T", "").split())
        text = sections.pop("W", "")
        fields = {_FIELDS.get(tag, tag): value for tag, value in sections.items()}
        yield line, {"id": id, "title": title, "text": text, **fields}


def _joined(sections: dict[str, list[str]]) -> dict[str, str]:
    return {tag: "\n".join(lines).strip() for tag, lines in sections.items()}
