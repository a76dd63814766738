import pytest

from nearword import Index, UnknownDocumentError, UsageError
from tests.samples import topical


@pytest.fixture
def index():
    secret = {"id": "secret", "text": "rocket orbit launch takeover " * 3, "customer": "b"}
    records = [record | {"customer": "ab"[n % 3 == 0]} for n, record in enumerate(topical(60))]
    return Index.build([*records, secret], dim=16)


def test_no_read_reaches_past_the_filter(index):
    view = index.view({"customer": "a"})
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


def test_no_word_leaks(index):
    view = index.view("customer=a")
    assert (index.suggest("takeovr"), view.suggest("takeovr")) == ("takeover", None)
    assert "takeover" in dict(index.related("rocket", 100))
    assert "takeover" not in dict(view.related("rocket", 100))
    assert view.related("takeover") == []
    for hits in (view.search("rocket takeover"), view.search("rocket take*", syntax=True)):
        assert {share.term for share in hits[0].explanation} == {"rocket", None}
    assert view.search("rocket takeover").unknown_words == ["takeover"]
    assert view.search("take*", syntax=True).unknown_words == []


def test_a_view_follows_later_commits(index):
    view = index.view({"customer": "a"})
    index.add(
        [
            {"id": "d1", "text": "moved", "customer": "b"},
            {"id": "n", "text": "moved", "customer": "a"},
        ]
    )
    assert view.search("moved", ranker="bm25").ids == ["n"]


@pytest.mark.parametrize("where", [None, {}, [], {"customer": None}, {"costumer": "a"}])
def test_a_view_is_never_unfiltered(index, where):
    with pytest.raises(UsageError):
        index.view(where)
