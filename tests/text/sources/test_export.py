import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from nearword.errors import InputError
from nearword.text.documents import KIND_KEY, Document
from nearword.text.sources import read_documents, to_document

KINDS = st.sampled_from(["record", "line", "page"])
TEXTS = st.text(max_size=5) | st.just("long \r\n\f" * 20_000)
KEYS = st.sampled_from([KIND_KEY, "ID", "id", "Text", "body", "title", "data", ""])
VALUES = st.one_of(
    st.none(), st.integers(), st.floats(), KINDS, st.just([{"id": 1, "text": "inner"}])
)
DOCUMENTS = st.builds(
    Document, st.sampled_from(["007", 'a "b"']), TEXTS, TEXTS, st.dictionaries(KEYS, VALUES), KINDS
)


@given(st.lists(DOCUMENTS, min_size=1, max_size=2), st.sampled_from(["a.jsonl", "a.json", "a"]))
def test_an_export_reads_back_as_the_same_documents(tmp_path_factory, given, name):
    documents = [to_document(document, 0) for document in given]
    assert [(each.kind, len(each.fields)) for each in documents] == [
        (each.kind, len(each.fields)) for each in given
    ]
    path = tmp_path_factory.getbasetemp() / name
    lines = (json.dumps(each.exported(), ensure_ascii=False) + "\n" for each in documents)
    path.write_bytes("".join(lines).encode())
    for again in read_documents([path]), [to_document(each.exported(), 0) for each in documents]:
        assert [astuple(each)[:5] for each in again] == [astuple(each)[:5] for each in documents]


def test_the_kind_is_neither_a_field_nor_text():
    document = to_document({"note": "a", KIND_KEY: "page"}, 0)
    assert (document.kind, document.text, document.fields) == ("page", "a", {"note": "a"})
    assert KIND_KEY not in document.record()
    assert to_document({"text": "", KIND_KEY: 52}, 0).fields == {KIND_KEY: 52}


def test_an_unknown_kind_is_refused():
    with pytest.raises(InputError, match="record 0: the kind is 'lines'"):
        to_document(Document("a", "b", kind="lines"), 0)
