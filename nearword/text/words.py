"""What a word is. Documents, queries and snippets all go by this one rule."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cache
from itertools import chain, filterfalse
from typing import Any

# Every ASCII character but a letter or a digit ends a word, so text can be cut there first.
_ASCII_FOLDS = bytes(ord(c.lower() if c.isalnum() else " ") for c in map(chr, range(128)))
_ASCII_FOLDS += bytes(range(128, 256))
_MOST_KNOWN, _LONGEST_KNOWN = 2**16, 64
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


class Known(dict[Any, tuple[str, ...]]):
    """The words or terms of the short pieces of text that were seen lately."""

    def __init__(self, analyse: Callable[[Any], Iterable[str]]) -> None:
        self._analyse = analyse

    def __missing__(self, piece: Any) -> tuple[str, ...]:
        terms = tuple(self._analyse(piece))
        if len(self) >= _MOST_KNOWN:
            self.clear()
        if len(piece) <= _LONGEST_KNOWN:
            self[piece] = terms
        return terms


_run_words = Known(lambda run: split_words(run.decode()))


def split_runs(text: str) -> list[bytes]:
    """The stretches between ASCII spaces and punctuation, as UTF-8. Each has whole words."""
    return _folded(text).split()


class Runs:
    """A text as its `split_runs`. An ASCII run is a word already, so few need splitting."""

    def __init__(self, text: str) -> None:
        self._folded = f" {_folded(text).decode()} "
        self._runs = list(filter(None, self._folded.split(" ")))
        others = filterfalse(str.isascii, self._runs)
        self._others = {run: _run_words[run.encode()] for run in others}
        self.words = [*filter(str.isascii, self._runs), *chain(*self._others.values())]  # unordered

    def locate(self, words: Set[str]) -> Iterator[tuple[str, int, int]]:
        """Each of these words wherever the text has it, in order, with its start and end."""
        wanted, end = {*words}, 0
        wanted.update(run for run, own in self._others.items() if not words.isdisjoint(own))
        for run in filter(wanted.__contains__, self._runs):
            start = self._folded.index(f" {run} ", end)
            end = start + len(run)
            if run.isascii():
                yield run, start, end
            else:
                yield from (each for each in self._within(run, start) if each[0] in words)

    def _within(self, run: str, start: int) -> Iterator[tuple[str, int, int]]:
        lower, at = run.lower(), 0
        for word in self._others[run]:
            found = lower.find(word, at) if len(lower) == len(run) else -1
            if found < 0:  # normalising changed its spelling, so the whole run stands for it
                yield word, start, start + len(run)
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
