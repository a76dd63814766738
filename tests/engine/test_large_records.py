"""Snippets of long records, and segments of records with large fields."""

import random

import pytest

from nearword import Index, limits
from nearword.indexer import builder
from nearword.indexer.options import IndexOptions
from nearword.retrieval.results import snippets
from nearword.text.documents import Document


def only_hit(text, query, **fields):
    with Index.build([{"text": text, **fields}], language="en", model="none") as index:
        [hit] = index.search(query, ranker="bm25")
        return hit


def marked(hit):
    assert len(hit.snippet) <= snippets.CHARACTERS + len("…  …")
    return [hit.snippet[start:end] for start, end, _ in hit.marks]


@pytest.mark.parametrize("repeats", [100, 5000, 20_000])
def test_a_full_width_word_in_chinese_is_marked_alone(repeats):
    assert marked(only_hit("北京电视台" * repeats + "ＮＨＫ" + "东京的新闻" * repeats, "NHK")) == [
        "ＮＨＫ"
    ]


@pytest.mark.parametrize("word", ["x" * 5000, "x" + "\u0301\u0323" * 30_000], ids=["long", "marks"])
def test_an_enormous_word_is_cut_short(word):
    assert marked(only_hit(f"before {word} after", word)) == [word[: snippets.CHARACTERS]]


@pytest.mark.parametrize("searches", [0, 100])
def test_the_best_place_is_found_wherever_the_chunks_end(monkeypatch, searches):
    monkeypatch.setattr(snippets, "_CHUNK", 1000)
    monkeypatch.setattr(snippets, "_MOST_SUBSTRING_SEARCHES", searches)
    filler = "preheat windshield unheated ".ljust(37, "x") + " "  # cut, they would match
    texts = [
        "shield ".ljust(300)
        + (filler * 100)[-at:]
        + "Heated "
        + "far " * 50
        + "shields "
        + filler * 50
        for at in range(1300, 2600, 13)
    ]
    with Index.build(texts, language="en", model="none") as index:
        hits = index.search("heat shield", k=len(texts), ranker="bm25")
        assert [marked(hit)[-2:] for hit in hits] == [["Heated", "shields"]] * len(texts)


def test_a_long_record_is_split_into_words_a_chunk_at_a_time(monkeypatch):
    sizes, runs = [], snippets.PreTokens
    monkeypatch.setattr(snippets, "PreTokens", lambda text: sizes.append(len(text)) or runs(text))
    hit = only_hit("some filler\n" * 100_000 + "the needle", "needle")
    assert marked(hit) == ["needle"]
    assert sum(sizes) < 100_000


def test_a_long_record_that_matches_by_its_title_shows_its_start():
    hit = only_hit("start " + "filler " * 10_000, "needle", title="needle")
    assert (marked(hit), hit.snippet[:12]) == ([], "start filler")


@pytest.mark.parametrize("key", ["vector", "title"])
def test_fields_and_titles_count_toward_a_segments_size(monkeypatch, key):
    monkeypatch.setattr(builder, "SEGMENT_CHARACTERS", 400_000)
    monkeypatch.setattr(builder, "BATCH_CHARACTERS", 50_000)
    built, finish = [], builder._SegmentBuilder.finish
    monkeypatch.setattr(
        builder._SegmentBuilder, "finish", lambda self: built.append(1) or finish(self)
    )
    generator = random.Random(0)
    records = [
        {
            "id": str(n),
            "text": "word",
            key: [generator.random() for _ in range(768)],
            "tag": n % 7 or None,
        }
        for n in range(70)
    ]
    with Index.build(records, language="en", model="none") as index:
        assert len(built) >= 3
        assert sorted(index.search("word", k=99, where={"tag": 3}).ids, key=int) == [
            str(n) for n in range(3, 70, 7)
        ]
        if key == "vector":
            assert index.search("word", where={key: records[68][key][5]}).ids == ["68"]


def test_guessing_the_language_holds_few_large_records():
    large = Document("a", "", fields={"vector": [0.123456789] * 768})
    documents = iter([large] * 10_000)
    builder.choose_analyzer(IndexOptions.of({}), documents)
    assert len(list(documents)) > 7000


def test_no_more_of_a_word_is_stemmed_than_a_query_can_hold():
    hit = only_hit("ä" * 300_000 + " word", "word")
    assert max(map(len, hit._segment.terms.strings())) == limits.QUERY_CHARACTERS


def test_passages_do_not_each_repeat_an_enormous_title():
    title = "heading " * 2000 + "last"
    document = Document("a", "word. " * 10_000, title, kind="line")
    with Index.build([document], language="en", model="none") as index:
        assert index.search("last").ids == ["a"]
        lengths = index.search("word")[0]._segment.lengths
        assert lengths[0] > 2000 > 500 > max(lengths[1:])


def test_a_stored_record_with_an_ambiguous_name_still_merges_and_rebuilds(tmp_path, monkeypatch):
    fields = {"owner.org": "a", "owner": {"org": "b"}}
    with monkeypatch.context() as unchecked:
        unchecked.setattr("nearword.text.sources.records.check_dotted_names", lambda fields: None)
        index = Index.build([{"id": "old", "text": "word", **fields}], tmp_path / "i", model="none")
    with index:
        for number in range(8):
            index.add([{"id": f"new{number}", "text": "word"}])
        index.rebuild()
        assert index.get("old").fields == fields
