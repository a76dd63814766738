"""Quality on public collections, measured by pytrec_eval. `benchmarks/quality.py` has the rest."""

import numpy as np
import pytest

from benchmarks.common import records
from benchmarks.quality import measure
from nearword import Index


def ndcg(index, name, ranker="default"):
    return measure(index, name, ranker)[0]


@pytest.fixture(scope="module")
def scifact(data):
    return ndcg(Index.build(data / "collections/scifact"), "scifact")


@pytest.mark.parametrize("name", ["cranfield", "med"])
def test_the_default_beats_bm25(data, name):
    index = Index.build(data / "collections" / name)
    assert ndcg(index, name) > ndcg(index, name, "bm25") + 0.04


def test_adding_a_fifth_later_ranks_as_a_full_build(data, scifact):
    documents = np.random.default_rng(0).permutation(
        records(data / "collections/scifact/corpus.jsonl")
    )
    index = Index.build(documents[: 4 * len(documents) // 5])
    index.add(documents[4 * len(documents) // 5 :])
    assert ndcg(index, "scifact") == pytest.approx(scifact, abs=0.01)


def test_shards_rank_as_one_machine(data, scifact):
    index = Index.build(data / "collections/scifact", shards=2)
    assert ndcg(index, "scifact") == pytest.approx(scifact, abs=0.005)


@pytest.mark.parametrize(
    ("name", "bm25"),
    [("xquad-de", 0.939), ("xquad-ru", 0.954), ("xquad-ar", 0.934), ("xquad-zh", 0.964)],
)
def test_other_languages_need_no_option(data, name, bm25):
    assert ndcg(Index.build(data / "collections" / name), name) > bm25 - 0.01
