import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword.errors import InputError
from nearword.text.sources import ReadOptions, read_documents
from nearword.text.sources.tables import read_rows

ROWS = [
    ["id", "title", "text", "price"],
    ["007", "Café", 'It’s "hot", very;\nhot', "1,5"],
    ["8", "", "a, b, c, d, e", ""],
]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS),
        table(ROWS).encode("utf-8-sig"),
        table(ROWS, delimiter=";").encode("cp1252"),
        table(ROWS, delimiter="\t").encode("utf-16"),
        table(ROWS, delimiter="|", quoting=csv.QUOTE_ALL),
        "sep=;\n" + table(ROWS, delimiter=";"),
        table([[], ROWS[0], [""] * 4, ROWS[1], [], ROWS[2], []]),
        table([["Stock, May 2024"], ["Exported:", "today", "", ""], [], *ROWS]),
        table([["ID", " Title", "TEXT ", "price"], *ROWS[1:]]),
        table([[*row, "", ""] for row in ROWS]),
        table([*ROWS[:2], ROWS[0], ROWS[2][:3]]),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(records, content):
    assert records("a.csv", content) == RECORDS


def test_excels_unicode_text_is_a_table(records):
    assert records("a.txt", table(ROWS, delimiter="\t").encode("utf-16")) == RECORDS


@given(
    st.lists(st.tuples(*[st.text('ab ,;|\t"\n', max_size=8)] * 2), min_size=1, max_size=6),
    st.sampled_from(",;|"),
)
def test_what_the_csv_module_writes_is_read(read, rows, delimiter):
    written = [("id", "text", "note"), *[(number, *row) for number, row in enumerate(rows)]]
    documents = read("a.csv", table(written, delimiter=delimiter))
    assert [(each.text, each.fields["note"]) for each in documents] == [
        (text.strip(), note.strip()) for text, note in rows
    ]


def test_a_tsv_file_needs_no_header_and_no_quoting(read):
    texts = ['"Open, never closed', '"Hi," she said', 'closed, never opened"', '"last']
    content = "".join(f"D{number}\t{text}\n" for number, text in enumerate(texts))
    assert [(each.id, each.text) for each in read("a.tsv", content)] == [
        (f"D{number}", text) for number, text in enumerate(texts)
    ]


@pytest.mark.parametrize("ending", ["\n", "\t\n"])
def test_a_first_row_of_prose_is_not_lost_as_a_header(read, ending):
    documents = read("a.tsv", f"wings\tlift and drag{ending}flow\tlayers{ending}")
    assert [(each.id, each.text) for each in documents] == [
        ("wings", "lift and drag"),
        ("flow", "layers"),
    ]


def test_a_table_with_no_known_names_is_searched_whole(read):
    content = "Price list,,\nsku,kind,kind\nx1,text,red\nx2,bolt,blue\n"
    first, _ = read("a.csv", content)
    assert (first.id, first.text, first.line) == ("a.csv:1", "x1\ntext\nred", 3)
    assert first.fields == {"sku": "x1", "kind": "text", "kind_2": "red"}
    named = read("a.csv", content, id_field="SKU", text_fields=("kind_2",))
    assert [(each.id, each.text) for each in named] == [("x1", "red"), ("x2", "blue")]


def test_a_row_of_values_like_names_is_not_the_header(read):
    content = "part,role\nheader,logo\ntitle,text\nfooter,links\n"
    assert read("a.csv", content)[0].text == "header\nlogo"


def test_one_column_is_not_split_at_its_punctuation(read):
    texts = ["a; b", "c; d", "e, f", "long " * 50_000 + "end"]
    assert [each.text for each in read("a.csv", table([["text"], *zip(texts)]))] == texts


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,one, two", "row has 3"),
        ("rest of a cell", "row has 1"),
        ('2,"open\n3,x', "quoted cell"),
        (",no id", "the id"),
    ],
)
def test_an_ambiguous_row_is_named(read, row, cause):
    with pytest.raises(InputError, match=f"a.csv, line 4: .*{cause}"):
        read("a.csv", f'id,text\n1,"two\nlines"\n{row}\n')


def test_rows_come_with_their_lines(tmp_path):
    path = tmp_path / "topics.tsv"
    path.write_text("1\twhat, where, when\n\n2\twho, why, how\n")
    assert list(read_rows(path)) == [(1, ["1", "what, where, when"]), (3, ["2", "who, why, how"])]


def test_a_lone_word_above_unknown_columns_is_named_as_ambiguous(tmp_path):
    path = tmp_path / "remarks.csv"
    path.write_text("remark\nGood, but late\nFine, thanks\nSlow, sadly\n")
    with pytest.raises(InputError, match="line 1: 'remark' may be a title"):
        list(read_documents([path]))
    path.write_text("Stock\npart,blurb\nk1,red\nk2,blue\n")
    documents = read_documents([path], ReadOptions(text_fields=("blurb",)))
    assert [document.text for document in documents] == ["red", "blue"]
