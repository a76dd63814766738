"""Files that state something once, for every record to repeat; and names that collide."""

import json
import subprocess
import sys

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from hypothesis import given
from hypothesis import strategies as st

from nearword import limits
from nearword.errors import InputError
from nearword.text.documents import Document
from nearword.text.sources import to_document
from nearword.text.sources.names import distinct_names, unused_name
from nearword.text.sources.numeric_tables import Table, is_number
from tests.text.sources import samples


@given(st.lists(st.sampled_from(["a", "a_2", "a_3", "a_2_2", "b"])))
def test_repeated_names_are_numbered_in_order(names):
    expected = []
    for name in names:
        expected.append(unused_name(name, expected))
    assert distinct_names(names) == expected


def test_ten_thousand_columns_of_one_name(read):
    [row] = read("a.csv", "text" + ",a" * 10_000 + "\nwords" + ",1" * 10_000)
    assert list(row.fields) == ["a", *(f"a_{number}" for number in range(2, 10_001))]


def test_a_long_cell_reads_and_leaves_the_csv_module_alone(tmp_path):
    (tmp_path / "a.csv").write_text(f'id,text\n1,"{"a, " * 100_000}."\n')
    code = (
        "import csv; from nearword.text.sources import read_documents; csv.field_size_limit(9);"
        "print(len(next(read_documents([input()])).text), csv.field_size_limit())"
    )
    path = str(tmp_path / "a.csv")
    output = subprocess.check_output([sys.executable, "-c", code], input=path, text=True)
    assert output.split() == ["300001", "9"]


WRAPPED = {"note": "a" * 20_000, "data": [{"id": n, "text": "b"} for n in range(1000)]}
REPEATING = {
    "wide.csv": "id,text" + "".join(f",c{n}" for n in range(2000)) + "\n" + "1,a\n" * 1000,
    "named.csv": "id,text," + "c" * 20_000 + "\n" + "1,a,b\n" * 1000,
    "wrapped.json": json.dumps(WRAPPED),
}


@pytest.mark.parametrize("name", REPEATING)
def test_copies_of_a_header_or_a_wrapper_count_toward_the_limit(read, monkeypatch, name):
    assert next(iter(read(name, REPEATING[name].replace("1,a\n", "", 990)))).text in ("a", "b")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match=f"{name}.* in every record, the file grows to over 250"):
        read(name, REPEATING[name])


def test_a_table_of_numbers_is_not_filled_out_to_one_enormous_row(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match=r"a\.csv: with the widest row's columns"):
        Table.of("a.csv", [(1, ["a"] * 2000), *[(2, ["b", "1"])] * 2000])
    assert not is_number("1" * 1000 + "x")


def test_a_word_files_parts_are_read_once_and_counted(read, monkeypatch):
    document = docx.Document()
    header = document.sections[0].header
    header.add_paragraph("once")
    document.part.rels.add_relationship(RELATIONSHIP_TYPE.HEADER, header.part, "rId999")
    assert read("a.docx", samples.saved(document))[0].text == "once"
    monkeypatch.setattr(limits, "WORD_FILE_PARTS", 5)
    with pytest.raises(InputError, match="has over 5 pictures and other parts"):
        read("a.docx", samples.saved(document))


def test_an_object_with_an_enormous_name_is_refused():
    assert to_document({"a" * 2000: 1, "b": {"c" * 2000: 1}}, 0).fields["a" * 2000] == 1
    with pytest.raises(InputError, match="over the limit of 1,000 characters"):
        to_document({"a" * 600: {"b" * 600: {"c": 1}}}, 0)


@pytest.mark.parametrize(
    "fields",
    [
        {"owner.org": "a", "owner": {"org": "b"}},
        {"owner": [{"org": "b"}], "owner.org": ["a"]},
        {"x": {"owner.org": "a", "owner": {"org": "b"}}},
        {"x.owner": {"org": "a"}, "x": {"owner.org": "b"}},
        {"x": [{"owner.org": "a"}, [{"owner": {"org": "b"}}]]},
        {"owner.org": 1, "owner": {"org": True}},
    ],
)
def test_a_dotted_name_with_two_meanings_is_refused(read, fields):
    message = r"the field '(x\.)?owner\.org' is ambiguous"
    for record in {"text": "t", **fields}, Document("a", "t", fields=fields):
        with pytest.raises(InputError, match=f"record 3: {message}"):
            to_document(record, 3)
    with pytest.raises(InputError, match=f"line 2: {message}"):
        read("a.jsonl", '{"text": "t"}\n' + json.dumps({"text": "t", **fields}))


@pytest.mark.parametrize(
    "fields",
    [
        {"owner.org": "a", "owner": {"name": "b"}},
        {"owner": [{"org": "a"}, {"org": "b"}]},
        {"owner.org": "a", "owner": {"org": "a"}},
        {"owner.org": None, "owner": {"org": "b"}},
    ],
)
def test_a_dotted_name_with_one_meaning_is_kept(read, fields):
    assert read("a.parquet", samples.parquet([{"text": "t", **fields}]))[0].fields == fields
