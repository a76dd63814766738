import numpy as np
import pytest

from nearword.embeddings.vectors import UnknownWordError, WordVectors
from nearword.errors import UsageError

WORDS = ["king", "man", "woman", "covid-19", "c++", "New_York", "US", "us", "Straße"]


@pytest.fixture(scope="module")
def ours():
    words = WORDS + [f"w{number}" for number in range(200)]
    return WordVectors(words, np.random.default_rng(0).normal(size=(len(words), 8)))


@pytest.fixture(scope="module")
def theirs(gensim, ours):
    vectors = gensim.KeyedVectors(ours.dim)
    vectors.add_vectors(ours.words, ours.vectors)
    return vectors


@pytest.mark.parametrize(
    ("query", "plus", "minus"),
    [
        ("king", ["king"], []),
        ("king - man + woman", ["king", "woman"], ["man"]),
        ("King+woman -man", ["king", "woman"], ["man"]),
        ("-man woman + king", ["king", "woman"], ["man"]),
        ("king woman", ["king", "woman"], []),
        ("covid-19 − new york", ["covid-19"], ["New_York"]),
        ("c++ + us - US", ["c++", "us"], ["US"]),
        ("STRASSE", ["Straße"], []),
    ],
)
def test_sums_agree_with_gensim(ours, theirs, query, plus, minus):
    expected = theirs.most_similar(plus, minus)
    assert ours.nearest(query) == [(w, pytest.approx(s, abs=1e-5)) for w, s in expected]


def test_analogy_similarity_and_vector_queries(ours, theirs):
    assert ours.analogy("man", "king", "woman") == ours.nearest("king - man + woman")
    assert ours.similarity("man", "King") == pytest.approx(theirs.similarity("man", "king"))
    assert ours.nearest(ours["king"], 1) == [("king", pytest.approx(1))]


def test_k_is_an_upper_bound_and_ties_keep_their_order():
    vectors = WordVectors(list("abcd"), np.ones((4, 2)))
    assert [word for word, _ in vectors.nearest("b", 100)] == ["a", "c", "d"]
    assert [word for word, _ in vectors.nearest("b", 2)] == ["a", "c"]
    assert vectors.nearest("a - a") == []


def test_the_exact_spelling_wins_then_the_word_form_then_the_commonest():
    vectors = WordVectors(["US", "us", "wing"], np.eye(3), {"wings": "wing"}.get)
    assert [vectors.find(word) for word in ("us", "Us", "wings", "tail")] == [1, 0, 2, None]


def test_mistakes_are_explained(ours):
    with pytest.raises(UnknownWordError, match=r"'womann' has no vector\. Did you mean 'woman'"):
        ours.nearest("king + womann")
    with pytest.raises(UsageError, match="give a word"):
        ours.nearest(" + ")
    with pytest.raises(UsageError, match="8 numbers"):
        ours.nearest(np.ones(3))
    with pytest.raises(UsageError, match="2 rows"):
        WordVectors(["a", "b"], np.ones((3, 2)))
