"""What holds for every ranker."""

import multiprocessing
import operator
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nearword import Document, Index, UnknownDocumentError, UsageError
from nearword.indexer import writer
from nearword.retrieval.query import like
from nearword.retrieval.query.batch import Lexicon
from nearword.retrieval.rescorers.knn_graph import KnnGraph
from nearword.store.derived import base
from nearword.store.derived.base import NotPreparedError
from nearword.store.derived.embeddings import DocumentEmbeddings
from tests.samples import TOPICS, scored, topical

RANKERS = ["tfidf", "bm25", "ql", "cosine", "softmax", "translation", "kl", "feedback", "default"]
QUERIES = [f"{a} {b}" for a in TOPICS["space"].split() for b in TOPICS["money"].split()]
every_ranker = pytest.mark.parametrize("ranker", RANKERS)


@every_ranker
def test_k_is_a_bound_and_a_shorter_list_is_a_prefix(topical_index, ranker):
    everything = topical_index.search("rocket fuel", 10**12, ranker)
    assert 10 < len(everything) <= len(topical_index)
    assert topical_index.search("rocket fuel", 10, ranker) == everything[:10]
    pairs = list(zip(everything.scores.tolist(), everything.ids, strict=True))
    assert pairs == sorted(pairs, reverse=True)


@every_ranker
def test_a_filter_cuts_the_full_ranking(topical_index, ranker):
    everything = topical_index.search("rocket report", 1000, ranker)
    expected = [hit for hit in everything if hit.fields["year"] == 2004][:3]
    assert topical_index.search("rocket report", 3, ranker, where={"year": 2004}) == expected != []


@every_ranker
def test_like_finds_the_same_topic_and_not_the_document_itself(topical_index, ranker):
    hits = topical_index.search(like="d1", k=5, ranker=ranker)
    assert {hit.fields["topic"] for hit in hits} == {"cooking"}
    assert "d1" not in topical_index.search(like="d1", k=1000, ranker=ranker).ids


def test_like_goes_by_the_top_terms_wherever_they_are():
    rare = [f"rare{number}" for number in range(5000)]
    long = Document("long", " ".join([*rare * 3, "violin melody chord"]), kind="line")
    hits = Index.build([*topical(40), long], model="none").search(like="long", k=5)
    assert {hit.fields["topic"] for hit in hits} == {"music"}
    assert len(hits._query.terms) == like.TERMS


def test_like_gives_an_encoder_the_documents_own_start():
    seen = []
    index = Index.build(
        topical(9), model="none", encoder=lambda t: seen.extend(t) or [[1]] * len(t)
    )
    assert index.search(like="d1")
    assert seen[-1] == f"{index.get('d1').title}\n{index.get('d1').text}"


def test_like_needs_a_known_id(topical_index):
    with pytest.raises(UnknownDocumentError):
        topical_index.search(like="nobody")


def test_vectors_find_documents_that_lack_the_word(topical_index):
    hits = topical_index.search("rocket", 30)
    assert {hit.fields["topic"] for hit in hits} == {"space"}
    assert [hit.matched for hit in hits] == ["rocket" in f"{h.title} {h.text}" for h in hits]
    assert not all(hit.matched for hit in hits)


def test_negative_scores_are_hits(topical_index):
    assert topical_index.search("rocket", ranker="ql").scores.max() < 0


def test_a_weight_of_zero_leaves_the_other_ranker(topical_index):
    for mix, pure in (("1*bm25 + 0*cosine", "bm25"), ("0*bm25 + 1*cosine", "cosine")):
        assert topical_index.search("oven tax", 1000, mix) == topical_index.search(
            "oven tax", 1000, pure
        )


def test_equal_scores_stay_finite_and_tie_by_id():
    hits = Index.build([{"id": id, "text": "equal words"} for id in ("10", "9", "a")]).search(
        "equal"
    )
    assert (hits.ids, len(set(hits.scores)), np.isfinite(hits.scores).all()) == (
        ["a", "9", "10"],
        1,
        True,
    )


def test_threads_get_the_serial_results(topical_index):
    jobs = [(query, 10, ranker) for query in QUERIES[:30] for ranker in RANKERS]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda job: topical_index.search(*job), jobs))
    assert together == [topical_index.search(*job) for job in jobs]


@pytest.mark.skipif(sys.platform == "win32", reason="no fork")
def test_a_forked_child_gets_the_same_results(topical_index):
    def search():
        return [scored(hits) for hits in topical_index.search_many(QUERIES, threads=2)]

    expected, context = search(), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(search() != expected))
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_memory_stays_flat_over_ten_thousand_searches(topical_index):
    def search(count):
        for number in range(count):
            ranker = "default" if number % 20 == 0 else f"bm25(k1={1 + number % 500 / 1000})"
            assert topical_index.search(QUERIES[number % 100], 3, ranker).ids
        return tracemalloc.get_traced_memory()[0]

    search(500)
    tracemalloc.start()
    try:
        assert -search(1000) + search(10_000) < 200_000
    finally:
        tracemalloc.stop()


def test_rankers_parameters_evict_none_of_the_indexs_structures(topical_index):
    snapshot = topical_index._searcher().snapshot

    def structures():
        vectors = DocumentEmbeddings().of(snapshot, snapshot.segments[0])
        return Lexicon.of(snapshot), KnnGraph.of(snapshot), vectors

    before = structures()
    for number in range(100):
        assert topical_index.search("rocket", ranker=f"bm25(k1={number / 50})")
    assert all(map(operator.is_, before, structures()))


def test_slow_normalisers_wait_for_prepare(monkeypatch):
    monkeypatch.setattr(base, "QUICK_WHEN_SEARCHING", 0)
    monkeypatch.setattr(writer, "QUICK_WHEN_INDEXING", 0)
    index = Index.build(topical(40), dim=16)
    assert index.search("rocket")
    for ranker in ("kl", "translation"):
        with pytest.raises(NotPreparedError, match=f"index --prepare '{ranker}'"):
            index.search("rocket", ranker=ranker)
        index.prepare(ranker)
        index.add([{"id": ranker, "text": "rocket"}])
        assert ranker in index.search("rocket", 1000, ranker).ids


def test_a_lexical_index_says_what_it_lacks():
    index = Index.build(topical(10), model="none")
    assert (str(index.default_ranker), index.rankers) == ("bm25", ["tfidf", "bm25", "ql"])
    with pytest.raises(UsageError, match="--rebuild --model skipgram"):
        index.search("rocket", ranker="0.5*bm25 + 0.5*cosine")


def test_a_saved_default_lasts(tmp_path):
    Index.build(topical(20), tmp_path / "i", dim=16).set_default_ranker("0.9*ql + 0.1*cosine")
    index = Index.open(tmp_path / "i")
    assert index.search("oven") == index.search("oven", ranker="0.9*ql + 0.1*cosine")
