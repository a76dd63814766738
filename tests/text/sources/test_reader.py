import datetime
import decimal
import io
import json
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword import limits
from nearword.errors import InputError
from nearword.text.documents import Document
from nearword.text.sources import ReadOptions, read_documents, to_document


@pytest.mark.parametrize(
    "piped",
    [
        '{"id": "7", "text": "heat, shield"}',
        '[\n{"id": "7", "text": "heat, shield"}]',
        'id,text\n7,"heat, shield"\n',
        "7\theat, shield\n",
        "<DOC><DOCNO>7</DOCNO>heat, shield</DOC>",
        ".I 7\n.W\nheat, shield\n",
    ],
)
def test_standard_input_is_known_by_its_content(monkeypatch, piped):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
    assert [(each.id, each.text) for each in read_documents(["-"])] == [("7", "heat, shield")]


def test_reading_loads_nothing_heavy():
    code = "import sys, nearword.text.sources; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "chardet", "pyarrow", "docx", "pypdfium2"} & set(loaded)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("words", ("3", "", "words", {})),
        ({"_id": "007", "contents": "a", "year": 1}, ("007", "", "a", {"year": 1})),
        ({"ID": np.int64(5), "Title": 1984, "Body": None}, ("5", "1984", "", {})),
        ({"id": "a b", "_id": "c", "text": ["d", "e"]}, ("a b", "", "d\ne", {"_id": "c"})),
        (
            {"q": "why", "a": ["so"], "n": 1},
            ("3", "", "why\nso", {"q": "why", "a": ["so"], "n": 1}),
        ),
        ({"text": "a\ud800", 1: "x", "1": "y"}, ("3", "", "a\ufffd", {"1": "x", "1_2": "y"})),
        (Document("a", "b", fields={"id": np.float32(2)}), ("a", "", "b", {"original_id": 2.0})),
    ],
)
def test_a_programs_records(record, expected):
    document = to_document(record, 3)
    assert (document.id, document.title, document.text, document.fields) == expected


def test_named_fields_lose_no_other_key():
    record = {"sku": "x", "id": 1, "text": "t", "a": "first", "b": "second"}
    document = to_document(record, 0, ReadOptions("sku", ("b", "a")))
    assert (document.id, document.text) == ("x", "second\n\nfirst")
    assert document.fields == {"original_id": 1, "original_text": "t", "a": "first", "b": "second"}
    for options in ReadOptions("skew"), ReadOptions(None, ("skew",)):
        with pytest.raises(InputError, match=r"record 0: there is no field 'skew'.*'sku'"):
            to_document(record, 0, options)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (datetime.date(2024, 2, 1), "2024-02-01"),
        (np.datetime64("2024-02-01T10:00:00.000000000"), "2024-02-01T10:00:00"),
        (np.datetime64("2024-02-01"), "2024-02-01"),
        (np.array([1.5, np.nan], np.float32), [1.5, None]),
        (np.bool_(True), True),
        (np.str_("a"), "a"),
        (decimal.Decimal("1.50"), 1.5),
        ({2: ({"b", "a"}, float("inf"))}, {"2": [["a", "b"], None]}),
    ],
)
def test_fields_hold_only_json_values(value, expected):
    fields = to_document({"text": "", "value": value}, 0).fields
    assert repr(fields) == repr({"value": expected})


@pytest.mark.parametrize("id", ["", " ", None, True, [1], float("nan"), "a\tb", "\x1b[0m"])
def test_bad_ids_are_refused(id):
    with pytest.raises(InputError, match="record 2: the id"):
        to_document({"id": id, "text": "x"}, 2)


@pytest.mark.parametrize("written", ["9" * 4300, "-" + "9" * 4299], ids=["positive", "negative"])
def test_an_integer_too_long_to_write_names_its_record(written):
    longest = int(written)
    over = longest + (1 if longest > 0 else -1)
    document = to_document({"id": longest, "text": longest, "n": longest}, 0)
    assert (document.id, document.text, document.fields) == (written, written, {"n": longest})
    assert msgspec.json.decode(msgspec.json.encode(document), type=Document) == document
    records = [{key: over} for key in ("id", "title", "text", "n")]
    for record in (
        *records,
        {over: 1},
        {"n": [{"m": over}]},
        Document("a", "", "", {"n": over}),
        over,
    ):
        with pytest.raises(InputError, match="record 7: an integer is over the limit of 4,300"):
            to_document(record, 7)


def test_limits_hold_for_a_programs_records(monkeypatch):
    endless = {"text": "x"}
    endless["again"] = endless
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 10)
    for record, cause in (endless, "nested deeper"), ("x" * 11, "over the limit"), (5, "not a rec"):
        with pytest.raises(InputError, match=cause):
            to_document(record, 0)


keys = st.sampled_from(["_id", "ID", "title", "Title", "text", "TEXT", "contents", "original_text"])
values = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(keys | st.text(max_size=2), values, max_size=6), st.booleans())
def test_an_export_reads_back_unchanged(tmp_path_factory, record, named):
    options = ReadOptions("key", ("words",) if named else ())
    document = to_document(record | {"key": "1.10", "words": "some"}, 0, options)
    path = tmp_path_factory.getbasetemp() / "export.jsonl"
    path.write_bytes(msgspec.json.encode(document.record()))
    [again] = read_documents([path])
    assert msgspec.structs.astuple(again)[:4] == msgspec.structs.astuple(document)[:4]
    assert json.loads(path.read_bytes()) == document.record()
