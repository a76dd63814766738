"""TREC's SGML collections: `<DOC>`, `<DOCNO>`, then text in any tags. It is seldom valid XML."""

import html
import re
from collections.abc import Iterator
from io import TextIOWrapper
from typing import BinaryIO

from nearword.text.sources.base import Record, Unreadable, check_size
from nearword.text.sources.files import BLOCK

_START = re.compile(r"<DOC(?:\s[^<>]*)?>", re.IGNORECASE)
_END = re.compile(r"</DOC\s*>", re.IGNORECASE)
_MARKUP = re.compile(
    r"<(?:(DOCHDR|script|style)\b.*?(?:</\1\s*>|\Z)|!--.*?(?:-->|\Z)|/?[a-z!?][^<>]*>)",
    re.IGNORECASE | re.DOTALL,
)
_ID = re.compile(r"<DOCNO>([^<]*)</DOCNO>", re.IGNORECASE)
_TITLE = re.compile(
    r"<(TITLE|HEADLINE|HEAD|HL|TI)>((?:(?!<\1>).){0,2000}?)</\1>", re.IGNORECASE | re.DOTALL
)
_ENTITY = re.compile(r"&#?\w{1,10};")
_TREC_ENTITIES = {"&hyph;": "-", "&blank;": " "}


def read_trec(utf8: BinaryIO) -> Iterator[Record]:
    """A record for each `<DOC>`."""
    file = TextIOWrapper(utf8, "utf-8")
    line, pending = 1, ""
    while more := file.read(max(BLOCK, len(pending))):
        *pieces, pending = _END.split(pending + more)
        for piece in pieces:
            yield _record(piece, _first_line(piece, line))
            line += piece.count("\n")
        check_size(len(pending), line)
    if _MARKUP.sub("", pending).strip(" \n\t\x1a"):
        line = _first_line(pending, line)
        raise Unreadable("the last <DOC> has no </DOC>. Copy or download the file again.", line)


def _first_line(piece: str, line: int) -> int:
    """The line of the `<DOC>` in text that starts on `line`."""
    start = _START.search(piece)
    return line + piece.count("\n", 0, start.start() if start else 0)


def _record(piece: str, line: int) -> Record:
    check_size(len(piece), line)
    parts = _ID.split(piece)
    if len(parts) != 3:
        raise Unreadable(
            "a document needs one <DOCNO>, and ends at </DOC>. Add the missing tag.", line
        )
    before, id, after = parts
    body, title = before + after, ""
    if heading := _TITLE.search(body):
        body, title = body[: heading.start()] + " " + body[heading.end() :], heading[2]
    return line, {
        "id": id.strip(),
        "title": " ".join(_text(title).split()),
        "text": _text(body),
    }


def _text(sgml: str) -> str:
    text = _MARKUP.sub(" ", sgml)
    text = _ENTITY.sub(lambda match: _TREC_ENTITIES.get(match[0]) or html.unescape(match[0]), text)
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))
