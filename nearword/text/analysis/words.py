"""What a word is. Documents, queries and snippets all go by this one rule."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cache
from itertools import accumulate, chain, filterfalse
from typing import Any, NamedTuple

from nearword import limits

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
        return _ascii_folded(text).decode().split()
    if text.isalpha() and max(text) < _PLAIN_BELOW and unicodedata.is_normalized("NFKC", text):
        folded = text.casefold()
        if folded.isalpha():
            return [folded]
    _, _, word, character, _ = _patterns()
    words: list[str] = []
    for spaced, unspaced in word.findall(fold(text)):
        if spaced:
            words.append(spaced)
            continue
        previous = ""
        for current in character.findall(unspaced):
            words += (previous + current, current) if previous else (current,)
            previous = current
    return words


def fold(text: str) -> str:
    """A text as its words are spelt: with nothing invisible, normalised (NFKC) and case-folded."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", stream_safe(_patterns().invisible.sub("", text)))
    # Folding the Turkish İ leaves a dot above the i.
    return unicodedata.normalize("NFKC", folded.casefold()).replace("i\u0307", "i")


def stream_safe(text: str) -> str:
    """A text with combining marks cut to the bound of UAX #15, as sorting them is quadratic."""
    if len(text) <= limits.COMBINING_MARKS:
        return text
    safe: str = _patterns().excess_marks.sub(r"\1", text)
    return safe


class AnalysisCache(dict[Any, tuple[str, ...]]):
    """A bounded cache of what `analyse` gives for short pieces of text: their words or terms."""

    def __init__(self, analyse: Callable[[Any], Iterable[str]]) -> None:
        self._analyse = analyse

    def __missing__(self, piece: Any) -> tuple[str, ...]:
        terms = tuple(self._analyse(piece))
        if len(self) >= _MOST_KNOWN:
            self.clear()
        if len(piece) <= _LONGEST_KNOWN:
            self[piece] = terms
        return terms


_pre_token_words = AnalysisCache(lambda pre_token: split_words(pre_token.decode()))
_folded_clusters = AnalysisCache(fold)


def pre_tokenise(text: str) -> list[bytes]:
    """Pre-tokens: the text between ASCII spaces and punctuation, as UTF-8. Words stay whole."""
    return _ascii_folded(text).split()


class PreTokens:
    """A text's pre-tokens, for locating words. An ASCII one is a word, so few need splitting."""

    def __init__(self, text: str) -> None:
        self._folded = f" {_ascii_folded(text).decode()} "
        self._all = list(filter(None, self._folded.split(" ")))
        others = filterfalse(str.isascii, self._all)
        self._others = {each: _pre_token_words[each.encode()] for each in others}
        self.words = [*filter(str.isascii, self._all), *chain(*self._others.values())]  # unordered

    def locate(self, words: Set[str]) -> Iterator[tuple[str, int, int]]:
        """Each of these words wherever the text has it, in order, with its start and end."""
        wanted, end = {*words}, 0
        wanted.update(each for each, own in self._others.items() if not words.isdisjoint(own))
        for pre_token in filter(wanted.__contains__, self._all):
            start = self._folded.index(f" {pre_token} ", end)
            end = start + len(pre_token)
            if pre_token.isascii():
                yield pre_token, start, end
            else:
                for word, first, last in _located_words(pre_token, words):
                    yield word, start + first, start + last


def _located_words(pre_token: str, wanted: Set[str]) -> Iterator[tuple[str, int, int]]:
    """Those of `split_words` that are wanted, each with its start and end as it is written."""
    patterns, folded = _patterns(), fold(pre_token)
    starts, ends = _alignment(pre_token, folded)
    for word in patterns.word.finditer(folded):
        previous, end = "", word.start()
        for current in (word[0],) if word[1] else patterns.character.findall(word[0]):
            end += len(current)
            if previous and (pair := previous + current) in wanted:
                yield pair, starts[end - len(pair)], ends[end - 1]
            if current in wanted:
                yield current, starts[end - len(current)], ends[end - 1]
            previous = current


def _alignment(text: str, folded: str) -> tuple[Sequence[int], Sequence[int]]:
    """For each character of `fold(text)`, the start and end of what it came from."""
    if [*map(_folded_clusters.__getitem__, text)] == [*zip(folded)]:  # one for one
        return range(len(text)), range(1, len(text) + 1)
    starts: list[int] = []
    ends: list[int] = []
    start = 0
    for end in accumulate(map(len, _patterns().cluster.findall(text))):
        piece = _folded_clusters[text[start:end]]
        if folded.startswith("".join(piece), len(starts)):  # or it joins the next, as jamo do
            starts += [start] * len(piece)
            ends += [end] * len(piece)
            start = end
    return starts, ends


def _ascii_folded(text: str) -> bytes:
    return text.encode(errors="replace").translate(_ASCII_FOLDS)


class _Patterns(NamedTuple):
    invisible: Any
    excess_marks: Any
    word: Any
    character: Any
    cluster: Any  # a character, and all that `fold` may join to it or drop


@cache
def _patterns() -> _Patterns:
    import regex

    letter, mark = r"[\p{L}\p{N}]", r"\p{M}"
    spaced, unspaced = f"[{letter}--[{_UNSPACED}]]", f"[{letter}&&[{_UNSPACED}]]"
    # Soft hyphens, joiners and direction marks do not part a word; a zero-width space does.
    invisible = r"[[\p{Default_Ignorable_Code_Point}\u0640]--\u200b]"
    combining = rf"[{mark}\uff9e\uff9f]"  # NFKC makes marks of these half-width letters
    return _Patterns(
        regex.compile(invisible, regex.V1),
        regex.compile(f"({combining}{{{limits.COMBINING_MARKS}}}){combining}+"),
        regex.compile(f"({spaced}[{spaced}{mark}]*)|({unspaced}[{unspaced}{mark}]*)", regex.V1),
        regex.compile(f".{mark}*"),
        regex.compile(f".[{combining}{invisible}]*", regex.V1 | regex.DOTALL),
    )
