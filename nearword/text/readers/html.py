"""HTML."""

from collections.abc import Iterator
from typing import BinaryIO

from nearword.extras import needs
from nearword.text.readers.base import WholeFile, whole_text

_UNSEEN = ["script", "style", "template", "title", "iframe", "noembed", "noframes"]
_BLOCKS = (
    "address, article, aside, blockquote, br, button, caption, dd, details, div, dt, fieldset, "
    "figcaption, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hr, legend, li, main, nav, "
    "ol, option, p, pre, section, summary, table, td, textarea, th, tr, ul"
)


def read_html(utf8: BinaryIO) -> Iterator[WholeFile]:
    """The text that a browser would show, with each block on lines of its own."""
    with needs("documents", "Reading HTML"):
        from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(whole_text(utf8))
    titles = (page.css_first(selector) for selector in ("head > title", "h1"))
    title = next((text for node in titles if node and (text := node.text().strip())), "")
    page.strip_tags(_UNSEEN, recursive=True)
    for block in page.css(_BLOCKS):
        block.insert_before("\n")
        block.insert_after("\n")
    lines = (" ".join(line.split()) for line in page.text().split("\n"))
    yield WholeFile("\n".join(filter(None, lines)), title)
