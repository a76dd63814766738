"""The words that some passages really hold: for spelling, and to show terms as words."""

from collections import Counter
from functools import cached_property

import numpy as np

from nearword.arrays import Array, Bools, Bytes, Ints, greatest, unit
from nearword.core.jit import kernel
from nearword.core.strings import intern
from nearword.embeddings.vectors import Neighbour, WordVectors
from nearword.store.model import Model
from nearword.store.segment import Segment
from nearword.store.snapshot import Snapshot
from nearword.text.analysis.phrases import JOINER
from nearword.text.analysis.stream import count_tokens, renumber
from nearword.text.analysis.words import split_words

_MOST_COMPLETIONS = 20
_SHORTEST_GUESS = 4  # in a shorter word, one edit makes another word


class Vocabulary:
    """Deleted passages, and passages outside a view, add nothing to it."""

    def __init__(self, snapshot: Snapshot, passages: Bools) -> None:
        self._analyzer, self._model = snapshot.analyzer, snapshot.model
        self._segments = [reader.segment for reader in snapshot.segments]
        self._counts = {
            reader.segment: _word_counts(reader.segment, passages[reader.passages])
            for reader in snapshot.segments
        }

    @property
    def model(self) -> Model:
        """The model, for the calls that are about vectors."""
        assert self._model
        return self._model

    def correction(self, word: str) -> str | None:
        """The commonest of the words at the least edit distance from this one."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        if len(word) < _SHORTEST_GUESS or not word.isalpha():
            return None
        most = 1 if len(word) < 7 else 2
        (typed,) = _letters(*intern([word])[0][:2])
        near: Counter[tuple[int, str]] = Counter()
        for segment, counts in self._counts.items():
            # An edit takes away at most one letter, and brings in at most one.
            letters = segment.memo.get(_letters, _letters, *segment.words[:2])
            alike = np.flatnonzero(np.bitwise_count(typed & ~letters) <= most)
            alike = alike[np.bitwise_count(letters[alike] & ~typed) <= most]
            alike = alike[counts[alike] > 0]
            words = segment.words.take(alike)
            found = process.extract(word, words, scorer=OSA.distance, score_cutoff=most, limit=None)
            near.update({(edits, other): int(counts[alike[at]]) for other, edits, at in found})
        return min(near, key=lambda each: (each[0], -near[each], each[1]))[1] if near else None

    def completions(self, prefix: str) -> list[str]:
        """A word for each of the commonest terms whose words begin so."""
        found: Counter[str] = Counter()
        for segment, counts in self._counts.items():
            words = segment.words.starting_with(prefix)
            words = words[counts[words] > 0]
            found.update(dict(zip(segment.words.take(words), counts[words].tolist(), strict=True)))
        by_terms: dict[tuple[str, ...], str] = {}
        for spelling, _ in sorted(found.items(), key=lambda each: (-each[1], each[0])):
            by_terms.setdefault(self._analyzer.word_terms(spelling), spelling)
            if len(by_terms) == _MOST_COMPLETIONS:
                break
        return list(by_terms.values())

    def entries(self, text: str) -> Ints:
        """The entry for a word or a phrase; or if it has none, those of its words."""
        model, analyzer = self.model, self._analyzer
        terms = analyzer.query_terms(text)
        for names in ([JOINER.join(terms)], terms):
            found = model.entries.find(names)
            found = found[(found >= 0) & (found < model.size)]
            if len(found := found[self._is_here[found]]):
                break
        return found

    def related(self, text: str, k: int) -> list[Neighbour]:
        """The words nearest to those of a text."""
        model, asked = self.model, self.entries(text)
        if not len(asked):
            return []
        directions = model.memo.get(unit, unit, model.vectors)
        cosines = directions @ unit(directions[asked].sum(axis=0))
        others = np.setdiff1d(np.flatnonzero(self._is_here), asked, assume_unique=True)
        best = others[greatest(cosines[others], k)]
        return [Neighbour(self._spelling(entry), float(cosines[entry])) for entry in best]

    def vectors(self) -> WordVectors:
        """The model's vectors for the terms that are here, under their spellings."""
        entries = np.flatnonzero(self._is_here)[::-1].tolist()
        words = dict(reversed({self._spelling(entry): entry for entry in entries}.items()))
        vectors = self.model.vectors[list(words.values())]
        return WordVectors(list(words), vectors, self.form)

    def form(self, typed: str) -> str | None:
        """The spelling that stands for a typed word or phrase, if it is here."""
        entries = self.entries(typed)
        whole = len(entries) and (len(split_words(typed)) == 1 or entries[0] in self._phrases)
        return self._spelling(entries[0]) if whole else None

    @cached_property
    def _phrases(self) -> dict[int, list[int]]:
        pairs, joined = self.model.phrases
        return dict(zip(joined.tolist(), pairs.tolist(), strict=True))

    @cached_property
    def _commonest(self) -> Ints:
        """For each entry of the model, its commonest word here: a count, a segment and a word."""
        model = self.model
        best = np.zeros((model.entries.size, 3), np.int64)
        for number, (segment, counts) in enumerate(self._counts.items()):
            key = Vocabulary, model.part.path
            entries = segment.memo.get(key, model.entries.find_table, segment.terms)
            _keep_commonest(counts, segment.word_terms, entries, number, best)
        return best

    @cached_property
    def _is_here(self) -> Bools:
        model, here = self.model, self._commonest[:, 0] > 0
        pairs, joined = model.phrases
        here[joined] = here[pairs].all(axis=1)
        return here[: model.size]

    def _spelling(self, entry: int) -> str:
        if entry in self._phrases:
            return JOINER.join(map(self._spelling, self._phrases[entry]))
        _, number, word = map(int, self._commonest[entry])
        return self._segments[number].words.string(word)


def _word_counts(segment: Segment, passages: Bools) -> Ints:
    """How often these passages have each word. If they are the majority, the rest are counted."""
    stream, size = segment.stream, segment.words.size
    if 2 * passages.sum() > len(passages):
        total = segment.memo.get(_word_counts, count_tokens, stream.words, size)
        return total - _word_counts(segment, ~passages)
    tables = np.where(passages, 0, -1).repeat(2)
    return count_tokens(renumber(stream.words, stream.starts, np.arange(size), tables)[0], size)


@kernel
def _letters(data: Bytes, offsets: Ints) -> Array:
    """For each string of a table, a bit for each of its characters, which goes by its last byte."""
    letters = np.zeros(len(offsets) - 1, np.uint64)
    for number in range(len(letters)):
        for at in range(offsets[number], offsets[number + 1] - 1):
            letters[number] |= np.uint64(data[at + 1] >> 6 != 2) << np.uint64(data[at] % 64)
    return letters


@kernel
def _keep_commonest(
    counts: Ints, word_terms: Array, entries: Ints, segment: int, best: Ints
) -> None:
    for language in range(len(word_terms)):
        for word, count in enumerate(counts):
            term = word_terms[language, word]
            if count and term >= 0 and entries[term] >= 0 and count > best[entries[term], 0]:
                best[entries[term], 0], best[entries[term], 1] = count, segment
                best[entries[term], 2] = word
