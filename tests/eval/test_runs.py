import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword.errors import InputError
from nearword.eval import evaluate, format_run, read_run, write_run
from nearword.eval.ids import trec_id

CLEAN = "1 Q0 a 1 2.5 tag\n1 Q0 b 2 -1e1 tag\n2 Q0 a 1 3 tag\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(" ", "\t").encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        b"# a note\n\n1 Q0 a 1 2.5\n# 1 b 1 9 tag\n2 Q0 a 1 3 tag and more\n1 Q0 b 2 -10 tag",
    ],
)
def test_a_run_as_people_save_it(tmp_path, content):
    (tmp_path / "run").write_bytes(content)
    assert read_run(tmp_path / "run") == {"1": {"a": 2.5, "b": -10}, "2": {"a": 3}}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 Q0 a 3 1 tag", "line 4: document a is listed twice"),
        ("1 Q0 c 3 nan tag", "line 4: document c has the score NaN"),
        ("1 Q0 c 3 high tag", "line 4: .* is not a line of a run"),
        ("1 Q0 my file 3 0.5 tag", "line 4: .* is not a line of a run"),
        ("1 0 c 1", "line 4: .* is not a line of a run"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "run").write_text(CLEAN + line)
    with pytest.raises(InputError, match=message):
        read_run(tmp_path / "run")


def test_an_empty_file_is_not_a_run(tmp_path):
    (tmp_path / "run").touch()
    with pytest.raises(InputError, match="empty"):
        read_run(tmp_path / "run")


@given(
    st.dictionaries(
        st.text("ab !#\xa0", min_size=1, max_size=3),
        st.sampled_from([-100.000001, -100.000002, -100.000003, 0.0, 1e-60]) | st.floats(-9, 9),
    )
)
def test_a_written_run_keeps_its_order_when_read_as_float32(scores):
    lines = [line.split() for line in "".join(format_run({"q 1": scores})).splitlines()]
    ours = sorted(scores, key=lambda id: (scores[id], id), reverse=True)
    theirs = sorted(lines, key=lambda line: (np.float32(line[4]), line[2]), reverse=True)
    assert [line[2] for line in theirs] == [trec_id(id) for id in ours]
    assert [int(line[3]) for line in theirs] == list(range(1, len(scores) + 1))
    assert [float(line[4]) for line in theirs] == pytest.approx([scores[id] for id in ours], 1e-5)


@pytest.mark.parametrize("judged_as", ["my notes.md", "my%20notes.md"])
def test_ids_with_spaces_survive_the_file(tmp_path, judged_as):
    write_run({"#1 a": {"other": 2.0, "my notes.md": 1.0}}, tmp_path / "run")
    assert evaluate({"#1 a": {judged_as: 1}}, tmp_path / "run", "RR").means == {"RR": 0.5}


@pytest.mark.parametrize("scores", [{"a": float("nan")}, {"a b": 1.0, "a%20b": 2.0}])
def test_a_failed_write_keeps_the_old_file(tmp_path, scores):
    (tmp_path / "run").write_text(CLEAN)
    with pytest.raises(InputError, match="topic 2"):
        write_run({"1": {"a": 1.0}, "2": scores}, tmp_path / "run")
    assert (tmp_path / "run").read_text() == CLEAN
