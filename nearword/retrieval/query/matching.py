"""Filters on a document's own words."""

from dataclasses import dataclass

import numpy as np

from nearword.arrays import Array, Bools, Ids, Ints, ranges
from nearword.core.jit import inlined, kernel
from nearword.retrieval.query.filters import Filter
from nearword.store.segment import Segment
from nearword.store.snapshot import SegmentReader, Snapshot

_TITLE, _BODY = 1, 2
PARTS = {None: _TITLE | _BODY, "title": _TITLE, "text": _BODY}


@dataclass(frozen=True)
class HasWords(Filter):
    """The document has these words in a passage, in its title or its text."""

    words: tuple[str, ...]
    field: str | None = None
    stemmed: bool = False  # any word with the same stem will do
    prefix: bool = False  # the last word need only begin so

    def documents(self, snapshot: Snapshot, reader: SegmentReader) -> Bools:
        segment = reader.segment
        choices = [self._choices(snapshot, segment, at) for at in range(len(self.words))]
        passed = np.ones(segment.documents, bool)
        for words in choices:
            if _are_terms(segment, words):
                passed &= _with_terms(snapshot, reader, np.unique(segment.word_terms[:, words]))
        one_term = self.stemmed and len(choices) == len(segment.word_terms) == 1
        if one_term and self.field is None and _are_terms(segment, choices[0]):
            return passed  # the postings tell all
        fits = np.zeros((len(choices), segment.words.size), bool)
        for at, words in enumerate(choices):
            fits[at, words] = True
        stream = segment.stream
        _keep_matches(
            stream.words, stream.starts, segment.first_passages, fits, PARTS[self.field], passed
        )
        return passed

    def _choices(self, snapshot: Snapshot, segment: Segment, at: int) -> Ints:
        """The words of a segment that may stand at one position."""
        word = self.words[at]
        if self.prefix and at == len(self.words) - 1:
            return segment.words.starting_with(word)
        found = segment.words.find([word])
        if self.stemmed:
            terms = segment.terms.find(snapshot.analyzer.word_terms(word))
            (starts, words), terms = segment.spellings, terms[terms >= 0]
            found = np.union1d(found, words[ranges(starts[terms], starts[terms + 1])])
        return found[found >= 0]


def _are_terms(segment: Segment, words: Ints) -> bool:
    """Whether the words are in the postings, as stop words are not."""
    return bool((segment.word_terms[:, words] >= 0).all())


def _with_terms(snapshot: Snapshot, reader: SegmentReader, terms: Array) -> Bools:
    """Which of a segment's documents have one of these terms."""
    starts, passages, _ = reader.segment.postings
    documents_of = snapshot.passage_map.documents_of[reader.passages]
    holds = np.zeros(snapshot.numbered, bool)
    holds[documents_of.take(passages[ranges(starts[terms], starts[terms + 1])])] = True
    return holds[reader.documents]


@inlined
def _follows(words: Ids, starts: Ints, fits: Array, field: int, last_field: int, at: int) -> bool:
    """Whether the phrase goes on from `at`, through later passages' bodies up to `last_field`."""
    for position in range(1, len(fits)):
        at += 1
        while at == starts[field + 1]:
            if field >= last_field:
                return False
            field += 2
            at = starts[field]
        if not fits[position, words[at]]:
            return False
    return True


@inlined
def _has(words: Ids, starts: Ints, fits: Array, field: int, last_field: int) -> bool:
    for at in range(starts[field], starts[field + 1]):
        if fits[0, words[at]] and _follows(words, starts, fits, field, last_field, at):
            return True
    return False


@kernel
def _keep_matches(
    words: Ids, starts: Ints, first_passages: Ints, fits: Array, parts: int, passed: Bools
) -> None:
    for document in range(len(passed)):
        if passed[document]:
            title, last = 2 * first_passages[document], 2 * first_passages[document + 1] - 1
            found = parts & _TITLE != 0 and _has(words, starts, fits, title, title)
            for body in range(title + 1, last + 1, 2):
                found = found or (parts & _BODY != 0 and _has(words, starts, fits, body, last))
            passed[document] = found
