"""The kernel that ranks by `blend`.

No passage's meaning counts for more than the best leader's. So once k documents have their scores, a
passage whose words fall short by more than that cannot pass them, and its vector is never read. Those
k are leaders, or if too few of them are allowed, the best on words.
"""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Bools, Floats, Ids, Ints
from nearword.core.bits import STRIDE, ge_mask, set_bits
from nearword.core.jit import inlined, kernel, strict
from nearword.retrieval.collectors.packed import score_of
from nearword.retrieval.collectors.rankings import Found, unpack
from nearword.retrieval.collectors.topk import (
    POSITIVE,
    collect,
    collect_passages,
    new_collector,
    passages_in,
)
from nearword.retrieval.rescorers.candidates import Words, add_pairs, borrow
from nearword.retrieval.rescorers.similarity import (
    Scale,
    Vectors,
    cosines_of,
    mixed,
    rocchio_update,
)
from nearword.retrieval.retrievers.postings import sum_terms
from nearword.store.snapshot import PassageMap

_ROUNDING = np.float32(1e-5)  # more than the bar for words can be off by


class Queries(NamedTuple):
    """Query `q` has entries `ends[q]:ends[q + 1]` of each list."""

    ends: Ints
    terms: Ints
    weights: Floats
    sequence_ends: Ints
    sequence: Ints  # places among the query's terms, or -1
    exact_ends: Ints
    exact: Ids  # passages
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
    passage_map: PassageMap,
    k: int,
) -> Found:
    """Each query's best k of the allowed passages. Its leaders are from those in `scope`."""
    size, count = len(allowed), len(queries.vectors)
    collector, wider = (
        new_collector(depth, scope, passage_map),
        new_collector(k, allowed, passage_map),
    )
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
        candidates = listed[: collect(sums, POSITIVE, collector, leading)]
        if not len(candidates):
            continue
        passages_in(leading, passage_map, candidates)
        holds = borrow(words, terms, weights, candidates, sums)
        add_pairs(words, terms, sequence, candidates, holds, sums)
        for at, passage in enumerate(candidates):
            values[at] = sums[passage]
        vector, scale = rocchio_update(
            vectors, candidates, values, queries.vectors[query], meaning, pull
        )
        _lift(sums, exact, scale)

        best, floor = keys[query], np.float32(-np.inf)
        _score(vectors, candidates, sums, vector, scale, values)
        found = collect_passages(candidates, values, floor, allowed, passage_map, room, best)
        if found < k and collect(sums, POSITIVE, wider, best) == k:
            wordy = listed[: _reach(sums, score_of(best[-1]), allowed, listed)]
            _score(vectors, wordy, sums, vector, scale, values)
            found = collect_passages(wordy, values, floor, allowed, passage_map, room, best)
        if found == k:
            floor = score_of(best[-1]) - _ROUNDING
        rivals = listed[: _reach(sums, (floor - scale.cap) / scale.words, allowed, listed)]
        _score(vectors, rivals, sums, vector, scale, values)
        sizes[query] = collect_passages(rivals, values, floor, allowed, passage_map, room, best)
    return unpack(keys, sizes, passage_map)


@kernel
def score_all(vectors: Vectors, sums: Floats, exact: Ids, vector: Floats, scale: Scale) -> Floats:
    """Every passage's whole score, or minus infinity for one that is no hit."""
    passages, values = np.empty(len(sums), np.uint32), np.empty(len(sums), np.float32)
    for passage in range(len(passages)):
        passages[passage] = passage
    _lift(sums, exact, scale)
    _score(vectors, passages, sums, vector, scale, values)
    return values


@kernel
def _score(
    vectors: Vectors, passages: Ids, sums: Floats, vector: Floats, scale: Scale, values: Floats
) -> None:
    cosines_of(vectors, passages, vector, values)
    for at, passage in enumerate(passages):
        values[at] = mixed(sums[passage], values[at], scale)


@strict
def _lift(sums: Floats, exact: Ids, scale: Scale) -> None:
    """Raise these passages' whole scores by 1."""
    lift = np.float32(1) / scale.words
    for passage in exact:
        sums[passage] += lift


@inlined
def _reach(sums: Floats, threshold: Any, allowed: Bools, passages: Ids) -> int:
    """List the allowed passages that reach the bar. Returns how many."""
    size = 0
    for first in range(0, len(sums), STRIDE):
        for passage in set_bits(ge_mask(sums, first, threshold), first):
            passages[np.uint64(size)] = passage
            size += allowed[np.uint64(passage)]
    return size
