"""What a word is. Documents, queries and snippets all go by this one rule."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate, compress
from typing import Any

# Every ASCII character but a letter or a digit ends a word, so text can be cut there first.
_ASCII_FOLDS = bytes(ord(c.lower() if c.isalnum() else " ") for c in map(chr, range(128)))
_ASCII_FOLDS += bytes(range(128, 256))
_PLAIN_BELOW = "\u0530"  # Latin, Greek and Cyrillic letters, which need only folding
_UNSPACED = "".join(
    rf"\p{{scx={script}}}" for script in ("Han", "Hiragana", "Katakana", "Hangul")
) + "".join(rf"\p{{{script}}}" for script in ("Thai", "Lao", "Khmer", "Myanmar"))


def split_words(text: str) -> list[str]:
    """The words of a text, normalised (NFKC) and case-folded.

    Marks stay in their word. Scripts that use no spaces give each character and each pair.
    """
    if text.isascii():
        return _folded(text).decode().split()
    if text.isalpha() and max(text) < _PLAIN_BELOW and unicodedata.is_normalized("NFKC", text):
        folded = text.casefold()
        if folded.isalpha():
            return [folded]
    invisible, word, character = _patterns()
    folded = unicodedata.normalize("NFKC", invisible.sub("", text)).casefold()
    words: list[str] = []
    for spaced, unspaced in word.findall(unicodedata.normalize("NFKC", folded)):
        if spaced:
            words.append(spaced.replace("i\u0307", "i"))  # what folding makes of Turkish İ
            continue
        previous = ""
        for current in character.findall(unspaced):
            words += (previous + current, current) if previous else (current,)
            previous = current
    return words


def split_runs(text: str) -> list[bytes]:
    """The stretches between ASCII spaces and punctuation, as UTF-8. Each has whole words."""
    return _folded(text).split()


def locate_words(text: str, runs: Iterable[bytes]) -> Iterator[tuple[str, int, int]]:
    """The words of some of a text's `split_runs`, in order, with their starts and ends there."""
    pieces, wanted = _folded(text).decode().split(" "), {run.decode() for run in runs}
    placed = enumerate(zip(pieces, accumulate(map(len, pieces)), strict=True))
    for spaces, (piece, length) in compress(placed, map(wanted.__contains__, pieces)):
        start, end = spaces + length - len(piece), spaces + length
        written = text[start:end]
        if written.isascii():
            yield written.lower(), start, end
            continue
        lower, at = written.lower(), 0
        for word in split_words(written):
            found = lower.find(word, at) if len(lower) == len(written) else -1
            if found < 0:  # normalising changed its spelling, so the whole run stands for it
                yield word, start, end
            else:
                at = found
                yield word, start + at, start + at + len(word)


def _folded(text: str) -> bytes:
    return text.encode(errors="replace").translate(_ASCII_FOLDS)


@cache
def _patterns() -> tuple[Any, Any, Any]:
    import regex

    letter, mark = r"[\p{L}\p{N}]", r"\p{M}"
    spaced, unspaced = f"[{letter}--[{_UNSPACED}]]", f"[{letter}&&[{_UNSPACED}]]"
    # Soft hyphens, joiners and direction marks do not part a word; a zero-width space does.
    invisible = r"[[\p{Default_Ignorable_Code_Point}\u0640]--\u200b]"
    word = f"({spaced}[{spaced}{mark}]*)|({unspaced}[{unspaced}{mark}]*)"
    return (
        regex.compile(invisible, regex.V1),
        regex.compile(word, regex.V1),
        regex.compile(f".{mark}*"),
    )
