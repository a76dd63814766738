import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword.text.analysis.analyzer import Analyzer
from nearword.text.analysis.tokeniser import tokenise
from nearword.text.analysis.words import PreTokens, fold, split_words, stream_safe

TRICKY = st.text(st.sampled_from("aZ9 _-'=<\u0338\u0301éßﬁİ北京ภา\u00ad\u200b—½\0\n😀"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lift/drag (mach 3:1)?", ["lift", "drag", "mach", "3", "1"]),
        ("vitamin C", ["vitamin", "c"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("北京大", ["北", "北京", "京", "京大", "大"]),
        ("iPhone手机", ["iphone", "手", "手机", "机"]),
        ("STRASSE Straße", ["strasse", "strasse"]),
        ("ﬁle hy\u00adphen", ["file", "hyphen"]),
        (unicodedata.normalize("NFD", "Café"), ["café"]),
        ("İstanbul", ["istanbul"]),
    ],
)
def test_words(text, words):
    assert split_words(text) == words


@given(st.lists(st.one_of(TRICKY, st.text())))
def test_the_byte_scan_gives_the_words_of_the_plain_rule(texts):
    stream = tokenise(texts)
    rows = zip(stream.starts[:-1], stream.starts[1:], strict=True)
    found = [[stream.vocabulary[token] for token in stream.tokens[a:b]] for a, b in rows]
    assert found == [split_words(text) for text in texts]


def test_the_byte_scan_cuts_at_punctuation_where_the_plain_rule_does():
    texts = [f"a{chr(code)}b é{chr(code)}\u0301c{chr(code)}" for code in range(0x2000, 0x2070)]
    stream = tokenise(texts)
    assert [stream.vocabulary[token] for token in stream.tokens] == split_words(" ".join(texts))


@given(st.one_of(TRICKY, st.text()))
def test_a_querys_terms_are_those_of_its_words(text):
    analyzer = Analyzer.create(["en"])
    assert analyzer.query_terms(text) == list(filter(None, analyzer.terms(split_words(text), 0)))


def test_a_vocabulary_may_outgrow_its_first_table():
    words = [f"w{'x' * (n % 23)}{n}" for n in range(70_000)]
    stream = tokenise([" ".join(words), " ".join(words)])
    assert stream.vocabulary == words
    assert stream.tokens.tolist() == 2 * list(range(len(words)))


@given(st.one_of(TRICKY, st.text()))
def test_located_words_are_the_same_words(text):
    pre_tokens, words = PreTokens(text), split_words(text)
    assert set(pre_tokens.words) == set(words)
    for wanted in (set(words), {*words[::3], "absent"}):
        assert [word for word, _, _ in pre_tokens.locate(wanted)] == [
            w for w in words if w in wanted
        ]


def test_words_are_located_in_the_text_as_written():
    text = "Die Straße—ein “Café” 北京"
    located = PreTokens(text).locate({"strasse", "café", "京", "北京"})
    found = {word: text[start:end] for word, start, end in located}
    assert (found["café"], found["京"], found["北京"]) == ("Café", "京", "北京")
    assert "Straße" in found["strasse"]


def test_frequent_keeps_the_commonest_in_order():
    stream = tokenise(["b a a", "c a b"]).frequent(min_count=2)
    assert stream.vocabulary == ["a", "b"]
    assert (stream.tokens.tolist(), stream.starts.tolist()) == ([1, 0, 0, 0, 1], [0, 3, 5])


SHIFTING = st.text(
    st.sampled_from("aＮ，㍿ﬁßİi\u0307\u0301\u0323\u00adｶﾞㄱㅏ\u1100\u1161\u11a8가哈ำΣ—")
)


@given(SHIFTING)
def test_a_words_place_holds_it_and_little_else(text):
    words = split_words(text)
    located = list(PreTokens(text).locate(set(words)))
    assert [word for word, _, _ in located] == words
    for word, start, end in located:
        assert word in fold(text[start:end])
        assert "，" not in text[start:end]


def test_normalised_words_are_located_exactly():
    text = "哈哈哈，日本ＮＨＫ电视ｶﾞ—ﬁle—nhk"
    located = PreTokens(text).locate({"nhk", "ガ", "file", "哈哈"})
    assert [(start, text[start:end]) for _, start, end in located] == [
        *((0, "哈哈"), (1, "哈哈"), (6, "ＮＨＫ"), (11, "ｶﾞ"), (14, "ﬁle"), (18, "nhk"))
    ]


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0301\u00ad\u0323", "\u0301\uff9e"])
def test_a_word_keeps_thirty_marks_in_a_row(marks):
    kept = (marks * 15).replace("\u00ad", "")
    expected = [unicodedata.normalize("NFKC", f"x{kept}y"), "z"]
    for count in 15, 30_000:
        assert split_words(f"x{marks * count}y z") == expected
        assert tokenise([f"x{marks * count}y z"]).vocabulary == expected


def test_all_that_normalising_reorders_is_bounded():
    for code in range(0x20000):
        if unicodedata.combining(unicodedata.normalize("NFKD", chr(code))[0]):
            assert len(stream_safe(chr(code) * 40)) == 30
