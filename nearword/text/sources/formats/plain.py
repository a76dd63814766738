"""Plain text and Markdown."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from nearword.text.sources.base import WholeFile, whole_text

_FRONT_MATTER = re.compile(r"---\n(.*?\n)---$", re.DOTALL | re.MULTILINE)
_FRONT_TITLE = re.compile(r"^title:(.+)", re.MULTILINE)
_HEADING = re.compile(
    r"\n(?:(?P<fence>```|~~~)(?s:.*?)(?:\n(?P=fence)|\Z)"  # code, whose comments look like headings
    r"|#{1,6}[ \t](?P<marked>.+)"
    r"|(?P<underlined>\w.*+)\n(?:={3,}|-{3,})[ \t]*$)",
    re.MULTILINE,
)


def read_plain(utf8: BinaryIO) -> Iterator[WholeFile]:
    """A text file as one document."""
    yield WholeFile(whole_text(utf8))


def read_markdown(utf8: BinaryIO) -> Iterator[WholeFile]:
    """A Markdown file as it is written, so that its lines keep their numbers."""
    text = whole_text(utf8)
    yield WholeFile(text, _markdown_title(text))


def _markdown_title(text: str) -> str:
    front = _FRONT_MATTER.match(text)
    if front and (title := _FRONT_TITLE.search(front[1])):
        return title[1].strip().strip("\"'")
    for heading in _HEADING.finditer("\n" + text[front.end() if front else 0 :]):
        if not heading["fence"]:
            words = (heading["marked"] or heading["underlined"]).split()
            return " ".join(word for word in words if word.strip("#"))
    return ""
