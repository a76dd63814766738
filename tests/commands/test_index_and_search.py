import io
import subprocess
import sys

import pytest

from tests.folders import make
from tests.samples import topical, write_lines


@pytest.fixture
def indexed(cli, tmp_path):
    done = cli("index", write_lines(tmp_path / "docs.jsonl", topical(40)), "--dim", 16)
    assert (done.status, done.out) == (0, "")
    assert "40 documents" in done.err
    assert "English" in done.err
    return cli


def test_search_prints_hits(indexed):
    hits = indexed(
        "search", "rocket fuel", "-k", 3, "--where", "year<2020", "--explain", "--json"
    ).records
    assert [(hit["rank"], hit["fields"]["topic"]) for hit in hits] == [
        (n, "space") for n in (1, 2, 3)
    ]
    assert {"id", "score", "title", "snippet", "explanation"} <= hits[0].keys()
    shown = indexed("search", "rocket", "fuel", "--where", "year<2020", "--explain").out
    assert hits[0]["snippet"] in shown
    assert "cosine: rocket" in shown
    assert indexed("search", "--like", "d1", "--json").records[0]["fields"]["topic"] == "cooking"


@pytest.mark.parametrize(
    ("query", "remark"),
    [
        ("sattelite", "No document has: sattelite. Did you mean: satellite"),
        ("the who", "stop words"),
        ("", "No hits"),
    ],
)
def test_no_hits_is_no_failure_and_says_why(indexed, query, remark):
    done = indexed("search", query)
    assert (done.status, done.out) == (0, "")
    assert remark in done.err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search", "x", "-i", "nowhere"], 1, "no index at"),
        (["search", "--like", "nobody"], 1, "nobody"),
        (["search"], 2, "give a query"),
        (["search", "x", "--ranker", "bm26"], 2, "Did you mean bm25"),
        (["search", "x", "--where", "colour=red"], 2, "The fields are id, title, topic, year"),
        (["index", "missing.jsonl"], 1, "missing.jsonl"),
        (["index", "docs.jsonl", "--dim", 32], 2, "--rebuild"),
        (["index", "docs.jsonl", "--language", "klingon"], 2, "unknown language"),
        (["index", "docs.jsonl", "-i", "."], 1, "not an index"),
        (["index", "-i", "nowhere"], 1, "no index at"),
        (["index", "--forget", "other.jsonl"], 2, "The sources are: "),
        (["index", "docs.jsonl", "--exclude", "!a"], 2, "no glob"),
        (["delete", "d1", "nobody"], 1, "nothing was deleted"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(indexed, arguments, status, message):
    done = indexed(*arguments)
    assert (done.status, done.out, done.err.count("\n")) == (status, "", 1)
    assert message in done.err
    assert indexed("info", "--json").records[0]["documents"] == 40


def test_an_export_keeps_split_records_and_privacy(cli, tmp_path):
    source = write_lines(tmp_path / "a.jsonl", [{"id": "a", "text": "Some words here. " * 500}])
    source.chmod(0o600)
    cli("index", source, "--passages", "--model", "none")
    cli("export", "-o", "out.jsonl")
    cli("index", "out.jsonl", "-i", "again", "--model", "none")
    first, again = (cli("info", "--json", "-i", i).records[0] for i in (".nearword", "again"))
    assert first["passages"] == again["passages"] > 5
    assert (tmp_path / "out.jsonl").stat().st_mode & 0o077 == 0


def test_export_reads_back_the_same(indexed, monkeypatch):
    assert indexed("delete", "d0", "d1").status == indexed("check").status == 0
    exported = indexed("export")
    assert exported.records == topical(40)[2:]
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(exported.out.encode())))
    )
    monkeypatch.setenv("NEARWORD_INDEX", "copy")
    assert indexed("index", "-", "--model", "none").status == 0
    assert indexed("export").out == exported.out


def test_a_skipped_file_shows_in_the_status_and_in_info(cli, tmp_path):
    (tmp_path / "good.txt").write_text("fine words")
    (tmp_path / "bad.jsonl").write_text("{broken")
    done = cli("index", ".", "--model", "none")
    assert (done.status, "bad.jsonl, line 1" in done.err) == (1, True)
    assert cli("search", "fine", "--json").records[0]["line"] == 1
    assert "bad.jsonl" in cli("info", "--skipped").out


def test_index_says_what_it_left_out_and_needs_no_source_again(cli, tmp_path):
    make(tmp_path / "notes", dict.fromkeys(["a.md", "b.log", "id_rsa", "prod.env"], "words"))
    done = cli("index", "notes", "--exclude", "*.log", "--include", "prod.env", "--model", "none")
    assert done.status == 0
    assert "1 credentials (id_rsa); 1 excluded (b.log)" in done.err
    (tmp_path / "notes").rename(tmp_path / "papers")
    done = cli("index")
    assert (done.status, "--forget" in done.err, "2 documents" in done.err) == (1, True, True)
    assert "Followed" in cli("index", "papers").err
    make(tmp_path / "papers", {"c.md": "more"})
    [report] = cli("index", "--json").records
    assert (report["added"], report["documents"]) == (1, 3)
    assert report["left_out"] == {"credentials": 1, "excluded": 1}
    assert report["left_out_paths"]["credentials"] == [str(tmp_path / "papers/id_rsa")]
    assert cli("index", "--forget", "papers", "--json").records[0]["documents"] == 0


def test_a_document_cannot_steer_the_terminal(cli, tmp_path):
    nasty = "\x1b]0;owned\x07 \x9b2J [bold]word[/bold] \u202e"
    cli(
        "index",
        write_lines(tmp_path / "a.jsonl", [{"title": nasty, "text": nasty}]),
        "--model",
        "none",
    )
    for arguments in (["search", "word"], ["search", "word", "--json"], ["export"]):
        shown = cli(*arguments).out
        assert "[bold]word[/bold]" in shown
        assert not set(shown) & set("\x1b\x07\x9b\u202e")
    assert cli("export").records[0]["text"] == nasty


def test_the_demo_searches_the_standard_library(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("nearword.apps.demo.cache_folder", lambda: tmp_path)
    hits = cli("demo", "create a temporary directory", "--json").records
    assert "tempfile.mkdtemp" in [hit["id"] for hit in hits]
    assert "happens once" not in cli("demo").err


@pytest.mark.parametrize("arguments", [["--help"], ["index", "--help"], ["eval", "--help"]])
def test_help_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "nearword", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage: nearword" in done.stdout
    assert not {"numba", "numpy"} & {line.split()[-1] for line in done.stderr.splitlines()}
