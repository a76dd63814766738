"""Text and queries as people really have them."""

import math
import unicodedata

import pytest

from nearword import Document, Index, InputError, UsageError, limits
from tests.samples import scored, topical

TEXTS = {
    "hindi": "हिन्दी भाषा भारत में बोली जाती है",
    "chinese": "北京大学的图书馆有一只猫",
    "thai": "ฉันเรียนภาษาไทยทุกวัน",
    "vitamin c": "vitamin C tablets",
    "vitamin d": "vitamin D tablets",
    "cafe": unicodedata.normalize("NFD", "Café au lait"),
    "street": "Hauptstrasse und STRASSE",
    "ligature": "a ﬁle cabinet",
    "007": "the lift/drag ratio at mach 3",
    "empty": "",
}


@pytest.fixture(scope="module")
def index():
    return Index.build([*topical(40), *({"id": id, "text": text} for id, text in TEXTS.items())])


@pytest.mark.parametrize(
    ("query", "id"),
    [
        ("हिन्दी भाषा", "hindi"),
        ("北京大学的图书馆", "chinese"),
        ("猫", "chinese"),
        ("ภาษาไทย", "thai"),
        ("vitamin C", "vitamin c"),
        ("Café", "cafe"),
        ("Straße", "street"),
        ("file", "ligature"),
        ("what's the lift/drag ratio (mach 3:1)?", "007"),
        ('"lift AND', "007"),
        ("https://example.org/drag?ratio=1", "007"),
    ],
)
def test_it_is_found_and_marked(index, query, id):
    hit = index.search(query)[0]
    assert hit.id == id
    assert hit.matched
    assert any(not mark.related for mark in hit.marks)


@pytest.mark.parametrize("query", ["", " ", '"', "AND", "xyzzy plugh", "the who", "\ud800\0"])
def test_nothing_to_search_for_gives_no_hits_under_any_ranker(index, query):
    assert [len(index.search(query, ranker=each)) for each in [*index.rankers, "default"]] == [
        0
    ] * 11


def test_hits_say_why_there_are_none(index):
    assert index.search("xyzzy rocket the").unknown_words == ["xyzzy"]
    assert index.search("the who").only_stop_words
    assert not index.search("xyzzy").only_stop_words


def test_an_empty_document_keeps_its_id(index):
    assert index.get("empty").text == ""
    assert "empty" not in index.search("rocket", 1000).ids


@pytest.mark.parametrize("texts", [[], [""], ["the"], ["cat"], ["cat", "dog cat", "fish"]])
def test_tiny_collections_rank(texts):
    index = Index.build(texts)
    assert len(index) == len(texts)
    for ranker in [*index.rankers, "default"]:
        hits = index.search("cat", ranker=ranker)
        assert all(map(math.isfinite, hits.scores))
        assert "cat" in texts or not hits
    assert index.search("cat").ids[:1] == (["0"] if "cat" in texts else [])


@pytest.mark.parametrize("kind", ["record", "line"])
def test_the_last_word_of_five_megabytes_is_found(kind):
    text = "Plain words fill this very long line of text.\n" * 110_000 + "Zanzibar"
    index = Index.build([Document("long", text, kind=kind), "other text"], model="none")
    (hit,) = index.search("zanzibar")
    assert hit.snippet.endswith("text. Zanzibar")
    assert hit.line == (110_001 if kind == "line" else None)


def test_a_long_file_ranks_by_its_best_passage_and_says_where():
    pages = ["Filler sentence here. " * 200, "", "Nothing yet. " * 20 + "The quokka budget rose."]
    index = Index.build([Document("report", "\f".join(pages), kind="page"), "a budget note"])
    hits = index.search("quokka budget")
    assert hits.ids == ["report", "1"]
    assert (hits[0].page, hits[0].line, hits[0].passage) == (3, None, pages[2])


def test_ids_are_strings_and_each_is_given_once():
    index = Index.build([{"id": 7, "text": "a b"}, {"id": "007", "text": "b"}], model="none")
    assert sorted(index.search("b").ids) == ["007", "7"]
    with pytest.raises(InputError, match=r"'7' is given twice: at record 0 and at record 2"):
        Index.build([{"id": 7, "text": "x"}, "y", {"id": "7", "text": "z"}])


def test_a_unique_code_ranks_its_document_first():
    records = topical(300)
    codes = [f"{'XK' if n % 2 else 'AB'}-{4400 + n % 30}-{n // 30}" for n in range(len(records))]
    index = Index.build(
        r | {"text": f"{r['text']} part {code}"} for r, code in zip(records, codes, strict=True)
    )
    assert [hits.ids[0] for hits in index.search_many(codes, 1)] == [r["id"] for r in records]


def test_the_only_document_with_a_word_ranks_first_whatever_its_vector():
    log = Document("log", "Calm all day.\n\n" * 2000 + "Saw an albatross.", kind="line")
    assert Index.build([*topical(), log]).search("albatross").ids[0] == "log"


GERMAN = "Die Häuser der Stadt sind alt, und die Kinder spielen in den Gärten."
ENGLISH = "The houses of the war were burning, and the children were running."


def test_the_language_is_guessed():
    index = Index.build([GERMAN, "Ein Hund und eine Katze"], model="none")
    assert (index.languages, index.search("Haus").ids) == (("de",), ["0"])


def test_each_document_is_stemmed_in_its_own_language():
    index = Index.build([GERMAN, ENGLISH], language="de,English", model="none")
    queries = ["Garten", "Kind", "run", "house", "war"]
    assert [hits.ids for hits in index.search_many(queries)] == [["0"], ["0"], ["1"], ["1"], ["1"]]


@pytest.fixture(scope="module")
def bilingual():
    """German and English stem each of "gelbe", "Kinder" and "Gärten" differently."""
    texts = {
        "adjacent": "Die gelbe Kinder und Gärten sind alt.",
        "apart": "Die Kinder und Gärten sind alt und gelbe.",
        "english": "They were the gelbe Kinder of that old town.",
    }
    records = [*topical(40), *({"id": id, "text": text} for id, text in texts.items())]
    return Index.build(records, language="de,en", dim=16)


def test_a_bigram_is_one_term_whatever_the_language_of_its_stems(bilingual):
    hits = bilingual.search("gelbe Kinder", ranker="pairs(b=0)")
    idf = math.log(1 + (len(bilingual) - 2 + 0.5) / (2 + 0.5))
    assert scored(hits) == pytest.approx({"adjacent": idf / 2.2, "english": idf / 2.2})
    assert [term for _, term, _ in hits[0].explanation] == ["gelbe kinder"]
    with_pairs, without = (
        scored(bilingual.search("gelbe Kinder", 50, f"blend(meaning=0, pairs={weight})"))
        for weight in (1, 0)
    )
    assert with_pairs["apart"] / with_pairs["adjacent"] < without["apart"] / without["adjacent"]


def test_one_word_with_several_stems_is_an_exact_query(bilingual):
    assert scored(bilingual.search("Kinder", ranker="exact")) == dict.fromkeys(
        ["adjacent", "apart", "english"], 1
    )
    assert bilingual.search("Kinder", ranker="blend(meaning=0)")[0].score == pytest.approx(2)
    assert not bilingual.search("gelbe Kinder", ranker="exact")


def test_no_bigram_spans_the_title_and_the_text():
    index = Index.build([{"title": "big heat", "text": "shield wall"}], model="none")
    queries = "big heat", "heat shield", "shield wall"
    assert [len(hits) for hits in index.search_many(queries, ranker="pairs")] == [1, 0, 1]


def test_no_stem_matches_words_as_written():
    index = Index.build(["running", "run"], stem=False, model="none")
    assert index.search("run").ids == ["1"]


def test_a_query_past_the_limit_is_refused(index):
    with pytest.raises(UsageError, match="limit"):
        index.search("a" * (limits.QUERY_CHARACTERS + 1))


def test_did_you_mean(index):
    assert index.suggest("The sattelite's Rcoket") == "The satellite's rocket"
    assert index.suggest("rocket") is None
    assert index.suggest("xyzzyplugh") is None


def test_snippets_mark_matches_and_related_words(topical_index):
    hit = topical_index.search("rockets")[0]
    marked = {(hit.snippet[start:end], related) for start, end, related in hit.marks}
    assert ("rocket", False) in marked
    related = {word for word, is_related in marked if is_related}
    assert related
    assert related <= {word for word, _ in topical_index.related("rocket", 9)}
    assert hit.highlighted(lambda piece, _: piece) == hit.snippet
