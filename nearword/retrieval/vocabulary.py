"""The words that some rows really hold: for spelling, and to show terms as words."""

from collections import Counter
from functools import cached_property

import numpy as np

from nearword.arrays import Bools
from nearword.embeddings.phrases import JOINER
from nearword.embeddings.vectors import WordVectors
from nearword.store.model import Model
from nearword.store.snapshot import Snapshot
from nearword.text.stream import count_tokens, renumber
from nearword.text.words import split_words

_SHORTEST_GUESS = 4  # in a shorter word, one slip makes another word


class Vocabulary:
    """Deleted rows, and rows outside a view, add nothing to it."""

    def __init__(self, snapshot: Snapshot, rows: Bools) -> None:
        self._analyzer, self._model = snapshot.analyzer, snapshot.model
        counts: Counter[str] = Counter()
        for placed in snapshot.segments:
            segment, kept = placed.segment, rows[placed.rows]
            words, size = segment.stream.words, segment.words.size
            if not kept.all():
                tables = np.where(kept, 0, -1).repeat(2)
                words = renumber(words, segment.stream.starts, np.arange(size), tables)[0]
            found = zip(segment.words.strings(), count_tokens(words, size).tolist(), strict=True)
            counts.update({word: count for word, count in found if count})
        self.words = sorted(counts, key=counts.__getitem__, reverse=True)  # the commonest first

    def correction(self, word: str) -> str | None:
        """The commonest of the words that the fewest slips would turn into this one."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        if len(word) < _SHORTEST_GUESS or not word.isalpha():
            return None
        slips = 1 if len(word) < 7 else 2
        found = process.extractOne(word, self.words, scorer=OSA.distance, score_cutoff=slips)
        return found[0] if found else None

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each term's commonest word."""
        rarest_first = self.words[::-1]
        spellings: dict[str, str] = {}
        for language in reversed(range(len(self._analyzer.languages))):
            terms = self._analyzer.terms(rarest_first, language)
            spellings.update(zip(terms, rarest_first, strict=True))
        return spellings

    def form(self, typed: str) -> str | None:
        """The spelling that stands for a typed word or phrase, if it is here."""
        forms = []
        for terms in filter(None, map(self._analyzer.word_terms, split_words(typed))):
            forms.append(next((self.spellings[t] for t in terms if t in self.spellings), ""))
        return JOINER.join(forms) if forms and all(forms) else None

    def vectors(self, model: Model) -> WordVectors:
        """The model's vectors for the terms that are here, under their spellings."""
        entries: dict[str, int] = {}
        for number, entry in enumerate(model.entries.strings()[: model.size]):
            words = [self.spellings.get(term, "") for term in entry.split(JOINER)]
            if all(words):
                entries.setdefault(JOINER.join(words), number)
        return WordVectors(list(entries), model.vectors[list(entries.values())], self.form)
