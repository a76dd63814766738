import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword import limits
from nearword.errors import InputError
from nearword.text.sources.files import BLOCK

RECORDS = [
    {"id": "a", "title": "Café", "text": "It’s hot,\nvery hot", "year": 2024},
    {"id": "b", "title": "", "text": "", "tags": ["x", {"y": 1.5}]},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("cp1252"),
        "\n" + LINES.replace("\n", "\r\n \r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", "\n\ufeff"),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"data": RECORDS}, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
def test_records_read_the_same_however_they_were_saved(records, name, content):
    assert records(name, content) == RECORDS


@pytest.mark.parametrize("form", ["%s\n", "[%s]"])
@pytest.mark.parametrize("id", ["1.10", "1e3", "7", "123456789012345678901234567890"])
def test_numeric_ids_stay_as_written(read, form, id):
    [document] = read("a.jsonl", form % f'{{"id": {id}, "text": "x", "price": 1.10}}')
    assert (document.id, repr(document.fields)) == (id, "{'price': 1.1}")


def test_what_python_writes_is_read(read):
    [document] = read("a.jsonl", json.dumps({"text": "a\ud83d", "n": float("nan")}))
    assert (document.text, document.fields) == ("a\ufffd", {"n": None})


def test_records_know_their_place(read, tmp_path):
    for name, content in (
        ("a.jsonl", '{"text": "x"}\n\n"y"\n'),
        ("a.json", '[{"text": "x"},\n\n"y"]'),
    ):
        places = [(each.id, each.text, each.line, each.source) for each in read(name, content)]
        source = str(tmp_path / name)
        assert places == [(f"{name}:1", "x", 1, source), (f"{name}:2", "y", 3, source)]


def test_settings_are_one_searchable_file(read):
    [document] = read("package.json", json.dumps({"name": "café", "files": [{"a": 1}]}))
    assert (document.id, document.kind) == ("package.json", "line")
    assert '"name": "café"' in document.text


def test_a_wrapper_keeps_its_other_keys(read):
    documents = read("a.json", json.dumps({"version": 2, "data": RECORDS}))
    assert [each.fields["wrapper"] for each in documents] == [{"version": 2}] * 2


def test_a_named_text_field_may_be_sparse_but_not_misspelt(read):
    content = '{"id": 1}\n{"id": 2, "plot": "x"}\n'
    assert [each.text for each in read("a.jsonl", content, text_fields=("plot",))] == ["", "x"]
    with pytest.raises(InputError, match=r"no field 'plat'.*--text-field.*'plot'"):
        read("a.jsonl", content, text_fields=("plot", "plat"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINES + '{"id": "c", "te', "line 3: is not valid JSON"),
        ("a.jsonl", LINES + "[1]", "line 3: .* not a record"),
        ("a.jsonl", LINES + '{"id": null}', "line 3: the id"),
        ("a.jsonl", LINES.encode() + b'{"text": "caf\xe9"}', "line 3: .*UTF-8"),
        ("a.json", '[{"text": "x"},\n{"text": "y"}', "line 2: is not valid JSON"),
        ("a.json", '[{"text": "x"},\n\n{text: 1}]', "line 3: is not valid JSON"),
    ],
)
def test_a_bad_record_is_named(read, name, content, message):
    with pytest.raises(InputError, match=f"{name}, {message}"):
        read(name, content)


@pytest.mark.parametrize("form", ["%s\n", "[%s]"])
def test_limits(read, form, monkeypatch):
    def nested(depth):
        return form % ('{"text": "x", "a": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}")

    assert len(read("a.jsonl", nested(limits.JSON_DEPTH))) == 1
    for depth in limits.JSON_DEPTH + 1, 100_000:
        with pytest.raises(InputError, match=r"line 1: .*nested deeper"):
            read("a.jsonl", nested(depth))
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 1000)
    with pytest.raises(InputError, match=r"line 1: .*over the limit"):
        read("a.jsonl", form % json.dumps({"text": "x" * 1000}))


@given(st.integers(0, 120), st.text(max_size=5))
def test_an_array_may_be_cut_anywhere_by_a_block(records, shift, text):
    tail = {"id": "b", "title": "😀", "text": text, "more": [True, None, -1.5e-7]}
    expected = [{"id": "a", "title": "", "text": "x" * (BLOCK - 40 - shift)}, tail]
    assert records("a.json", json.dumps(expected)) == expected
