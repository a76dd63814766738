from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword.errors import InputError, NearwordError, UsageError
from nearword.eval import read_qrels, read_topics


@pytest.fixture
def read(tmp_path):
    def read(content, *fields):
        (tmp_path / "topics").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_topics(tmp_path / "topics", fields)

    return read


@pytest.mark.parametrize(
    "content",
    [
        '007\tcafé, R&D\n2\t"a b" c\n',
        '007\tcafé, R&D\r\n\r\n# a note\r\n2\t"a b" c'.encode("utf-16"),
        'QID\tQuery\n007\tcafé, R&D\n2\t"a b" c\n'.encode("utf-8-sig"),
        'My topics;\n;\nText;Query ID\ncafé, R&D;007\n"""a b"" c";2\n'.encode("cp1252"),
        '007,"café, R&D"\n2,"""a b"" c"\n',
        '{"_id": "007", "text": "café, R&D"}\n\n{"_id": 2, "text": "\\"a b\\" c"}\n',
        '[{"qid": "007", "query": "café, R&D"},\n {"qid": "2", "query": "\\"a b\\" c"}]',
        '.I 007\n.T\ncafé,\n.A\nSomeone\n.W\nR&D\n.I 2\n.W\n"a b"\nc\n',
        "<top>\n<num> Number: 007\n<title> Topic: café,\nR&D\n<desc> Description:\nmore\n</top>\n"
        '<TOP><NUM>2</NUM><TITLE>"a b" c</TITLE></TOP>',
        '<t><topic number="007"><query>café, R&amp;D</query></topic>'
        '<topic number="2"><query><![CDATA["a b" c]]></query></topic></t>',
    ],
)
def test_topics_in_every_form(read, content):
    assert read(content) == {"007": "café, R&D", "2": '"a b" c'}


def test_a_query_that_is_a_column_name_is_not_a_header(read):
    assert read("a\twing\nb\tnumber\nc\tid\n") == {"a": "wing", "b": "number", "c": "id"}


def test_fields_are_joined_and_a_topic_without_them_is_named(read, caplog):
    content = '{"id": 1, "text": "a", "metadata": {"narrative": "b"}}\n{"id": 2, "text": "c"}'
    assert read(content, "narr,text") == {"1": "b a", "2": "c"}
    assert read(content, "narrative") == {"1": "b", "2": ""}
    assert "topics with no narrative: 2" in caplog.text
    with pytest.raises(UsageError, match=r"no summary.*narrative, text"):
        read(content, "summary")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no topics"),
        ("1\ta\n2\tb\n1\tc\n", "line 3: topic 1 stands twice, here and on line 1"),
        ("1\ta\njust words\n2\tb\n", "line 2: the row does not have"),
        ("a query\t1\n", "line 1: the id must come first"),
        ("1 0 d1 1\n", "line 1: the row does not have"),
        ("query-id\tcorpus-id\tscore\n1\td\t1\n", "no field is clearly the query"),
        ('{"id": 1, "text": "a"}\n{"text": "b"}\n', "line 2: a topic has no id"),
        ('{"id": 1, "text": "a"}\n{"id": 2, "te\n', "line 2: is not valid JSON"),
        ("<top>\n<num> 1\n<title> a\n<num> 2\n<title> b\n</top>", "two <num>"),
        ("<topics>\n<topic>", "not well-formed XML .*line 2"),
    ],
)
def test_a_bad_file_names_its_fault(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.lists(st.sampled_from([*'1a \t\n,"#<>{}[]:', '"id"', "<top>", "<num>", ".I ", "\n.W\n"])))
def test_any_text_gives_topics_or_our_error(read, pieces):
    with suppress(NearwordError):
        assert all(read("".join(pieces)))


def test_a_beir_folder_gives_the_topics_of_one_split(tmp_path):
    (tmp_path / "qrels").mkdir()
    (tmp_path / "queries.jsonl").write_text('{"_id": "1", "text": "a"}\n{"_id": "2", "text": "b"}')
    for topic, split in enumerate(["test", "dev"], 1):
        (tmp_path / f"qrels/{split}.tsv").write_text(f"query-id\tcorpus-id\tscore\n{topic}\td\t1")
    assert read_topics(tmp_path) == {"1": "a"}
    assert read_topics(tmp_path, split="dev") == {"2": "b"}
    assert read_qrels(tmp_path, split="dev") == {"2": {"d": 1}}
    with pytest.raises(InputError, match="--split one of: dev, test"):
        read_topics(tmp_path, split="train")


@pytest.mark.parametrize(
    ("name", "count", "topic", "title", "description"),
    [
        ("adhoc.51-100.txt", 50, "051", "Airbus Subsidies", "Document will discuss government"),
        ("adhoc.301-350.txt", 50, "302", "Poliomyelitis and Post-Polio", "Is the disease of"),
        ("robust04.txt", 250, "652", "OIC Balkans 1990s", "What was the OIC's"),
        ("core18.txt", 50, "321", "Women in Parliaments", "Pertinent documents will"),
        ("web.201-250.txt", 50, "201", "raspberry pi", "What is a raspberry pi?"),
        ("covid-round5.xml", 50, "1", "coronavirus origin", "what is the origin of"),
        ("dl19-passage.txt", 43, "156493", "do goldfish grow", None),
        ("dl20.txt", 200, "1030303", "who is aziz hashim", None),
    ],
)
def test_trec_topics_of_every_generation(data, name, count, topic, title, description):
    path = data / "formats" / "topics" / f"topics.{name}"
    titles = read_topics(path)
    assert (len(titles), titles[topic]) == (count, title)
    assert all(titles.values())
    if description:
        assert read_topics(path, "title,description")[topic].startswith(f"{title} {description}")
        for field in ["title", "desc"] + ["narr"] * ("web" not in name):
            for query in read_topics(path, field).values():
                assert query.split()[0].rstrip(":") not in ("Topic", "Description", "Narrative")


@pytest.mark.parametrize("name", ["cranfield/cran.qry", "cisi/CISI.QRY"])
def test_published_topics_equal_their_converted_form(data, name):
    published = read_topics(data / "original" / name, number_by_position=True)
    converted = read_topics(data / "collections" / name.split("/")[0])
    assert converted.items() <= published.items()
