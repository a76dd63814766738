"""The kernel that ranks by `blend`.

No row's meaning counts for more than that of the best leader. So once k leaders have their scores,
a row whose words fall short by more than that cannot pass them, and its vector is never read.
"""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints
from nearword.core.bits import STRIDE, lowest_bit, reaching
from nearword.core.dense import dot
from nearword.core.jit import inlined, kernel
from nearword.core.lanes import CACHE_LINE, glance
from nearword.core.shelves import Shelf, take
from nearword.retrieval.adjacency import Streams
from nearword.retrieval.leaders import add_pairs, borrow
from nearword.retrieval.links import Links
from nearword.retrieval.postings import Inverted, segment_of, sum_terms
from nearword.retrieval.topk import (
    POSITIVE,
    Places,
    offer,
    offer_rows,
    pool_size,
    rows_in,
    score_of,
)

_LEAST_COSINE = np.float32(0.1)  # a leader that is no nearer than this sets no scale
_ROUNDING = np.float32(1e-5)  # more than a score can be off by
_AHEAD = 8  # rows, whose vectors are fetched before they are needed


class Rows(NamedTuple):
    """All that the kernel reads of a shard."""

    inverted: Inverted
    tables: Shelf  # BM25's part for each code
    links: Links
    ratios: Shelf  # each code's count, over the count that earns half of a term's weight
    strength: Any  # of the neighbours' words
    streams: Streams
    halves: Floats  # that count, in each row
    pair_weight: Any
    codes: Shelf  # of the rows' directions
    scales: Shelf


class Queries(NamedTuple):
    """Query `q` has entries `ends[q]:ends[q + 1]` of each list."""

    ends: Ints
    terms: Ints
    weights: Floats
    pair_ends: Ints
    pairs: Ints  # places in `terms`
    exact_ends: Ints
    exact: Ids  # rows
    vectors: Array  # rounded
    steps: Floats


class Scale(NamedTuple):
    """A score is `words * this.words + min(cosine * this.cosine, this.cap)`."""

    words: Any
    cosine: Any
    cap: Any


@kernel
def scale_of(best_words: Any, best_cosine: Any, meaning: Any) -> Scale:
    """The scale at which the best leader on each side gets that side's whole weight."""
    words = (np.float32(1) - meaning) / best_words
    return Scale(words, meaning / max(best_cosine, _LEAST_COSINE), meaning)


@kernel
def mix_all(words: Floats, cosines: Floats, exact: Ids, scale: Scale) -> None:
    """Turn each row's score for words into its whole score."""
    scale = Scale(np.float32(scale.words), np.float32(scale.cosine), np.float32(scale.cap))
    _lift(words, exact, scale)
    for row in range(len(words)):
        words[row] = _mixed(words[row], cosines[row], scale)


@kernel
def rank(
    rows: Rows,
    queries: Queries,
    meaning: Any,
    depth: int,
    scope: Bools,
    allowed: Bools,
    podium: Places,
) -> None:
    """Fill each query's podium from the allowed rows. Its leaders are from those in `scope`."""
    size = len(allowed)
    sums, values = np.empty(size, np.float32), np.empty(size, np.float32)
    listed, pool = np.empty(size, np.uint32), np.empty(max(size, pool_size(depth)), np.uint64)
    leading = np.empty(depth, np.uint64)
    for query in range(len(queries.steps)):
        first, last = queries.ends[query], queries.ends[query + 1]
        terms, weights = queries.terms[first:last], queries.weights[first:last]
        sum_terms(rows.inverted, rows.tables, terms, weights, sums)
        found = offer(sums, POSITIVE, scope, podium, pool[: pool_size(depth)], leading)
        if not found:
            continue
        leaders = listed[:found]
        rows_in(leading, podium, leaders)
        lending = rows.links, rows.inverted, rows.ratios
        holds = borrow(*lending, terms, weights, rows.strength, leaders, sums)
        pairs = queries.pairs[queries.pair_ends[query] : queries.pair_ends[query + 1]] - first
        add_pairs(rows.streams, rows.halves, terms, pairs, rows.pair_weight, leaders, holds, sums)

        vector, step = queries.vectors[query], queries.steps[query]
        _cosines(rows, leaders, vector, step, values)
        best_words = best_cosine = np.float32(0)
        for at, row in enumerate(leaders):
            best_words, best_cosine = max(best_words, sums[row]), max(best_cosine, values[at])
        scale = scale_of(best_words, best_cosine, meaning)
        _lift(sums, queries.exact[queries.exact_ends[query] : queries.exact_ends[query + 1]], scale)
        _mix(sums, leaders, values, scale)
        best = podium.keys[query]
        full = offer_rows(leaders, values, -np.inf, allowed, podium, pool, best) == len(best)
        floor = score_of(best[-1]) if full else np.float32(-np.inf)

        bar = np.float32((floor - scale.cap - _ROUNDING) / scale.words)
        rivals = listed[: _reaching(sums, bar, allowed, listed)]
        _cosines(rows, rivals, vector, step, values)
        _mix(sums, rivals, values, scale)
        offer_rows(rivals, values, floor, allowed, podium, pool, best)


@inlined
def _lift(words: Floats, exact: Ids, scale: Scale) -> None:
    """Raise these rows' whole scores by 1."""
    lift = np.float32(1) / scale.words
    for row in exact:
        words[row] += lift


@inlined
def _mixed(words: Any, cosine: Any, scale: Scale) -> Any:
    return words * scale.words + min(cosine * scale.cosine, scale.cap)


@inlined
def _mix(words: Floats, listed: Ids, values: Floats, scale: Scale) -> None:
    """Turn the listed rows' cosines into scores. With no word and no cosine, a row is no hit."""
    for at, row in enumerate(listed):
        if values[at] > -np.inf:
            values[at] = _mixed(words[row], values[at], scale)
        elif words[row] > 0:
            values[at] = _mixed(words[row], np.float32(0), scale)


@inlined
def _reaching(sums: Floats, bar: Any, allowed: Bools, listed: Ids) -> int:
    size = 0
    for first in range(0, len(sums), STRIDE):
        bits = reaching(sums, first, bar)
        while bits:
            row = np.uint64(first + lowest_bit(bits))
            bits &= bits - 1
            listed[np.uint64(size)] = row
            size += allowed[row]
    return size


@inlined
def _cosines(rows: Rows, listed: Ids, vector: Array, step: Any, values: Floats) -> None:
    """Each listed row's cosine; or minus infinity, if it or the query has no vector."""
    firsts, width = rows.inverted.firsts, len(vector)
    for at, row in enumerate(listed):
        segment = segment_of(firsts, row)
        codes, scales = take(rows.codes, segment), take(rows.scales, segment)
        soon = listed[min(at + _AHEAD, len(listed) - 1)] - firsts[segment]
        glance(scales, soon)
        for axis in range(0, width, CACHE_LINE):
            glance(codes, soon * width + axis)
        inside = row - firsts[segment]
        cosine = dot(codes, inside, scales[inside], vector, step)
        values[at] = cosine if scales[inside] * step > 0 else -np.inf
