"""HTML, by the tokenisation rules of the HTML Standard.

Text needs no tree, and the standard's tree construction takes quadratic time on unclosed tags.
"""

import html
import re
from collections.abc import Iterator
from typing import BinaryIO

from nearword.text.sources.base import WholeFile, whole_text

_BLOCK = re.compile(
    "address|article|aside|blockquote|br|button|caption|dd|details|div|dt|fieldset|figcaption|"
    "figure|footer|form|h[1-6]|header|hr|legend|li|main|nav|ol|option|p|pre|section|summary|"
    "table|td|th|tr|ul"
)
_HEADING = re.compile("h[1-6]")
# Whatever is left open runs to the end of the file, so that no text is scanned twice.
_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+>?+"""
# Within a script's comment, a script that it writes has an end tag of its own.
_ESCAPED_SCRIPT = r"<!--(?:(?:(?!<!--|-->|</?script).)*+<script.*?(?:</script|(?=-->)|\Z))++"
_TOKEN = re.compile(
    rf"""
    (?P<text>(?:[^<]++|<(?![a-z!?/]))++)
    | <!--(?:-?>|.*?(?:--!?>|\Z))
    | <(?P<raw>(?P<script>script)|style|title|iframe|noembed|noframes|textarea|xmp)(?=[\s/>])
      {_ATTRIBUTES}(?<!/>)(?P<content>(?:[^<]++|(?(script){_ESCAPED_SCRIPT}|(?!))|<(?!/(?P=raw)[\s/>]))*+)
      (?:</{_ATTRIBUTES})?
    | <(?P<end>/?)(?P<tag>[a-z][^\s/>]*+){_ATTRIBUTES}
    | <[^>]*+>?
    """,
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_ENDLESS_REFERENCE = re.compile(r"&#[0-9]{100,};?")  # `html.unescape` fails on these


def read_html(utf8: BinaryIO) -> Iterator[WholeFile]:
    """The text that a browser would show, with each block on lines of its own."""
    page = _ENDLESS_REFERENCE.sub("\ufffd", whole_text(utf8).replace("\0", ""))
    pieces: list[str] = []
    title = ""
    heading: list[int] = []  # the first <h1>'s start and end among the pieces
    templates = pictures = 0  # how many <template> and <svg> elements are open
    for token in _TOKEN.finditer(page):
        text, raw, _, content, end, tag = token.groups("")
        tag, raw, step = tag.lower(), raw.lower(), -1 if end else 1
        if tag == "template":
            templates = max(templates + step, 0)
        elif templates:
            continue
        elif text:
            pieces.append(html.unescape(text))
        elif _BLOCK.fullmatch(tag):
            pieces.append("\n")
            if _HEADING.fullmatch(tag) if heading else (tag, end) == ("h1", ""):
                heading.append(len(pieces))
        elif tag == "svg" and not token[0].endswith("/>"):
            pictures = max(pictures + step, 0)
        elif raw == "title" and not (title or pictures):
            title = html.unescape(content).strip()
        elif raw in ("textarea", "xmp"):
            pieces += "\n", content if raw == "xmp" else html.unescape(content), "\n"
    if heading and not title:
        title = "".join(pieces[slice(*[*heading, None][:2])])
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\n"))
    yield WholeFile("\n".join(filter(None, lines)), title)
