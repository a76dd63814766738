"""`search` and `search_many` prune; `search_each` scores every row. They must agree exactly."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword import Index

WORDS = [f"w{letter}{other}" for letter in "abcdefghijklmnopqrst" for other in "bcdfghjklm"]
WORDS += ["the", "und", "houses", "house", "häuser", "xk7", "42"]
RANKERS = ["bm25", "bm25(k3=2, title=2, burst=0.5)", "blend", "blend(depth=3, meaning=0.6)"]
RANKERS += ["blend(meaning=0, k1=0)"]


def words(random, size):
    """Neighbouring words go together, and the first ones are common."""
    near = random.integers(len(WORDS)) + random.integers(8, size=size)
    chosen = np.where(random.random(size) < 0.6, near, random.zipf(1.3, size)) % len(WORDS)
    return " ".join(WORDS[at] for at in chosen)


@cache
def living(split):
    """Three segments, with deletions, copies, and documents that have no word or no vector."""
    random = np.random.default_rng(0)
    texts = [
        "\f".join(words(random, 3 + n % 20) for _ in range(1 + n % 3 * split)) for n in range(3000)
    ]
    texts += [texts[0]] * 100 + ["the", "novel", "novel wab"]
    records = [{"id": str(n), "text": text, "group": n % 50} for n, text in enumerate(texts)]
    options = {"passages": True, "language": "en,de", "phrases": True} if split else {}
    index = Index.build(records[:2700], dim=24, epochs=2, **options)
    index.update(records[2700:-3], map(str, range(1, 2700, 7)))
    index.add(records[-3:])
    return index


@pytest.mark.parametrize("split", [False, True])
@given(st.integers(0, 10**6), st.sampled_from(RANKERS), st.sampled_from([1, 10, 100, 10_000]))
def test_pruning_changes_no_hit(split, seed, ranker, k):
    index, random = living(split), np.random.default_rng(seed)
    reader = index.view({"group": {"<": 5}}) if seed % 3 == 0 else index
    queries = [words(random, size) for size in (1, 2, 5, 30)]
    queries += ["", "unknown", "novel", "novel wab", "xk7 42", index.get("0").text]
    for query, fast in zip(queries, reader.search_many(queries, k, ranker, threads=2), strict=True):
        plain = reader.search_each(query, [ranker], k)[0]
        assert fast == plain
        assert [hit.passage for hit in fast[:3]] == [hit.passage for hit in plain[:3]]


@pytest.mark.parametrize("split", [False, True])
@given(st.integers(0, 10**6), st.sampled_from(RANKERS), st.sampled_from([1, 10, 45]))
def test_a_filter_only_cuts_the_ranking(split, seed, ranker, groups):
    index, query = living(split), words(np.random.default_rng(seed), 1 + seed % 6)
    everything = index.search_each(query, [ranker], 10_000)[0]
    expected = [hit for hit in everything if int(hit.id) % 50 < groups][:10]
    assert index.search(query, 10, ranker, where={"group": {"<": groups}}) == expected
