from contextlib import suppress

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from nearword.errors import InputError, NearwordError
from nearword.eval import read_qrels


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "qrels").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_qrels(tmp_path / "qrels", **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "1 0 é 2\n1 0 007 0\n2 0 é -1\n",
        "# a note\r\n1\tQ0\té\t2\r\n\r\n  1  0\t007 0\r\n2 4.5 é -1\r\n2 0 é -1",
        "query-id\tcorpus-id\tscore\n1\té\t2\n1\t007\t0\n2\té\t-1\n",
        "query-id\tcorpus-id\tscore\n1\té\t2\n1\t007\t0\n2\té\t-1\n".encode("utf-16"),
        "1\té\t2.0\n1\t007\t0.0\n2\té\t-1.0\n",
        "qid iter docno rel\n1 0 é 2\n1 0 007 0\n2 0 é -1\n",
        '"1","é","2"\n"1","007","0"\n"2","é","-1"\n'.encode("utf-8-sig"),
        "My grades;;;\n;;;\nDoc ID;Relevance;Query ID;\né;2,0;1;\n007;0;1;\né;-1;2;\n;;;\n",
    ],
)
def test_judgments_as_people_save_them(read, content):
    assert read(content) == {"1": {"é": 2, "007": 0}, "2": {"é": -1}}


def test_tabs_let_an_id_hold_spaces(read):
    assert read("q1\t2020 report.pdf\t1\n") == {"q1": {"2020 report.pdf": 1}}


@pytest.mark.parametrize("content", ["1 28\n1 35\n", "01 0028 0 0\n 1   35\t0\t0.000000\n"])
def test_smart_lists_the_relevant_pairs(read, content):
    assert read(content) == {"1": {"28": 1, "35": 1}}


def test_cranfield_codes_are_reversed_aloud_and_can_be_chosen(read, caplog):
    caplog.set_level("INFO")
    codes = "1 7 1\n1 8 4\n1 9 -1\n"
    assert read(codes) == {"1": {"7": 4, "8": 1, "9": 0}}
    assert "--no-cranfield-codes" in caplog.text
    assert read(codes, cranfield_codes=False) == {"1": {"7": 1, "8": 4, "9": -1}}
    assert read("1 7 1\n1 8 4\n") == {"1": {"7": 1, "8": 4}}
    assert read("1 7 1\n1 8 4\n", cranfield_codes=True) == {"1": {"7": 4, "8": 1}}
    with pytest.raises(InputError, match="0 is not one of Cranfield's codes"):
        read("1 7 0\n", cranfield_codes=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no judgments"),
        ("query-id\tcorpus-id\tscore\n", "no judgments"),
        ("1 0 a 1\n1 0 b\n", "line 2: '1 0 b' does not fill"),
        ("1 0 a 1\n1 0 b 0.5\n", "line 2: the grade '0.5'"),
        ("1 0 a 1\n1 0 b 1\n1 0 a 2\n", "line 3: .* but 1 further up"),
        ("1 Q0 a 1 2.5 tag\n", "line 1: this looks like a run"),
        ("query-id\tscore\n1\t2\n", "line 1: the header has no corpus-id"),
        ("qid,docid,stars\n1,a,3\n", "score or relevance"),
        ("1\tfirst query\n2\tsecond query\n", "looks like topics"),
    ],
)
def test_a_bad_file_names_its_fault(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.lists(st.sampled_from([*'01 \t\n,;"#-.a²', "qid", "docid", "score", " 0 "])))
def test_any_text_gives_judgments_or_our_error(read, pieces):
    with suppress(NearwordError):
        assert all(read("".join(pieces)).values())


@pytest.mark.parametrize("name", ["qrels.dl19-passage.txt", "qrels.web.201-250.txt"])
def test_trec_files_read_as_pytrec_eval_reads_them(data, name):
    path = data / "formats" / "topics" / name
    assert read_qrels(path) == pytrec_eval.parse_qrel(path.read_text().splitlines())


@pytest.mark.parametrize("name", ["cranfield/cranqrel", "cisi/CISI.REL"])
def test_published_judgments_equal_their_converted_form(data, name):
    relevant = {
        topic: {document: grade for document, grade in grades.items() if grade}
        for topic, grades in read_qrels(data / "original" / name).items()
    }
    assert relevant == read_qrels(data / "collections" / name.split("/")[0])
