"""Rankers that take each row for a language model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from nearword.arrays import Array, Bools, Floats, Ids, Ints
from nearword.core.jit import kernel
from nearword.core.lanes import WIDTH, aligned_zeros, fma, load, splat, store
from nearword.core.threads import blocks
from nearword.indexer.averages import Average, Averages
from nearword.indexer.columns import model_of
from nearword.indexer.normalisers import Normalisers, Softmax
from nearword.retrieval.postings import add_postings
from nearword.retrieval.rankers.lexical import Amount, Fraction
from nearword.retrieval.rankers.vectors import Embedded, cosines, with_vectors
from nearword.retrieval.scoring import Ranker, Scorer, Scores, Search, TermRanker, Work
from nearword.store.snapshot import Snapshot

Temperature = Annotated[float, Meta(ge=1e-3, le=1e3)]

MU_PER_LENGTH = 4
_NEVER = np.float32(1e-30)  # the chance of a word that a model rules out, so that logs are finite


@dataclass(frozen=True)
class QueryLikelihood(TermRanker):
    """The log chance of the query's words, with Dirichlet smoothing."""

    name: ClassVar[str] = "ql"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = {"mu": (30, 100, 300, 1000, 2500)}

    mu: Amount | None = None  # by default, in proportion to the mean length

    def combine(self, work: Work, weights: Floats) -> Floats:
        values, terms = work.zeros(), np.flatnonzero(weights)
        for at, chances in zip(terms, self.chances(work, terms), strict=True):
            values += weights[at] * np.log(np.maximum(chances, _NEVER, out=chances), out=chances)
        return values

    def found(self, work: Work, values: Floats) -> Bools:
        return _counts(work, slice(None)) > 0

    def chances(self, work: Work, terms: Ints) -> Iterator[Floats]:
        """For each of these query terms, its chance in every row."""
        query = work.query
        mu = MU_PER_LENGTH * query.mean_length if self.mu is None else self.mu
        lengths = np.maximum(work.shard.lengths.astype(np.float32) + np.float32(mu), _NEVER)
        for at, counts in zip(terms, self.counts(work, terms), strict=True):
            counts += np.float32(mu * query.totals[at] / query.length)
            yield np.divide(counts, lengths, out=counts)

    def counts(self, work: Work, terms: Ints) -> Iterator[Floats]:
        """For each of these query terms, its count in every row."""
        return (_counts(work, slice(at, at + 1)) for at in terms)


@dataclass(frozen=True)
class SoftmaxLikelihood(QueryLikelihood):
    """`ql`, mixed with a softmax over the vocabulary given the row's vector."""

    name: ClassVar[str] = "softmax"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = QueryLikelihood.grid | {
        "mix": (0.1, 0.3, 0.5, 0.8)
    }

    temperature: Temperature = 0.2
    mix: Fraction = 0.3
    prior: bool = True
    unit: bool = True
    average: Average = "idf"

    def needs(self) -> tuple[Normalisers]:
        return (Normalisers(Softmax(self.temperature, self.prior, self.unit), self.average),)

    def found(self, work: Work, values: Floats) -> Bools:
        soft = with_vectors(work.shard, Averages(self.average), bool((_entries(work) >= 0).any()))
        return soft | super().found(work, values)

    def chances(self, work: Work, terms: Ints) -> Iterator[Floats]:
        (column,), entries = self.needs(), _entries(work)
        words, biases = column.softmax.vocabulary(model_of(work.shard))
        for entry, chances in zip(entries[terms], super().chances(work, terms), strict=True):
            if entry >= 0:
                logs = _logits(work.shard, column, words[entry])
                logs += biases[entry]
                chances *= np.float32(1 - self.mix)
                chances += np.float32(self.mix) * np.exp(np.minimum(logs, 0, out=logs), out=logs)
            yield chances


@dataclass(frozen=True)
class Translation(QueryLikelihood):
    """`ql`, where each word of a row also counts toward the words that are near it."""

    name: ClassVar[str] = "translation"

    temperature: Temperature = 0.1
    prior: bool = True
    unit: bool = True

    def needs(self) -> tuple[Softmax]:
        return (Softmax(self.temperature, self.prior, self.unit),)

    def found(self, work: Work, values: Floats) -> Bools:
        soft = with_vectors(work.shard, Averages(), bool((_entries(work) >= 0).any()))
        return soft | super().found(work, values)

    def counts(self, work: Work, terms: Ints) -> Iterator[Floats]:
        entries = _entries(work)[terms]
        translated = self._translated(work.shard, entries[entries >= 0])
        for at, entry in zip(terms, entries, strict=True):
            yield next(translated) if entry >= 0 else _counts(work, slice(at, at + 1))

    def _translated(self, shard: Snapshot, entries: Ints) -> Iterator[Floats]:
        """Every posting counts toward every word, so one pass serves as many words as lanes."""
        (softmax,), model = self.needs(), model_of(shard)
        words, biases = softmax.vocabulary(model)
        for some in (entries[block] for block in blocks(len(entries), WIDTH)):
            chances, sums = aligned_zeros(len(words), WIDTH), aligned_zeros(shard.rows, WIDTH)
            logs = words @ words[some].T * self.temperature + biases[some]
            chances[:, : len(some)] = np.exp(np.minimum(logs - softmax.of_words(shard)[:, None], 0))
            for placed in shard.segments:
                segment = placed.segment
                sources = placed.memo.get(Translation, segment.terms.find_table, model.entries)
                postings = *segment.postings, segment.impacts.counts.astype(np.float32)
                _translate(*postings, sources[: len(words)], chances, sums[placed.rows])
            yield from sums.T[: len(some)].copy()


@dataclass(frozen=True)
class Divergence(Ranker, Scorer):
    """`-KL(query || row)` between the softmax models of the two."""

    name: ClassVar[str] = "kl"

    temperature: Temperature = 0.2
    prior: bool = True
    unit: bool = True
    average: Average = "idf"

    def needs(self) -> tuple[Normalisers]:
        return (Normalisers(Softmax(self.temperature, self.prior, self.unit), self.average),)

    def bind(self, search: Search) -> Scorer:
        return self

    def score(self, work: Work) -> Scores:
        (column,), model = self.needs(), model_of(work.shard)
        words, biases = column.softmax.vocabulary(model)
        query = column.softmax.scaled(Embedded.of(model, work.query, self.average).vector(model))
        if not query.any():
            return Scores(work.zeros(), np.zeros(work.shard.rows, bool))
        logits = words @ query + biases
        chances = np.exp(logits - logits.max())
        log_z = logits.max() + np.log(chances.sum())
        expected = chances / chances.sum() @ words  # which leaves no sum over words for each row
        values = _logits(work.shard, column, expected) + (log_z - expected @ query)
        return Scores(values, with_vectors(work.shard, Averages(self.average), True))


def _counts(work: Work, terms: slice) -> Floats:
    """How often each row has these query terms."""
    counts = work.zeros()
    for placed, numbers in zip(work.shard.segments, work.numbers, strict=True):
        table = placed.memo.get(_counts, placed.segment.impacts.counts.astype, np.float32)
        add_postings(placed, numbers[terms], np.ones(len(numbers), np.float32), table, counts)
    return counts


def _entries(work: Work) -> Ints:
    """Each query term's place in the softmax vocabulary, or -1."""
    model = model_of(work.shard)
    entries = model.entries.find(work.query.terms)
    return np.where(entries < model.training.softmax_size, entries, -1)


def _logits(shard: Snapshot, column: Normalisers, word: Floats) -> Floats:
    """`word . d - log Z_d` for each row `d`."""
    averages = Averages(column.average)
    logits = cosines(shard, averages, word)
    for placed in shard.segments:
        if not column.softmax.unit:
            logits[placed.rows] *= averages.of(shard, placed).lengths
        logits[placed.rows] -= column.of(shard, placed)
    return logits


@kernel
def _translate(
    starts: Ints,
    rows: Ids,
    codes: Array,
    counts: Floats,
    terms: Ints,
    chances: Floats,
    sums: Floats,
) -> None:
    for source, term in enumerate(terms):
        if term >= 0:
            targets = load(chances, source * WIDTH)
            for at in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                place = np.int64(rows[at]) * WIDTH
                store(sums, place, fma(splat(counts[codes[at]]), targets, load(sums, place)))
