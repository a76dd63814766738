"""Cutting a long text into passages, at the best break that is near."""

import re

from nearword.text.documents import PAGE_BREAK

PASSAGE_CHARACTERS = 1500
# Each matches up to the last such break: a paragraph, a sentence, a line, a word, punctuation.
_BREAKS = [
    re.compile(f".*{mark}", re.DOTALL)
    for mark in (r"\n\s*\n", r"(?:[.!?]\s|[。！？।])", r"\n", r"\s", r"[!-/:-@，、]")
]


def passage_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each passage. None crosses a page, and an empty text has one."""
    spans, start = [], 0
    for page in text.split(PAGE_BREAK):
        page_end = start + len(page)
        while page_end - start > PASSAGE_CHARACTERS:
            # The last two passages divide what is left, so that neither is a scrap.
            limit = start + min(PASSAGE_CHARACTERS, 2 * (page_end - start) // 3)
            found = (mark.match(text, (start + limit) // 2, limit) for mark in _BREAKS)
            end = next((match.end() for match in found if match), limit)
            spans.append((start, end))
            start = end
        if text[start:page_end].strip():
            spans.append((start, page_end))
        start = page_end + len(PAGE_BREAK)
    return spans or [(0, 0)]
