"""Word's .docx files."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from nearword import limits
from nearword.extras import needs
from nearword.text.sources.base import (
    Unreadable,
    WholeFile,
    check_size,
    check_unpacked,
    whole_bytes,
)

_PARTS_WITH_TEXT = ("footnotes", "endnotes", "comments", "header", "footer")
# Tracked deletions, the origin of moved text, a text box's second copy, paragraph settings.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HEADINGS = "//w:p[w:pPr/w:pStyle[@w:val='Title' or starts-with(@w:val, 'Heading')]]"
_NO_TITLE = "Word Document"  # what python-docx makes up for a file with no properties


def read_word(stream: BinaryIO) -> Iterator[WholeFile]:
    """All the text, a paragraph a line: tables, text boxes, notes and tracked insertions too."""
    with needs("documents", "Reading Word files"):
        import docx
        from docx.oxml.parser import parse_xml

    content = whole_bytes(stream)
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if len(members) > limits.WORD_FILE_PARTS:  # python-docx takes quadratic time over them
            raise Unreadable(
                f"has over {limits.WORD_FILE_PARTS:,} pictures and other parts, which is the "
                "limit. Split it, or save it as PDF."
            )
        check_unpacked(sum(member.file_size for member in members), len(content))
        check_size(sum(member.file_size for member in members if member.filename.endswith(".xml")))
        document = docx.Document(io.BytesIO(content))
        parts = dict.fromkeys(  # each once, however many links it has
            link.target_part
            for kind in _PARTS_WITH_TEXT
            for link in document.part.rels.values()
            if link.reltype.endswith(f"/{kind}") and not link.is_external
        )
        roots = [document.element, *(parse_xml(part.blob) for part in parts)]
        title = document.core_properties.title
    except Unreadable:
        raise
    except Exception as error:  # zipfile, zlib, lxml and python-docx share no narrower class
        raise Unreadable(
            f"is damaged, has a password, or is not a Word file ({error}). "
            "Save it again as .docx, with no password."
        ) from error
    if title in ("", _NO_TITLE):
        title = next(filter(None, map(_text, document.element.xpath(_HEADINGS))), "")
    yield WholeFile("\n".join(filter(None, map(_text, roots))), title)


def _text(element: Any) -> str:
    return "".join(_pieces(element)).strip()


def _pieces(element: Any) -> Iterator[str]:
    for child in element.iterchildren("{*}*"):
        name = child.tag.rpartition("}")[2]
        if name == "t":
            yield child.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name not in _UNSEEN:
            if name == "txbxContent":  # it sits in the middle of another paragraph
                yield "\n"
            yield from _pieces(child)
            if name == "p":
                yield "\n"
