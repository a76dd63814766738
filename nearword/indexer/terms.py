"""A segment's term dictionary: the term that each of its words has in each language."""

import numpy as np

from nearword import limits
from nearword.arrays import Array, Growing, Ids, Ints
from nearword.core.strings import Interner, StringTable
from nearword.store.parts import string_arrays
from nearword.store.segment import WordStream
from nearword.text.analysis.analyzer import Analyzer


class TermDictionary:
    """Stems the distinct words of one segment, and numbers their terms."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer, self._terms = analyzer, Interner()
        self._terms.add_strings([""])  # the stop words' term comes first; no passage holds it
        self._word_terms = [Growing(np.int32) for _ in analyzer.languages]

    @property
    def size(self) -> int:
        """How many terms there are."""
        return self._terms.table().size

    def update(self, words: StringTable) -> None:
        """Analyse the words that the table has gained since the last call."""
        # No query has a longer word, and stemmers that replace accents take quadratic time.
        new = [word[: limits.QUERY_CHARACTERS] for word in words.strings(self._word_terms[0].size)]
        for language, known in enumerate(self._word_terms):
            numbers = self._terms.add_strings(self._analyzer.terms(new, language))
            known.extend(np.where(numbers, numbers, np.int64(-1)))

    def analyse(
        self, words: StringTable, tokens: Ids, starts: Ints, first_passages: Ints
    ) -> tuple[WordStream, dict[str, Array]]:
        """Choose each passage's language. Returns the stream, and the arrays that analysis adds."""
        self.update(words)
        documents = np.arange(len(first_passages) - 1).repeat(2 * np.diff(first_passages))
        languages = self._analyzer.passage_languages(words, tokens, starts, documents)[::2].copy()
        word_terms = np.array([each.array for each in self._word_terms])
        return WordStream(tokens, starts, languages, word_terms), {
            "stream.languages": languages,
            "stream.word_terms": word_terms,
            **string_arrays("terms", self._terms.table()),
        }
