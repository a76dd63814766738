"""`search` and `search_many` prune; `search_each` scores every passage. They must agree exactly."""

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
    reader = index.view({"group": {"<": 5}}, shared=True) if seed % 3 == 0 else index
    queries = [words(random, size) for size in (1, 2, 5, 30)]
    queries += [
        "",
        "unknown",
        "novel",
        "novel wab",
        "xk7 42",
        "houses",
        "houses houses house",
        index.get("0").text,
    ]
    for query, fast in zip(queries, reader.search_many(queries, k, ranker, threads=2), strict=True):
        plain = reader.search_each(query, [ranker], k)[0]
        assert fast == plain
        assert [hit.passage for hit in fast[:3]] == [hit.passage for hit in plain[:3]]


@cache
def long_index():
    """Segments of several blocks, whose cuts fall in and around a document of many passages."""
    random = np.random.default_rng(0)
    some = [words(random, 1 + n % 9) for n in range(5000)]
    texts = [
        "\f".join(random.choice(some[:99], 20_000)) if n == 9000 else "" for n in range(60_000)
    ]
    records = [
        {"id": str(n), "text": text or f"{some[n % 4999]}\f{some[n // 13]}", "group": n // 1200}
        for n, text in enumerate(texts)
    ]
    index = Index.build(records[:50_000], model="none", passages=True)
    index.update(records[50_000:], map(str, range(1, 50_000, 7)))
    return index


@given(st.integers(0, 10**6), st.sampled_from([1, 10, 30, 1000]), st.sampled_from([0, 7, 49]))
def test_summing_by_blocks_changes_no_hit(seed, k, group):
    view, random = long_index().view({"group": {">=": group}}), np.random.default_rng(seed)
    queries = [words(random, size) for size in (1, 2, 5, 30)]
    for query, fast in zip(queries, view.search_many(queries, k, "bm25", threads=1), strict=True):
        plain = view.search_each(query, ["bm25"], k)[0]
        assert fast == plain
        assert fast._ordinals.tolist() == plain._ordinals.tolist()


@pytest.mark.parametrize("split", [False, True])
@given(st.integers(0, 10**6), st.sampled_from(RANKERS), st.sampled_from([1, 10, 45]))
def test_a_filter_only_cuts_the_ranking(split, seed, ranker, groups):
    index, query = living(split), words(np.random.default_rng(seed), 1 + seed % 6)
    everything = index.search_each(query, [ranker], 10_000)[0]
    expected = [hit for hit in everything if int(hit.id) % 50 < groups][:10]
    assert index.search(query, 10, ranker, where={"group": {"<": groups}}) == expected
