import json
import runpy
import sys
from pathlib import Path

import pytest
import uvicorn
from fastapi.testclient import TestClient

EXAMPLES = Path(__file__).parents[1] / "examples"
TEXTS = {
    "tides": "The moon pulls the sea, and so makes the tides. <script>alert(1)</script>",
    "bread": "Yeast makes dough rise before it is baked.",
    "roses": "Prune roses late in winter.",
    "owls": "Owls hunt mice at night.",
    "maps": "A compass points north.",
}


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def notes(tmp_path):
    for name, text in TEXTS.items():
        (tmp_path / f"{name}.txt").write_text(text)
    return tmp_path


def test_web_app(run, notes, monkeypatch):
    apps = []
    monkeypatch.setattr(uvicorn, "run", lambda app, host: apps.append(app))
    run("web_app.py", notes)
    client = TestClient(apps[0], "http://localhost")
    page = client.get("/", params={"q": 'moon "><script>'}).text
    assert "<mark>moon</mark>" in page and "alert" in page and "<script>" not in page
    assert "<ol></ol>" in client.get("/").text


def test_question_prompt(run, notes):
    prompt = run("question_prompt.py", notes, "Why does dough rise?")
    assert f"[1] {notes.name}/bread.txt, line 1\n{TEXTS['bread']}" in prompt
    assert prompt.endswith("Question: Why does dough rise?\n")


def test_experiment(run, tmp_path):
    def write(name, texts):
        lines = (json.dumps({"_id": id, "text": text}) for id, text in texts.items())
        (tmp_path / name).write_text("\n".join(lines))

    write("corpus.jsonl", {f"{id}{n}": text for id, text in TEXTS.items() for n in range(3)})
    write(
        "queries.jsonl", dict(zip(TEXTS, ["moon", "yeast", "prune", "mice", "north"], strict=True))
    )
    (tmp_path / "qrels").mkdir()
    judged = "".join(f"{id}\t{id}{n}\t1\n" for id in TEXTS for n in range(3))
    (tmp_path / "qrels" / "test.tsv").write_text(f"query-id\tcorpus-id\tscore\n{judged}")
    printed = run("experiment.py", tmp_path)
    (baseline,) = (line for line in printed.splitlines() if line.startswith("| bm25"))
    assert baseline.count("1.000") == 2 and "| default" in printed and "held-out" in printed


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_with_no_arguments_each_says_how_to_run_it(run, example):
    with pytest.raises(SystemExit, match=f"python examples/{example}"):
        run(example)
