import pytest

from nearword.eval import read_qrels, read_topics
from nearword.explore.inputs import read_graph
from nearword.text.sources import read_documents
from nearword.text.sources.headers import columns_named, split_header


def documents(path):
    return [document.record() for document in read_documents([path])]


def edges(path):
    nodes, weights = read_graph(path)
    return nodes, weights.toarray().tolist()


@pytest.mark.parametrize(
    ("read", "header"),
    [
        (documents, "id,text,stars"),
        (read_topics, "Query ID,text,stars"),
        (read_qrels, "query-id,corpus-id,score"),
        (edges, "Source,Target,Weight"),
    ],
)
@pytest.mark.parametrize("titles", ["Survey\n", "Survey,,\nExported:,today,\n,,\n"])
def test_every_reader_drops_titles_and_repeated_headers(tmp_path, read, header, titles):
    clean, joined = tmp_path / "clean.csv", tmp_path / "joined.csv"
    clean.write_text(f"{header}\na,b,1\nc,d,2\n")
    joined.write_text(f"{titles}{header}\na,b,1\n{header}\nc,d,2\n")
    assert read(joined) == read(clean)


@pytest.mark.parametrize("first", [["a", "wing"], ["a", ""]])
def test_no_row_is_dropped_unless_a_header_is_found(first):
    rows = list(enumerate([first, ["b", "lift"], ["c", "id"]], 1))
    header, data = split_header(iter(rows), lambda cells: "id" in cells)
    assert (header, list(data)) == ([], rows)


def test_columns_come_in_the_order_of_the_names():
    assert columns_named(["ID", "Text", "Query-ID", "id"], ["query_id", "num", "id"]) == [2, 0]
