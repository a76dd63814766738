"""Language-model rankers: query likelihood, and its forms that use word vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from nearword.arrays import Array, Bools, Floats, Ids, Ints
from nearword.core.jit import kernel
from nearword.core.simd import WIDTH, aligned_zeros, fma, load, splat, store
from nearword.core.threads import blocks
from nearword.retrieval.coordinator import Coordinator, ShardContext
from nearword.retrieval.ranker import Amount, Fraction, Ranker, Scorer, Scores, TermRanker
from nearword.retrieval.retrievers.dense import QueryEmbedding, cosines, with_vectors
from nearword.store.derived.base import model_of
from nearword.store.derived.embeddings import Average, DocumentEmbeddings
from nearword.store.derived.normalisers import Normalisers, Softmax
from nearword.store.snapshot import Snapshot

Temperature = Annotated[float, Meta(ge=1e-3, le=1e3)]

MU_PER_LENGTH = 4
_NEVER = np.float32(
    1e-30
)  # the probability of a word that a model rules out, so that logs are finite


@dataclass(frozen=True)
class QueryLikelihood(TermRanker):
    """Query likelihood with Dirichlet smoothing (Zhai and Lafferty)."""

    name: ClassVar[str] = "ql"
    grid: ClassVar[dict[str, tuple[Any, ...]]] = {"mu": (30, 100, 300, 1000, 2500)}

    mu: Amount | None = None  # by default, in proportion to the mean length

    def combine(self, context: ShardContext, weights: Floats) -> Floats:
        values, terms = context.zeros(), np.flatnonzero(weights)
        for at, chances in zip(terms, self.chances(context, terms), strict=True):
            values += weights[at] * np.log(np.maximum(chances, _NEVER, out=chances), out=chances)
        return values

    def found(self, context: ShardContext, values: Floats) -> Bools:
        return context.term_freqs(slice(None)) > 0

    def chances(self, context: ShardContext, terms: Ints) -> Iterator[Floats]:
        """For each of these query terms, its probability in every passage."""
        query = context.query
        mu = MU_PER_LENGTH * query.mean_length if self.mu is None else self.mu
        lengths = np.maximum(context.shard.lengths.astype(np.float32) + np.float32(mu), _NEVER)
        for at, counts in zip(terms, self.counts(context, terms), strict=True):
            counts += np.float32(mu * query.total_term_freqs[at] / query.length)
            yield np.divide(counts, lengths, out=counts)

    def counts(self, context: ShardContext, terms: Ints) -> Iterator[Floats]:
        """For each of these query terms, its count in every passage."""
        return (context.term_freqs(slice(at, at + 1)) for at in terms)


@dataclass(frozen=True)
class SoftmaxLikelihood(QueryLikelihood):
    """Query likelihood, mixed with a softmax over the vocabulary given the passage's vector."""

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

    def found(self, context: ShardContext, values: Floats) -> Bools:
        known = bool((_entries(context) >= 0).any())
        soft = with_vectors(context.shard, DocumentEmbeddings(self.average), known)
        return soft | super().found(context, values)

    def chances(self, context: ShardContext, terms: Ints) -> Iterator[Floats]:
        (normalisers,), entries = self.needs(), _entries(context)
        words, biases = normalisers.softmax.vocabulary(model_of(context.shard))
        for entry, chances in zip(entries[terms], super().chances(context, terms), strict=True):
            if entry >= 0:
                logs = _logits(context.shard, normalisers, words[entry])
                logs += biases[entry]
                chances *= np.float32(1 - self.mix)
                chances += np.float32(self.mix) * np.exp(np.minimum(logs, 0, out=logs), out=logs)
            yield chances


@dataclass(frozen=True)
class Translation(QueryLikelihood):
    """Berger and Lafferty's translation model, with probabilities from word vectors.

    It is query likelihood in which each word of a passage also counts toward the words near it.
    """

    name: ClassVar[str] = "translation"

    temperature: Temperature = 0.1
    prior: bool = True
    unit: bool = True

    def needs(self) -> tuple[Softmax]:
        return (Softmax(self.temperature, self.prior, self.unit),)

    def found(self, context: ShardContext, values: Floats) -> Bools:
        known = bool((_entries(context) >= 0).any())
        soft = with_vectors(context.shard, DocumentEmbeddings(), known)
        return soft | super().found(context, values)

    def counts(self, context: ShardContext, terms: Ints) -> Iterator[Floats]:
        entries = _entries(context)[terms]
        translated = self._translated(context.shard, entries[entries >= 0])
        for at, entry in zip(terms, entries, strict=True):
            yield next(translated) if entry >= 0 else context.term_freqs(slice(at, at + 1))

    def _translated(self, shard: Snapshot, entries: Ints) -> Iterator[Floats]:
        """Every posting counts toward every word, so one pass serves a SIMD vector of words."""
        (softmax,), model = self.needs(), model_of(shard)
        words, biases = softmax.vocabulary(model)
        for some in (entries[block] for block in blocks(len(entries), WIDTH)):
            chances, sums = aligned_zeros(len(words), WIDTH), aligned_zeros(shard.passages, WIDTH)
            logs = words @ words[some].T * self.temperature + biases[some]
            chances[:, : len(some)] = np.exp(np.minimum(logs - softmax.of_words(shard)[:, None], 0))
            for reader in shard.segments:
                segment = reader.segment
                sources = reader.memo.get(Translation, segment.terms.find_table, model.entries)
                postings = *segment.postings, segment.impacts.counts.astype(np.float32)
                _translate(*postings, sources[: len(words)], chances, sums[reader.passages])
            yield from sums.T[: len(some)].copy()


@dataclass(frozen=True)
class Divergence(Ranker, Scorer):
    """KL-divergence retrieval: `-KL(query || passage)` between the softmax models of the two."""

    name: ClassVar[str] = "kl"

    temperature: Temperature = 0.2
    prior: bool = True
    unit: bool = True
    average: Average = "idf"

    def needs(self) -> tuple[Normalisers]:
        return (Normalisers(Softmax(self.temperature, self.prior, self.unit), self.average),)

    def bind(self, coordinator: Coordinator) -> Scorer:
        return self

    def score(self, context: ShardContext) -> Scores:
        (normalisers,), model = self.needs(), model_of(context.shard)
        words, biases = normalisers.softmax.vocabulary(model)
        embedded = QueryEmbedding.of(model, context.query, self.average)
        query = normalisers.softmax.scaled(embedded.vector(model))
        if not query.any():
            return Scores(context.zeros(), np.zeros(context.shard.passages, bool))
        logits = words @ query + biases
        chances = np.exp(logits - logits.max())
        log_z = logits.max() + np.log(chances.sum())
        expected = chances / chances.sum() @ words  # so no passage needs a sum over words
        values = _logits(context.shard, normalisers, expected) + (log_z - expected @ query)
        return Scores(values, with_vectors(context.shard, DocumentEmbeddings(self.average), True))


def _entries(context: ShardContext) -> Ints:
    """Each query term's entry in the softmax vocabulary, or -1."""
    model = model_of(context.shard)
    entries = model.entries.find(context.query.terms)
    return np.where(entries < model.training.softmax_size, entries, -1)


def _logits(shard: Snapshot, normalisers: Normalisers, word: Floats) -> Floats:
    """`word . d - log Z_d` for each passage `d`."""
    averages = DocumentEmbeddings(normalisers.average)
    logits = cosines(shard, averages, word)
    for reader in shard.segments:
        if not normalisers.softmax.unit:
            logits[reader.passages] *= averages.of(shard, reader).lengths
        logits[reader.passages] -= normalisers.of(shard, reader)
    return logits


@kernel
def _translate(
    starts: Ints,
    passages: Ids,
    impact_ids: Array,
    counts: Floats,
    terms: Ints,
    chances: Floats,
    sums: Floats,
) -> None:
    for source, term in enumerate(terms):
        if term >= 0:
            targets = load(chances, source * WIDTH)
            for at in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                offset = np.int64(passages[at]) * WIDTH
                store(sums, offset, fma(splat(counts[impact_ids[at]]), targets, load(sums, offset)))
