"""The kernel that ranks by `blend`.

No row's meaning counts for more than the best leader's. So once k documents have their scores, a
row whose words fall short by more than that cannot pass them, and its vector is never read. Those
k are leaders, or if too few of them are allowed, the best on words.
"""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Bools, Floats, Ids, Ints
from nearword.core.bits import STRIDE, ones, reaching
from nearword.core.jit import inlined, kernel, strict
from nearword.retrieval.keys import score_of
from nearword.retrieval.leaders import Words, add_pairs, borrow
from nearword.retrieval.meaning import Scale, Vectors, aim, cosines_of, mixed
from nearword.retrieval.postings import sum_terms
from nearword.retrieval.rankings import Found, unpack
from nearword.retrieval.topk import POSITIVE, new_pool, offer, offer_rows, rows_in
from nearword.store.snapshot import Layout

_ROUNDING = np.float32(1e-5)  # more than the bar for words can be off by


class Queries(NamedTuple):
    """Query `q` has entries `ends[q]:ends[q + 1]` of each list."""

    ends: Ints
    terms: Ints
    weights: Floats
    sequence_ends: Ints
    sequence: Ints  # places among the query's terms, or -1
    exact_ends: Ints
    exact: Ids  # rows
    vectors: Floats


@kernel
def rank(
    words: Words,
    vectors: Vectors,
    queries: Queries,
    depth: int,
    meaning: Any,
    pull: Any,
    scope: Bools,
    allowed: Bools,
    layout: Layout,
    k: int,
) -> Found:
    """Each query's best k of the allowed rows. Its leaders are from those in `scope`."""
    size, count = len(allowed), len(queries.vectors)
    pool, wider = new_pool(depth, scope, layout), new_pool(k, allowed, layout)
    keys, sizes = np.empty((count, k), np.uint64), np.zeros(count, np.int64)
    leading, room = np.empty(depth, np.uint64), np.empty(size, np.uint64)
    sums, values = np.empty(size, np.float32), np.empty(size, np.float32)
    listed = np.empty(size, np.uint32)
    for query in range(count):
        first, last = queries.ends[query], queries.ends[query + 1]
        terms, weights = queries.terms[first:last], queries.weights[first:last]
        sequence = queries.sequence[queries.sequence_ends[query] : queries.sequence_ends[query + 1]]
        exact = queries.exact[queries.exact_ends[query] : queries.exact_ends[query + 1]]

        sum_terms(words.inverted, words.tables, terms, weights, sums)
        leaders = listed[: offer(sums, POSITIVE, pool, leading)]
        if not len(leaders):
            continue
        rows_in(leading, layout, leaders)
        holds = borrow(words, terms, weights, leaders, sums)
        add_pairs(words, terms, sequence, leaders, holds, sums)
        for at, row in enumerate(leaders):
            values[at] = sums[row]
        vector, scale = aim(vectors, leaders, values, queries.vectors[query], meaning, pull)
        _lift(sums, exact, scale)

        best, floor = keys[query], np.float32(-np.inf)
        _score(vectors, leaders, sums, vector, scale, values)
        found = offer_rows(leaders, values, floor, allowed, layout, room, best)
        if found < k and offer(sums, POSITIVE, wider, best) == k:
            wordy = listed[: _reach(sums, score_of(best[-1]), allowed, listed)]
            _score(vectors, wordy, sums, vector, scale, values)
            found = offer_rows(wordy, values, floor, allowed, layout, room, best)
        if found == k:
            floor = score_of(best[-1]) - _ROUNDING
        rivals = listed[: _reach(sums, (floor - scale.cap) / scale.words, allowed, listed)]
        _score(vectors, rivals, sums, vector, scale, values)
        sizes[query] = offer_rows(rivals, values, floor, allowed, layout, room, best)
    return unpack(keys, sizes, layout)


@kernel
def score_all(vectors: Vectors, sums: Floats, exact: Ids, vector: Floats, scale: Scale) -> Floats:
    """Every row's whole score, or minus infinity for one that is no hit."""
    rows, values = np.empty(len(sums), np.uint32), np.empty(len(sums), np.float32)
    for row in range(len(rows)):
        rows[row] = row
    _lift(sums, exact, scale)
    _score(vectors, rows, sums, vector, scale, values)
    return values


@kernel
def _score(
    vectors: Vectors, rows: Ids, sums: Floats, vector: Floats, scale: Scale, values: Floats
) -> None:
    cosines_of(vectors, rows, vector, values)
    for at, row in enumerate(rows):
        values[at] = mixed(sums[row], values[at], scale)


@strict
def _lift(sums: Floats, exact: Ids, scale: Scale) -> None:
    """Raise these rows' whole scores by 1."""
    lift = np.float32(1) / scale.words
    for row in exact:
        sums[row] += lift


@inlined
def _reach(sums: Floats, bar: Any, allowed: Bools, rows: Ids) -> int:
    """List the allowed rows that reach the bar. Returns how many."""
    size = 0
    for first in range(0, len(sums), STRIDE):
        for row in ones(reaching(sums, first, bar), first):
            rows[np.uint64(size)] = row
            size += allowed[np.uint64(row)]
    return size
