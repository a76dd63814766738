from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearword import Document, Index, UsageError

FILLER = "filler words here. " * 70


@pytest.fixture(scope="module")
def index():
    return Index.build(
        [
            {"id": "a", "title": "Heat shields", "text": "covid-19 apple banana", "customer": "x"},
            {"id": "b", "text": "shield heat apple cherry 19 covid", "customer": "y", "year": 2020},
            {"id": "c", "text": "The Who played; apples and cherries", "customer": "x y"},
            {"id": "d", "text": "banana cherry 北京大学 heat of shields", "year": 1999},
            Document("e", f"kiwi {FILLER} green\n\nmango {FILLER} papaya", "Long", kind="line"),
        ],
        dim=16,
    )


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("apple banana", "abcd"),
        ("+apple banana", "abc"),
        ("apple -banana", "bc"),
        ("apple AND cherry", "bc"),
        ("apple AND NOT cherry", "a"),
        ("kiwi OR apple AND banana", "ae"),
        ("(apple -banana) AND cherry", "bc"),
        ("+(kiwi banana) -(apple OR cherry)", "e"),
        ("covid-19", "a"),
        ('"heat shields"', "a"),
        ('"shields covid"', ""),
        ('"the who"', "c"),
        ("the kiwi", "e"),
        ("cherr*", "bcd"),
        ("京大", "d"),
        ("title:heat", "a"),
        ("text:(heat kiwi)", "bde"),
        ("apple -customer:x", "bc"),
        ("-customer:x", "bcde"),
        ("apple customer:x", "a"),
        ('customer:"x y"', "c"),
        ("customer:x OR year:1990..2000", "ad"),
        ("year:>2000", "b"),
        ("+kiwi +papaya", "e"),
        ("kiwi -papaya", ""),
        ('"green mango"', "e"),
        ("", ""),
    ],
)
@pytest.mark.parametrize("ranker", ["bm25", "default"])
def test_operators_match_a_documents_own_words(index, query, ids, ranker):
    assert sorted(index.search(query, ranker=ranker, syntax=True).ids) == list(ids)


def test_a_phrase_test_crosses_passages(index):
    assert "mango" not in index.search("green", ranker="bm25")[0].passage


def test_optional_words_still_rank(index):
    assert index.search("+apple banana", ranker="bm25", syntax=True).ids[0] == "a"


@pytest.mark.parametrize(
    "query",
    ["a~2", "a^3", '"a b"~4', "*ple", "a?ple", "[a TO b]", '"open', "(a", "a)", "a AND", "OR a",
     "a AND OR b", "NOT NOT a", "nofield:x", "customer:x*", "a && b", "(" * 99 + ")" * 99],
)  # fmt: skip
def test_what_is_not_supported_is_an_error(index, query):
    with pytest.raises(UsageError):
        index.search(query, syntax=True)


@settings(max_examples=600)
@given(
    st.lists(
        st.sampled_from(
            [*'()"+-*: ', " ", " ", "apple", "the", "year", "title:", "AND", "OR", "NOT", "<"]
        )
    )
)
def test_any_query_gives_hits_or_our_error(index, pieces):
    with suppress(UsageError):
        assert set(index.search("".join(pieces), ranker="bm25", syntax=True).ids) <= set("abcde")
