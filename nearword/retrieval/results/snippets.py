"""The stretch of a passage that best shows why it is a hit."""

import math
import re
from collections.abc import Iterable
from itertools import compress, cycle
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Floats, Ints, greatest
from nearword.core.jit import inlined, kernel
from nearword.core.simd import prefetch_row
from nearword.core.sparse import AHEAD
from nearword.core.strings import StringTable
from nearword.retrieval.query.model import Query
from nearword.store.model import Model
from nearword.store.segment import Segment
from nearword.text.analysis.words import PreTokens, fold

CHARACTERS = 240
NEAR_ENOUGH = 0.5  # the cosine at which a word counts as related to one of the query's
_MOST_RELATED = 4
_CHUNK = 2**15  # characters of a long passage that are split into words at a time
_MOST_SUBSTRING_SEARCHES = 100  # in a chunk; splitting it costs about as much
_SPACE = re.compile(r"\s+")
_VISIBLE = re.compile(r"\S")
_Match = tuple[int, int, int]  # a word's start, its end and its term


class Highlight(NamedTuple):
    """A stretch of a snippet that matches the query, or is `related` to it."""

    start: int
    end: int
    related: bool


class Snippet(NamedTuple):
    """Plain text, with its white space closed up."""

    text: str
    marks: list[Highlight]
    offset: int  # in the passage, of the first mark


def make_snippet(passage: str, segment: Segment, query: Query, model: Model | None) -> Snippet:
    """The best stretch, with the query's words marked and, given a model, related words."""
    asked = segment.terms.find(query.terms).tolist()
    worth = dict(zip(asked, (query.idf + 1).tolist(), strict=True))
    worth.pop(-1, None)
    chunk = _best_chunk(passage, segment, worth) if len(passage) > _CHUNK else _Chunk(passage, 0)
    tokens = PreTokens(chunk.text)
    words = list(dict.fromkeys(tokens.words))
    held = segment.terms_of(words).ravel().tolist()  # one language after another
    related = _related({*held} - {-1, *asked}, segment.terms, query.terms, model) if model else {}
    worth |= related
    marked = dict(compress(zip(cycle(words), held), map(worth.__contains__, held)))
    inside = _best_window(chunk.matches(tokens, marked), worth)
    first, last = (inside[0][0], max(end for _, end, _ in inside)) if inside else (0, 0)
    start, end = _widened(passage, first, last)
    text, at = "… " if _VISIBLE.search(passage, 0, start) else "", start
    marks: list[Highlight] = []
    for a, b, term in inside:
        text += _SPACE.sub(" ", passage[at:a])
        is_related = term in related
        if marks and a < at and is_related:
            continue
        joins = bool(marks) and a <= at and marks[-1].related == is_related  # n-grams overlap
        begin = marks.pop().start if joins else len(text)
        text, at = text + passage[max(a, at) : b], max(b, at)
        marks.append(Highlight(begin, len(text), is_related))
    text += _SPACE.sub(" ", passage[at:end]) + (" …" if _VISIBLE.search(passage, end) else "")
    return Snippet(text, marks, first)


class _Chunk:
    """Part of a passage. Chunks overlap, so that any snippet lies whole in one of them."""

    def __init__(self, passage: str, first: int) -> None:
        self._core = range(first, first + _CHUNK + CHARACTERS)
        self._offset = max(first - CHARACTERS, 0)  # the margins take the words that are cut
        self.text = passage[self._offset : self._core.stop + CHARACTERS]

    def matches(self, tokens: PreTokens, terms: dict[str, int]) -> list[_Match]:
        """Where the passage has these words, each cut to a snippet's length."""
        offset, core = self._offset, self._core
        return [
            (offset + start, offset + min(end, start + CHARACTERS), terms[word])
            for word, start, end in tokens.locate(terms.keys())
            if offset + start in core
        ]


def _best_chunk(passage: str, segment: Segment, worth: dict[int, float]) -> _Chunk:
    """The first chunk in which one snippet holds the most of the query, by these terms' worth."""

    def score(terms: Iterable[int]) -> float:
        return math.fsum(worth[term] for term in set(terms))

    starts, words = segment.spellings
    terms = {
        word: term
        for term in worth
        for word in segment.words.take(words[starts[term] : starts[term + 1]].astype(np.int64))
    }
    best, best_score, perfect = _Chunk(passage, 0), 0.0, score(terms.values())
    for first in range(0, len(passage), _CHUNK):
        chunk = _Chunk(passage, first)
        if len(terms) <= _MOST_SUBSTRING_SEARCHES:  # they give a cheap upper bound
            folded = fold(chunk.text)
            if score(term for word, term in terms.items() if word in folded) <= best_score:
                continue
        window = _best_window(chunk.matches(PreTokens(chunk.text), terms), worth)
        if (chunk_score := score(term for _, _, term in window)) > best_score:
            best, best_score = chunk, chunk_score
        if best_score == perfect:
            break
    return best


def _related(
    held: set[int], table: StringTable, asked: list[str], model: Model
) -> dict[int, float]:
    """Those `held` terms of a table that are nearest to one of the query's, with their cosines."""
    terms = np.fromiter(held, np.int64)
    entries = model.entries.find(asked + table.take(terms))
    cosines = _nearness(model.vectors, entries, len(asked))[len(asked) :]
    best = greatest(cosines, _MOST_RELATED).tolist()
    return {int(terms[at]): float(cosines[at]) for at in best if cosines[at] >= NEAR_ENOUGH}


@kernel
def _nearness(vectors: Floats, entries: Ints, asked: int) -> Floats:
    """Each later entry's best cosine with one of the first `asked`."""
    squares, cosines = np.zeros(len(entries), np.float32), np.zeros(len(entries), np.float32)
    for at, entry in enumerate(entries):
        prefetch_row(vectors, entries[min(at + AHEAD, len(entries) - 1)])
        if 0 <= entry < len(vectors):
            squares[at] = _dot(vectors[entry], vectors[entry])
        for other in range(asked if at >= asked and squares[at] else 0):
            if squares[other]:
                product = _dot(vectors[entry], vectors[entries[other]])
                cosines[at] = max(cosines[at], product / np.sqrt(squares[at] * squares[other]))
    return cosines


@inlined
def _dot(one: Floats, other: Floats) -> Any:
    total = np.float32(0)
    for axis in range(len(one)):
        total += one[axis] * other[axis]
    return total


def _best_window(found: list[_Match], worth: dict[int, float]) -> list[_Match]:
    """The consecutive matches, within one snippet's length, whose distinct terms are worth most."""
    held = {term: 0 for _, _, term in found}
    best, best_score, score, first = slice(0, 0), 0.0, 0.0, 0
    for last, (_, end, term) in enumerate(found):
        score += 0.01 if held[term] else worth[term]
        held[term] += 1
        while first < last and end - found[first][0] > CHARACTERS:
            leaving = found[first][2]
            held[leaving] -= 1
            score -= 0.01 if held[leaving] else worth[leaving]
            first += 1
        if score > best_score + 1e-6:
            best, best_score = slice(first, last + 1), score
    return found[best]


def _widened(passage: str, first: int, last: int) -> tuple[int, int]:
    """A snippet's length around a stretch, from one space to another where there are any."""
    start = max(0, min(first - max(CHARACTERS - (last - first), 0) // 3, len(passage) - CHARACTERS))
    end = max(start + CHARACTERS, last)
    if start and (space := _SPACE.search(passage, start - 1, first)):
        start = space.end()
    if end < len(passage):
        end = max(
            passage.rfind(" ", last, end + 1), passage.rfind("\n", last, end + 1), end - 30, last
        )
    shown = passage[start:end]
    return start + len(shown) - len(shown.lstrip()), start + len(shown.rstrip())
