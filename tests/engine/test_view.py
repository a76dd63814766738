import numpy as np
import pytest

from nearword import Document, Index, NearwordError, UnknownDocumentError, UsageError
from tests.samples import TOPICS, topical


@pytest.fixture
def index():
    secret = {"id": "secret", "text": "rocket orbit launch takeover " * 3, "customer": "b"}
    records = [record | {"customer": "ab"[n % 3 == 0]} for n, record in enumerate(topical(60))]
    return Index.build([*records, secret], dim=16)


def test_no_read_of_a_shared_view_reaches_past_the_filter(index):
    view = index.view({"customer": "a"}, shared=True)
    own = {document.id for document in index.documents() if document.fields["customer"] == "a"}
    assert {document.id for document in view.documents()} == own == set(view.document_vectors()[0])
    assert len(view) == len(own)
    for ranker in [*index.rankers, "default"]:
        assert set(view.search("rocket takeover", 1000, ranker).ids) <= own
        assert not view.search("takeover", ranker=ranker)
    assert not view.search("rocket", where={"customer": "b"})
    assert not view.search("customer:b OR takeover", syntax=True)
    assert not view.view({"customer": "b"}).search("rocket")
    assert set(view.search_many(["rocket"], 1000)[0].ids) <= own
    assert "secret" in index
    assert "secret" not in view
    for read in (view.get, lambda id: view.search(like=id)):
        with pytest.raises(UnknownDocumentError):
            read("secret")


def test_a_shared_view_shows_only_its_own_words(index):
    view = index.view("customer=a", shared=True)
    assert (index.suggest("takeovr"), view.suggest("takeovr")) == ("takeover", None)
    assert "takeover" in dict(index.related("rocket", 100))
    assert "takeover" not in dict(view.related("rocket", 100))
    assert view.related("takeover") == []
    for hits in (view.search("rocket takeover"), view.search("rocket take*", syntax=True)):
        assert {share.term for share in hits[0].explanation} == {"rocket", None}
    assert view.search("rocket takeover").unknown_words == ["takeover"]
    assert view.search("take*", syntax=True).unknown_words == []


@pytest.mark.parametrize("shared", [False, True])
def test_a_view_follows_later_commits(index, shared):
    view = index.view({"customer": "a"}, shared)
    index.add(
        [
            {"id": "d1", "text": "moved", "customer": "b"},
            {"id": "n", "text": "moved", "customer": "a"},
        ]
    )
    assert view.search("moved", ranker="bm25").ids == ["n"]


@pytest.mark.parametrize("where", [None, {}, [], {"customer": None}])
def test_a_view_is_never_unfiltered(index, where):
    with pytest.raises(UsageError):
        index.view(where)


@pytest.mark.parametrize("shared", [False, True])
def test_a_view_on_a_field_that_no_document_has_yet_is_empty(index, shared):
    view = index.view({"team": "x"}, shared)
    assert (len(view), view.search("rocket").ids) == (0, [])
    index.add([{"id": "n", "text": "rocket", "team": "x"}])
    assert view.search("rocket").ids == ["n"]


def test_whatever_needs_the_shared_vectors_names_the_option(index):
    view = index.view({"customer": "a"})
    narrower = view.view({"topic": "space"}, shared=True)  # which shares only its parent's
    for reader in (view, narrower):
        assert (reader.rankers, str(reader.default_ranker)) == (["tfidf", "bm25", "ql"], "bm25")
        for read, arguments in (
            (reader.related, ["rocket"]),
            (reader.word_vectors, []),
            (reader.document_vectors, []),
            (reader.search, ["rocket", 5, "0.5*bm25 + 0.5*cosine"]),
        ):
            with pytest.raises(UsageError, match="shared=True"):
                read(*arguments)


def test_a_shared_view_ranks_as_the_index(index):
    everything = index.view({"customer": ["a", "b"]}, shared=True)
    assert everything.search("rocket tax", 100) == index.search("rocket tax", 100)


WORDS = [
    *" ".join(TOPICS.values()).split(),
    *"the of rockets orbiting häuser haus die war running XK-4471 xk".split(),
    *(f"pre{letter}{other}" for letter in "abcdefgh" for other in "lmnopqr"),
]
QUERIES = ["rocket", "the rockets of orbit haus", "XK-4471", "rokcet hooli the", "hoolli", "the"]
SYNTAX = ["pre*", "hoo*", '"rocket orbit"', "+haus -war run", "secret:x", "tag:x rocket", "n:>3"]
FILTERS = [{"secret": "x"}, {"tag": "x"}, {"tag": {">": 1}}, {"n": {">": 3}}, {"id": "b1"}]


def made_up(random, customer, number):
    """A record, or a file of several passages. Only others have the words and fields of "b"."""
    words = WORDS + ["hooli", "merger", "prez"] * 9 * (customer == "b")
    fields = {"customer": customer, "n": int(random.integers(9))}
    fields |= {"tag": 7, "secret": "x"} if customer == "b" else {"tag": "x"}
    long = random.random() < 0.15
    text = " ".join(random.choice(words, 400 if long else random.integers(30)))
    kind = "line" if long else "record"
    return Document(f"{customer}{number}", text, str(random.choice(words)), fields, kind)


def by_topic(texts):
    return [[sum(map(text.count, words.split())) for words in TOPICS.values()] for text in texts]


def answers(reader):
    """All that a reader tells, errors included."""

    def told(read, *arguments, **options):
        try:
            answer = read(*arguments, **options)
        except NearwordError as error:
            return type(error), str(error)
        if hasattr(answer, "unknown_words"):
            records = [hit.record(explain=True) for hit in answer]
            return records, answer.unknown_words, answer.only_stop_words, str(answer.ranker)
        return answer

    rankers = [*reader.rankers, "default", "0.5*tfidf + 0.3*ql + pairs + exact"]
    return [
        *(told(reader.search, query, 5, ranker) for query in QUERIES for ranker in rankers),
        *(told(reader.search, query, syntax=True) for query in SYNTAX),
        *(told(reader.search, "rocket oven", where=where) for where in FILTERS),
        *(told(reader.search, like=id) for id in ("a0", "a1", "b0")),
        *(told(reader.suggest, query) for query in [*QUERIES, "preaz"]),
        [hits.ids for hits in reader.search_many(QUERIES)],
        (len(reader), "b0" in reader, told(reader.get, "b0"), reader.rankers),
    ], [
        [each.record() for each in reader.documents()],
        told(reader.related, "rocket"),
        told(reader.search, "rocket", ranker="cosine"),
    ]


@pytest.mark.parametrize("seed", range(8))
def test_no_change_outside_a_view_alters_what_it_answers(seed):
    random = np.random.default_rng(seed)
    options = {
        "language": ("en", "de,en")[seed % 2],
        "encoder": by_topic if seed % 3 == 1 else None,
    }
    own = [made_up(random, "a", number) for number in range(25 if seed else 0)]
    index = Index.build(own[:10], dim=8, **options)
    for document in own[10:]:
        index.add([document])
    view = index.view({"customer": "a"})
    expected = answers(view)
    assert expected[0] == answers(Index.build(own, model="none", **options))[0]
    for step in range(6):
        numbers = random.choice(40, random.integers(1, 20), replace=False)
        index.update([made_up(random, "b", n) for n in numbers], [f"b{n + 1}" for n in numbers])
        if step == 4:
            index.rebuild(shards=1 + seed % 3)
        assert answers(view) == expected
