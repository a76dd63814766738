"""From words to terms. An index stores its analyzer whole, so searches take no options for it."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from nearword.arrays import Array, Ids, Ints
from nearword.core.strings import StringTable
from nearword.text.analysis import snowball
from nearword.text.analysis.languages import STEMMERS, stop_words
from nearword.text.analysis.stream import renumber
from nearword.text.analysis.words import AnalysisCache, pre_tokenise, split_words

_per_thread = threading.local()  # a stemmer is not thread-safe


class Analyzer(msgspec.Struct, frozen=True, dict=True):
    """Drops stop words and stems the others, in each of its languages."""

    languages: tuple[str, ...]
    stem: bool
    stop_lists: tuple[tuple[str, ...], ...]
    stemmer_version: str

    @classmethod
    def create(cls, languages: Sequence[str], stem: bool = True) -> "Analyzer":
        """An analyzer with the stop lists and stemmers installed now."""
        stop_lists = tuple(tuple(sorted(stop_words(code))) for code in languages)
        return cls(tuple(languages), stem, stop_lists, snowball.VERSION)

    @cached_property
    def stops(self) -> list[frozenset[str]]:
        """The stop words of each language."""
        return [frozenset(words) for words in self.stop_lists]

    def terms(self, words: list[str], language: int) -> list[str]:
        """Each word's term in one of the languages, or "" for a stop word."""
        code, stops = self.languages[language], self.stops[language]
        stems = _stemmer(code).stemWords(words) if self.stem and code in STEMMERS else words
        pairs = zip(words, stems, strict=True)
        return ["" if word in stops else stem or word for word, stem in pairs]

    def word_terms(self, word: str) -> tuple[str, ...]:
        """A word's distinct terms in all of the languages; none for a stop word."""
        return self._known_words[word]

    def query_terms(self, text: str) -> list[str]:
        """A query's terms in order. A word that the languages stem differently gives each stem."""
        if len(self.languages) == 1:
            terms_of = self._known_pre_tokens.__getitem__
            return list(chain.from_iterable(map(terms_of, pre_tokenise(text))))
        return list(chain.from_iterable(self.query_positions(text)))

    def query_positions(self, text: str) -> list[tuple[str, ...]]:
        """For each word of a query that is no stop word, its terms in all of the languages."""
        # "the" is no German term in a query that is plainly English.
        words = split_words(text)
        votes = [sum(word in stops for word in words) for stops in self.stops]
        if votes.count(max(votes)) == 1 and max(votes) < len(words):
            stops = self.stops[votes.index(max(votes))]
            words = [word for word in words if word not in stops]
        return list(filter(None, map(self.word_terms, words)))

    def _analyse(self, word: str) -> Iterable[str]:
        terms = [self.terms([word], language)[0] for language in range(len(self.languages))]
        return filter(None, dict.fromkeys(terms))

    @cached_property
    def _known_words(self) -> AnalysisCache:
        return AnalysisCache(self._analyse)

    @cached_property
    def _known_pre_tokens(self) -> AnalysisCache:
        return AnalysisCache(lambda token: chain(*map(self._analyse, split_words(token.decode()))))

    def passage_languages(
        self, words: StringTable, tokens: Ids, starts: Ints, owners: Array
    ) -> Array:
        """For each passage, the language with the most stop words in its document."""
        if len(self.languages) == 1:
            return np.zeros(len(owners), np.uint8)
        votes = []
        for stops in self.stops:
            numbers = np.full(words.size + 1, -1, np.int32)  # the last is for those not found
            numbers[words.find(list(stops))] = 0
            found = np.diff(renumber(tokens, starts, numbers)[1])
            # A language with no stop list takes the passages that no other claims.
            votes.append(np.bincount(owners, found if stops else np.diff(starts) / 20))
        languages: Array = np.argmax(votes, axis=0).astype(np.uint8)[owners]
        return languages


def _stemmer(code: str) -> Any:
    stemmers = vars(_per_thread)
    if code not in stemmers:
        stemmers[code] = snowball.new_stemmer(STEMMERS[code])
    return stemmers[code]
