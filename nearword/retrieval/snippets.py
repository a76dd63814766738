"""The stretch of a passage that best shows why it is a hit."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nearword.arrays import unit
from nearword.retrieval.query import Query
from nearword.store.model import Model
from nearword.text.analyzer import Analyzer
from nearword.text.words import locate_words

CHARACTERS = 240
NEAR_ENOUGH = 0.5  # the cosine at which a word counts as related to one of the query's
_MOST_RELATED = 4
_SPACE = re.compile(r"\s+")


class Mark(NamedTuple):
    """A stretch of a snippet that matches the query, or is `related` to it."""

    start: int
    end: int
    related: bool


class Snippet(NamedTuple):
    """Plain text, with its white space closed up."""

    text: str
    marks: list[Mark]
    offset: int  # in the passage, of the first mark


def make_snippet(passage: str, query: Query, analyzer: Analyzer, model: Model | None) -> Snippet:
    """The best stretch, with the query's words marked and, given a model, related words."""
    located = list(locate_words(passage))
    terms = {word: analyzer.word_terms(word) for word in {word for word, _, _ in located}}
    worth = dict(zip(query.terms, (query.idf + 1).tolist(), strict=True))
    related = (
        _related(sorted(set().union(*terms.values()) - worth.keys()), query.terms, model)
        if model
        else {}
    )
    worth |= related
    marked = {word: term for word, own in terms.items() for term in own if term in worth}
    found = [(a, b, marked[word]) for word, a, b in located if word in marked]
    inside = _best_window(found, worth)
    first, last = (inside[0][0], max(end for _, end, _ in inside)) if inside else (0, 0)
    start, end = _widened(passage, first, last)
    text, at = "… " if passage[:start].strip() else "", start
    marks: list[Mark] = []
    for a, b, term in inside:
        text += _SPACE.sub(" ", passage[at:a])
        is_related = term in related
        if marks and a < at and is_related:
            continue
        joins = bool(marks) and a <= at and marks[-1].related == is_related  # n-grams overlap
        begin = marks.pop().start if joins else len(text)
        text, at = text + passage[max(a, at) : b], max(b, at)
        marks.append(Mark(begin, len(text), is_related))
    text += _SPACE.sub(" ", passage[at:end]) + (" …" if passage[end:].strip() else "")
    return Snippet(text, marks, first)


def _related(terms: list[str], asked: list[str], model: Model) -> dict[str, float]:
    """The terms that are nearest to one of the query's, with their cosines."""
    entries, asked_entries = model.entries.find(terms), model.entries.find(asked)
    places = np.flatnonzero((entries >= 0) & (entries < model.size))
    targets = model.vectors[asked_entries[(asked_entries >= 0) & (asked_entries < model.size)]]
    cosines = (unit(model.vectors[entries[places]]) @ unit(targets).T).max(axis=1, initial=0)
    best = np.argsort(-cosines)[:_MOST_RELATED]
    return {terms[places[at]]: float(cosines[at]) for at in best if cosines[at] >= NEAR_ENOUGH}


def _best_window(
    found: list[tuple[int, int, str]], worth: Mapping[str, float]
) -> list[tuple[int, int, str]]:
    """The run of matches, within one snippet's length, whose distinct terms are worth most."""
    held: Counter[str] = Counter()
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
