import datetime
import decimal
import gzip
import io
import json
import os
import pickle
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
from nearword.text.sources import ReadOptions, list_files, read_documents, to_document
from tests.folders import make, posix


def names(*arguments):
    return [file.name for file in list_files(*arguments)]


def test_a_walk_lists_only_documents(tmp_path):
    wanted = {
        "LICENSE": b"words",
        "a.md": b"",
        "b.TXT.gz": gzip.compress(b"words"),
        "sub/c.docx": b"PK",
        "wide.log": "words".encode("utf-16"),
    }
    unwanted = {
        ".hidden.md": b"x",
        ".git/config.txt": b"x",
        "sub/~$c.docx": b"x",
        "photo.jpg": b"x",
        "program": b"\x7fELF\0\0",
        "backup.dat.gz": gzip.compress(b"\0\0"),
        "old.index/nearword.json": b"{}",
        "old.index/segment/a.json": b"{}",
        "new.index/a.json": b"{}",
    }
    folder = make(tmp_path / "notes", wanted | unwanted)
    assert names(folder, folder / "new.index") == [f"notes/{name}" for name in wanted]


def test_a_listed_file_says_whether_it_changed(tmp_path, monkeypatch):
    path = make(tmp_path / "notes", {"a.md": b"four"}) / "a.md"
    monkeypatch.chdir(path.parent)
    [file] = list_files(".")
    assert (file.path, file.name, file.size) == (str(path), "notes/a.md", 4)
    assert file.mtime_ns == path.stat().st_mtime_ns
    assert pickle.loads(pickle.dumps(file)) == file
    assert names("a.md") == ["a.md"]


@posix
def test_links_are_not_followed(tmp_path):
    make(tmp_path, {"notes/a.md": b"x", "secret/key.txt": b"x"})
    for name, target in {"b.txt": "secret/key.txt", "c": "secret", "d": "notes"}.items():
        (tmp_path / "notes" / name).symlink_to(tmp_path / target)
    os.mkfifo(tmp_path / "notes/pipe.txt")
    assert names(tmp_path / "notes") == ["notes/a.md"]
    assert names(tmp_path / "notes/c") == ["c/key.txt"]


@posix
@pytest.mark.parametrize("name", ["caf\udce9.txt", "two\nlines.txt"])
def test_a_file_name_that_cannot_be_an_id_is_reported(tmp_path, name):
    with pytest.raises(InputError, match=r"Rename it|control character") as raised:
        list(read_documents([make(tmp_path, {name: b"x"})]))
    assert str(raised.value).encode()


def test_a_beir_folder_gives_its_corpus(tmp_path):
    files = dict.fromkeys(["corpus.jsonl", "queries.jsonl", "qrels/test.tsv"], b"x")
    assert names(make(tmp_path / "beir", files)) == ["beir/corpus.jsonl"]


@pytest.mark.parametrize(
    ("source", "cause"), [("gone", "cannot be listed"), ("bare", "no files"), ("nil.csv", "empty")]
)
def test_a_missing_or_empty_source_is_an_error(tmp_path, source, cause):
    make(tmp_path, {"bare/.hidden": b"x", "nil.csv": b""})
    with pytest.raises(InputError, match=f"{source}: .*{cause}"):
        list_files(tmp_path / source)


def test_a_half_listed_folder_is_an_error(tmp_path, monkeypatch):
    make(tmp_path, {"a.md": b"x", "locked/b.md": b"x"})
    scandir = os.scandir

    def guarded(path):  # modes do not stop root, who often runs the tests
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="locked: cannot be list"):
        patch.setattr(os, "scandir", guarded)
        list_files(tmp_path)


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
