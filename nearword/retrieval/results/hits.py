"""What a search returns. Ids and scores are there at once; the rest is fetched when asked for."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from nearword.arrays import Bools
from nearword.retrieval.collectors.rankings import Ranking
from nearword.retrieval.coordinator import Coordinator, Scatter
from nearword.retrieval.query.filters import Filter, allowed_passages
from nearword.retrieval.query.model import Query
from nearword.retrieval.ranker import Contribution, Ranker
from nearword.retrieval.results.snippets import Highlight, Snippet, make_snippet
from nearword.store.derived.base import Encode
from nearword.store.segment import Segment
from nearword.store.snapshot import Snapshot
from nearword.text.analysis.words import split_words
from nearword.text.documents import PAGE_BREAK, Document


class Searcher(NamedTuple):
    """A commit to search, with the view's filter, the cluster and the encoder to search it by."""

    snapshot: Snapshot
    scope: Filter | None  # a view's filter
    cluster: Scatter | None
    encode: Encode | None

    @property
    def visible(self) -> Bools | None:
        """The passages of a view."""
        return allowed_passages(self.snapshot, self.scope) if self.scope else None

    def query(self, text: str) -> Query:
        """A text, analysed."""
        return Query.of(self.snapshot, text, self.visible)

    def search(self, text: str) -> Coordinator:
        """The coordinator of a search for a text."""
        return Coordinator(self.snapshot, self.query(text), self.scope, self.cluster, self.encode)


class Hits(Sequence["Hit"]):
    """The hits for one query, the best first. They keep the commit that they came from open."""

    def __init__(self, searcher: Searcher, text: str, ranker: Ranker, ranking: Ranking) -> None:
        self._searcher, self._text, self._ordinals = searcher, text, ranking.ordinals
        self.ranker, self.ids, self.scores = ranker, ranking.ids, ranking.scores

    @cached_property
    def unknown_words(self) -> list[str]:
        """The query's words that no document has, in any form."""
        known, word_terms = set(self._query.terms), self._searcher.snapshot.analyzer.word_terms
        words = dict.fromkeys(split_words(self._text))
        return [word for word in words if word_terms(word) and known.isdisjoint(word_terms(word))]

    @property
    def only_stop_words(self) -> bool:
        """Whether the query has words, but all are too common to search for."""
        return not self._query.sequence and bool(split_words(self._text))

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator["Hit"]:
        scored = zip(self.ids, self.scores.tolist(), strict=True)
        return (Hit(self, rank, id, score) for rank, (id, score) in enumerate(scored, 1))

    @overload
    def __getitem__(self, at: int) -> "Hit": ...
    @overload
    def __getitem__(self, at: slice) -> list["Hit"]: ...
    def __getitem__(self, at: int | slice) -> "Hit | list[Hit]":
        if isinstance(at, slice):
            return list(self)[at]
        return Hit(self, range(len(self))[at] + 1, self.ids[at], float(self.scores[at]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hits | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Hits({list(self)})"

    @cached_property
    def _query(self) -> Query:
        return self._searcher.query(self._text)

    @cached_property
    def _numbers(self) -> list[int]:
        numbers: list[int] = self._searcher.snapshot.find(self.ids).tolist()
        return numbers

    @cached_property
    def _explanations(self) -> dict[str, list[Contribution]]:
        coordinator = self._searcher.search(self._text)
        ranking = Ranking(self.ids, self.scores, self._ordinals)
        return coordinator.explain(self.ranker.bind(coordinator), ranking)

    @cached_property
    def _typed(self) -> dict[str, str]:
        """The word that the user typed for each term."""
        word_terms = self._searcher.snapshot.analyzer.word_terms
        return {term: word for word in split_words(self._text)[::-1] for term in word_terms(word)}


class Hit:
    """One document that was found."""

    def __init__(self, hits: Hits, rank: int, id: str, score: float) -> None:
        self._hits, self.rank, self.id, self.score = hits, rank, id, score

    @cached_property
    def document(self) -> Document:
        """The document as it was stored."""
        return self._snapshot.document(self._number)

    @property
    def title(self) -> str:
        """Its title, or ""."""
        return self.document.title

    @property
    def text(self) -> str:
        """Its whole text."""
        return self.document.text

    @property
    def fields(self) -> dict[str, Any]:
        """Its other fields."""
        return self.document.fields

    @property
    def passage(self) -> str:
        """The part of its text that ranks it: all of it, unless it was split."""
        return self.text[self._span]

    @property
    def snippet(self) -> str:
        """The stretch of the passage that best shows why it is a hit, as plain text."""
        return self._snippet.text

    @property
    def marks(self) -> list[Highlight]:
        """Where the snippet has the query's words, and related ones."""
        return self._snippet.marks

    def highlighted(self, mark: Callable[[str, bool | None], str]) -> str:
        """The snippet, each piece as `mark(piece, related)` gives it; None is for plain text."""
        pieces: list[str] = []
        at = 0
        for start, end, related in self.marks:
            pieces += mark(self.snippet[at:start], None), mark(self.snippet[start:end], related)
            at = end
        return "".join([*pieces, mark(self.snippet[at:], None)])

    @property
    def matched(self) -> bool:
        """Whether its title or its text has any of the query's words, not just related ones."""
        if not all(mark.related for mark in self.marks):
            return True
        reader, inside = self._snapshot.locate(self._number)
        starts, passages, _ = reader.segment.postings
        own = reader.segment.first_passages[inside : inside + 2]
        terms = reader.segment.terms.find(self._hits._query.terms)
        postings = (passages[starts[term] : starts[term + 1]] for term in terms[terms >= 0])
        return any(np.ptp(each.searchsorted(own.astype(each.dtype))) for each in postings)

    @property
    def page(self) -> int | None:
        """The page of the passage, if the document has pages."""
        paged = self.document.kind == "page"
        return self.text.count(PAGE_BREAK, 0, self._span.start) + 1 if paged else None

    @property
    def line(self) -> int | None:
        """The line of the text where the snippet's matches start, for a file or a split record."""
        if self.document.kind == "page" or (
            self.document.kind == "record" and self.passage == self.text
        ):
            return None
        return self.text.count("\n", 0, self._span.start + self._snippet.offset) + 1

    @property
    def explanation(self) -> list[Contribution]:
        """Each ranker's and each term's contribution to the score. They add up to it."""
        typed, explained = self._hits._typed, []
        for ranker, term, value in self._hits._explanations[self.id]:
            words = term and " ".join(
                typed.get(each, each) for each in term.replace("_", " ").split()
            )
            if abs(value) > 1e-6 * abs(self.score):  # or it is just rounding
                explained.append(Contribution(ranker, words, value))
        return explained

    def record(self, explain: bool = False) -> dict[str, Any]:
        """The hit as plain values, ready for JSON."""
        record = {name: getattr(self, name) for name in ("rank", "id", "score", "title", "snippet")}
        record |= {"marks": [mark._asdict() for mark in self.marks], "matched": self.matched}
        record |= {"page": self.page, "line": self.line, "fields": self.fields}
        if explain:
            record["explanation"] = [part._asdict() for part in self.explanation]
        return record

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hit) and (self.id, self.score) == (other.id, other.score)

    def __hash__(self) -> int:
        return hash((self.id, self.score))

    def __repr__(self) -> str:
        return f"Hit(rank={self.rank}, id={self.id!r}, score={self.score:.4f})"

    @property
    def _snapshot(self) -> Snapshot:
        return self._hits._searcher.snapshot

    @property
    def _number(self) -> int:
        return self._hits._numbers[self.rank - 1]

    @property
    def _segment(self) -> Segment:
        return self._snapshot.locate(self._number)[0].segment

    @cached_property
    def _span(self) -> slice:
        reader, inside = self._snapshot.locate(self._number)
        passage = reader.segment.first_passages[inside] + self._hits._ordinals[self.rank - 1]
        return slice(*reader.segment.spans[passage].tolist())

    @cached_property
    def _snippet(self) -> Snippet:
        model = self._snapshot.model if self._hits.ranker.needs() else None
        return make_snippet(self.passage, self._segment, self._hits._query, model)
