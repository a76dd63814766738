"""The kernel that ranks by `blend`, with dynamic pruning in the manner of MaxScore.

The cosine's part of a score has an upper bound. So once k documents have their scores, a passage
whose lexical score falls short by more than that cannot pass them, and its vector is never read.
Those k are first-stage candidates or, if too few of them are allowed, the best by lexical score.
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
from nearword.retrieval.rescorers.candidates import LexicalIndex, add_bigrams, expand
from nearword.retrieval.rescorers.cosines import (
    PassageVectors,
    Scale,
    cosines_of,
    mixed,
    rocchio_update,
)
from nearword.retrieval.retrievers.postings import sum_terms
from nearword.store.snapshot import PassageMap

_ROUNDING = np.float32(1e-5)  # more than the lexical threshold can be off by


class Queries(NamedTuple):
    """A `Batch` as the kernel takes it. Query `q` has `ends[q]:ends[q + 1]` of each list."""

    ends: Ints
    terms: Ints
    weights: Floats
    position_ends: Ints
    positions: Ints
    exact_ends: Ints
    exact: Ids  # passages
    vectors: Floats


@kernel
def rank(
    index: LexicalIndex,
    vectors: PassageVectors,
    queries: Queries,
    depth: int,
    meaning: Any,
    pull: Any,
    scope: Bools,
    allowed: Bools,
    passage_map: PassageMap,
    k: int,
) -> Found:
    """Each query's best k of the allowed passages. Its candidates are from those in `scope`."""
    size, count = len(allowed), len(queries.vectors)
    first_stage = new_collector(depth, scope, passage_map)
    fallback = new_collector(k, allowed, passage_map)
    keys, sizes = np.empty((count, k), np.uint64), np.zeros(count, np.int64)
    candidate_keys, scratch = np.empty(depth, np.uint64), np.empty(size, np.uint64)
    sums, values = np.empty(size, np.float32), np.empty(size, np.float32)
    listed = np.empty(size, np.uint32)
    for query in range(count):
        first, last = queries.ends[query], queries.ends[query + 1]
        terms, weights = queries.terms[first:last], queries.weights[first:last]
        start, end = queries.position_ends[query], queries.position_ends[query + 1]
        exact = queries.exact[queries.exact_ends[query] : queries.exact_ends[query + 1]]

        sum_terms(index.inverted, index.tables, terms, weights, sums)
        candidates = listed[: collect(sums, POSITIVE, first_stage, candidate_keys)]
        if not len(candidates):
            continue
        passages_in(candidate_keys, passage_map, candidates)
        holds = expand(index, terms, weights, candidates, sums)
        add_bigrams(index, terms, queries.positions[start:end], candidates, holds, sums)
        for at, passage in enumerate(candidates):
            values[at] = sums[passage]
        vector = queries.vectors[query]
        vector, scale = rocchio_update(vectors, candidates, values, vector, meaning, pull)
        _boost_exact(sums, exact, scale)

        best, least = keys[query], np.float32(-np.inf)
        _score(vectors, candidates, sums, vector, scale, values)
        found = collect_passages(candidates, values, least, allowed, passage_map, scratch, best)
        if found < k and collect(sums, POSITIVE, fallback, best) == k:
            seeds = listed[: _at_least(sums, score_of(best[-1]), allowed, listed)]
            _score(vectors, seeds, sums, vector, scale, values)
            found = collect_passages(seeds, values, least, allowed, passage_map, scratch, best)
        if found == k:
            least = score_of(best[-1]) - _ROUNDING
        least_sum = (least - scale.cap) / scale.lexical
        survivors = listed[: _at_least(sums, least_sum, allowed, listed)]
        _score(vectors, survivors, sums, vector, scale, values)
        sizes[query] = collect_passages(
            survivors, values, least, allowed, passage_map, scratch, best
        )
    return unpack(keys, sizes, passage_map)


@kernel
def score_all(
    vectors: PassageVectors, sums: Floats, exact: Ids, vector: Floats, scale: Scale
) -> Floats:
    """Every passage's whole score, or minus infinity for one that is no hit."""
    passages, values = np.empty(len(sums), np.uint32), np.empty(len(sums), np.float32)
    for passage in range(len(passages)):
        passages[passage] = passage
    _boost_exact(sums, exact, scale)
    _score(vectors, passages, sums, vector, scale, values)
    return values


@kernel
def _score(
    vectors: PassageVectors,
    passages: Ids,
    sums: Floats,
    vector: Floats,
    scale: Scale,
    values: Floats,
) -> None:
    cosines_of(vectors, passages, vector, values)
    for at, passage in enumerate(passages):
        values[at] = mixed(sums[passage], values[at], scale)


@strict
def _boost_exact(sums: Floats, exact: Ids, scale: Scale) -> None:
    """Raise these passages' whole scores by 1."""
    boost = np.float32(1) / scale.lexical
    for passage in exact:
        sums[passage] += boost


@inlined
def _at_least(sums: Floats, threshold: Any, allowed: Bools, passages: Ids) -> int:
    """List the allowed passages that reach the threshold. Returns how many."""
    size = 0
    for first in range(0, len(sums), STRIDE):
        for passage in set_bits(ge_mask(sums, first, threshold), first):
            passages[np.uint64(size)] = passage
            size += allowed[np.uint64(passage)]
    return size
