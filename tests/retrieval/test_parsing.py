from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearword import UsageError
from nearword.retrieval.parsing import parse_ranker

PIECES = "bm25 cosine raw feedback default ql ( ) + - * , = k1 mu 0.5 2 1e999 true 'x' ** .".split()


@pytest.mark.parametrize(
    "text",
    [
        "bm25",
        "bm25(k1=0.9, b=1)",
        "0.6*bm25 + 0.4*cosine(average=mean)",
        "raw(0.7*tfidf + 0.3*cosine)",
        "softmax(temperature=1, mix=1, prior=false)",
        "(bm25 + ql) + 2*(0.1*kl + 0*tfidf)",
        "0.5*feedback(0.7*bm25 + 0.3*default, hits=5) + 0.5*raw(smooth + 0.2*pairs)",
    ],
)
def test_the_text_form_prints_as_it_was_written(text):
    assert str(parse_ranker(text)) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bm52", "Did you mean bm25"),
        ("bm25(k=1)", "it has k1, b"),
        ("bm25(b=2)", "b=2"),
        ("cosine(average=median)", "median"),
        ("-0.5*bm25 + cosine", "negative"),
        ("bm25 - cosine", "negative"),
        ("0*bm25", "above 0"),
        ("__import__('os').getcwd()", "cannot read"),
        ("", "cannot read"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        parse_ranker(text)


@settings(max_examples=1000)
@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=12).map("".join)))
@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_any_text_gives_our_error_or_a_ranker_that_parses_back(text):
    ranker = None
    with suppress(UsageError):
        ranker = parse_ranker(text)
    assert ranker is None or parse_ranker(str(ranker)) == ranker
