import numpy as np
import pytest

from nearword.errors import InputError
from nearword.explore.inputs import read_graph, read_groups, read_points, read_ratings


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "table").write_text(text, "utf-8")
        return tmp_path / "table"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "a b 1.5\nb c 2\nc b 2\nc c 1\n",
        "# Nodes: 3, edges: 2\n# From\tTo\na\tb\t1.5\nb\tc\t2\n",
        "Friends;;\n\nSource;Target;Weight\na;b;1,5\nb;c;2\n;;\n",
        "weight,type,source,target\n1.5,x,a,b\n2,x,b,c\n",
        ",u,v,w\n0,a,b,1.5\n1,b,c,2\n",
    ],
)
def test_ways_of_saving_a_graph(file, text):
    graph = read_graph(file(text))
    assert graph.nodes == ["a", "b", "c"]
    assert graph.weights.toarray().tolist() == [[0, 1.5, 0], [1.5, 0, 2], [0, 2, 0]]


def test_accents_stored_in_two_ways_make_one_node(file):
    assert read_graph(file("Zo\u00eb a\nZoe\u0308 b\n")).nodes == ["Zo\u00eb", "a", "b"]


@pytest.mark.parametrize("text", ["1 x\nb 2\n", "class,node\nx,1\n2,b\n"])
def test_ways_of_saving_groups(file, text):
    assert read_groups(file(text)) == {"1": "x", "b": "2"}


@pytest.mark.parametrize("text", ["a b\nfrom to 3\n", ",u,v,w\n0,from,to,3\n1,a,b,1\n"])
def test_an_edge_between_words_like_names_is_no_header(file, text):
    assert sorted(read_graph(file(text)).nodes) == ["a", "b", "from", "to"]


def test_a_header_over_named_nodes_is_no_edge(file):
    assert read_graph(file("from,to\nNew York,007\n")).nodes == ["New York", "007"]


@pytest.mark.parametrize(
    "text",
    [
        "1 7 4.5\n1 8 2\n2 8 1\n",
        "1::7::4.5::978300760\n1::8::5::978300761\n1::8::2::978300762\n2::8::1::978300763\n",
        "userId,movieId,rating,timestamp\n1,7,4.5,9\n1,8,2,9\n2,8,1,9\n",
        "stars,product,customer\n4.5,7,ann\n2,8,ann\n1,8,bob\n",
        "user,7,8\nann,4.5,2\nbob,,1\n",
        ";7;8\n1;4,5;2\n2;NA;1\n",
    ],
)
def test_ways_of_saving_ratings(file, text):
    users, items, values, names = read_ratings(file(text))
    assert (users.tolist(), items.tolist(), names) == ([0, 0, 1], [0, 1, 1], ["7", "8"])
    assert values.tolist() == [4.5, 2, 1]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("a 1 2.5 3\nb -3 4 5\n", ["a", "b"]),
        ("2 3\na 1 2.5 3\nb -3 4 5\n", ["a", "b"]),
        ("1,2.5,3\n-3,4,5\n", ["1", "2"]),
        ("id,x,y,z\n007,1,2.5,3\n008,-3,4,5\n", ["007", "008"]),
        ("x;y;z;name;id\n1;2,5;3;a b;9\n-3;4;5;c;8\n", ["a b", "c"]),
        (",0,1,2\n0,1,2.5,3\n1,-3,4,5\n", ["0", "1"]),
    ],
)
def test_ways_of_saving_vectors(file, text, labels):
    points = read_points(file(text))
    assert (points.labels, points.vectors.tolist()) == (labels, [[1, 2.5, 3], [-3, 4, 5]])


def test_the_colouring_column_is_no_dimension(file):
    points = read_points(file("name,x,Class\na,1,0\nb,2,1\n"), "class")
    assert (points.vectors.tolist(), points.groups) == ([[1], [2]], ["0", "1"])


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "v.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="not a matrix of numbers"):
        read_points(tmp_path / "v.npy")


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_graph, "# nothing\n", "no rows"),
        (read_graph, "a b\nc\nd e\n", "line 2: expected a node"),
        (read_graph, "a b 1\nb c -1\n", "line 2: a weight cannot"),
        (read_graph, 'a,b,1\nb,c,"1,200"\n', "line 2: '1,200' may be thousands"),
        (read_graph, "a;b;1,5\nb;c;1.200\n", "line 2: '1.200' may be thousands"),
        (read_ratings, "u a 1\nu b 2\nv a good\nv b 3\n", "line 3: expected a rating"),
        (read_points, "x,y\n1,2\n3,NA\n5,6\n", "line 3: expected a number in column 2"),
        (read_points, "a,b\nc,d\n", "no columns of numbers"),
        (read_groups, "a x\na y\n", "line 2: 'a' is in two groups"),
    ],
)
def test_bad_tables_name_the_line(file, read, text, message):
    with pytest.raises(InputError, match=message):
        read(file(text))


@pytest.mark.parametrize(
    ("last", "labels"), [("Total,4,6", "ab"), ("total,4,7", ["a", "b", "total"])]
)
def test_a_last_row_is_totals_only_if_it_adds_up(file, last, labels):
    assert read_points(file(f"name,x,y\na,1,2\nb,3,4\n{last}\n")).labels == list(labels)


@pytest.mark.parametrize("read", [read_points, read_graph])
@pytest.mark.parametrize("cell", ["7 kg", "$5", "1 200", "12%"])
def test_a_column_of_quantities_is_not_passed_over(file, read, cell):
    with pytest.raises(InputError, match=r"line 2: expected a \w+ in column 3"):
        read(file(f"from,to,value\na,1,{cell}\nb,3,{cell}\n"))
