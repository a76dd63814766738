import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from nearword import Index
from nearword.text.sources import walk
from tests.folders import as_first_released, contents, make, pem, posix


def has_bytes(index, word):
    return any(word in file.read_bytes() for file in index.path.iterdir())


@pytest.mark.parametrize("name", ["id_rsa", "key.txt", "ignored.md"])
def test_a_secret_in_an_earlier_index_goes_with_its_bytes(tmp_path, name):
    files = {f"{n}.md": "plain words" for n in range(20)} | {".ignore": "ignored.md"}
    notes = make(tmp_path / "notes", files | {name: "hunter2 " + pem() * (name == "key.txt")})
    Index.build(notes, tmp_path / "index", include=[name], dim=8)
    index = as_first_released(tmp_path / "index")
    assert has_bytes(index, b"hunter2")
    changes = index.sync()
    assert (changes.removed, changes.replaced, len(index)) == (1, 0, 20)
    assert not has_bytes(index, b"hunter2")
    assert index.info()["word_vectors"]


def test_what_a_rule_leaves_out_goes_however_much_it_is(tmp_path):
    notes = make(tmp_path / "notes", {f"{n}.md": "words" for n in range(20)})
    index = Index.build(notes, model="none")
    make(notes, {".ignore": "*.md"})
    changes = index.sync(notes)
    assert (changes.removed, changes.left_out) == (20, {"ignored": 20, "hidden": 1})


def test_globs_are_remembered_until_the_other_option_names_them(tmp_path):
    notes = make(tmp_path / "notes", dict.fromkeys(["a.md", "sub/b.log", "sub/c.md", "x.env"], "x"))
    index = Index.build(notes, exclude=["*.log"], include=["x.env"], model="none")
    for sources in ([], [notes], [notes / "sub"]):
        index.sync(*sources)
        assert {*contents(index)} == {"notes/a.md", "notes/sub/c.md", "notes/x.env"}
    index.sync(include=["*.log"], exclude=["x.env"])
    index.sync(notes)
    assert {*contents(index)} == {"notes/a.md", "notes/sub/c.md", "notes/sub/b.log"}


@pytest.mark.parametrize("option", ["forget", "exclude"])
def test_a_named_secret_is_read_until_it_is_taken_back(tmp_path, option):
    notes = make(tmp_path / "notes", {"a.md": "words", "key.txt": pem()})
    index = Index.build(notes, model="none")
    index.sync(notes / "key.txt")
    for _ in range(2):
        assert (index.sync(notes).left_out, len(index)) == ({}, 2)
    index.sync(**{option: [str(notes / "key.txt")]})
    index.sync(notes)
    assert {*contents(index)} == {"notes/a.md"}


def test_a_secret_among_the_names_that_a_shell_expands_is_left_out(tmp_path):
    notes = make(tmp_path / "notes", {"a.md": "words", "key.txt": pem(), "prod.env": "A=b"})
    index = Index.build(sorted(notes.iterdir()), model="none")
    assert ({*contents(index)}, index.sync().left_out) == ({"a.md"}, {"credentials": 2})
    index.sync(*notes.iterdir(), include=["*.env"])
    index.sync()
    assert {*contents(index)} == {"a.md", "prod.env"}


def test_unchanged_files_are_not_opened(tmp_path, monkeypatch):
    notes = make(tmp_path / "notes", {"a.md": "words", "README": "words"})
    index = Index.build(notes, model="none")
    for name in ("holds_credentials", "is_readable"):
        monkeypatch.setattr(walk, name, pytest.fail)
    assert index.sync(notes).removed == 0


@pytest.fixture
def public():
    """A folder that everyone can reach, as pytest's own are private."""
    folder, umask = Path(tempfile.mkdtemp(dir="/tmp")), os.umask(0o022)
    folder.chmod(0o755)
    yield make(folder, {"home/notes/sub/a.md": "words", "home/notes/id_rsa": "x"})
    os.umask(umask)
    shutil.rmtree(folder)


def shared(path):
    """Which bits for the group and others are on any of the index's files."""
    bits = 0
    for each in (path, *path.iterdir()):
        bits |= stat.S_IMODE(each.stat().st_mode) & 0o055
    return bits


@posix
@pytest.mark.parametrize(
    ("name", "mode", "expected"),
    [
        ("home/notes/id_rsa", 0o600, 0o055),
        ("home", 0o711, 0o055),
        ("home", 0o750, 0o050),
        ("home", 0o744, 0),
        ("home/notes/sub", 0o700, 0),
        ("home/notes/sub/a.md", 0o640, 0o050),
        ("home/notes/sub/a.md", 0o604, 0),
    ],
)
def test_an_index_is_as_private_as_its_sources(public, name, mode, expected):
    (public / "link").symlink_to(public / "home/notes")
    (public / "a.md").symlink_to(public / "home/notes/sub/a.md")
    earlier = Index.build(public / "home/notes", public / "earlier", model="none")
    assert shared(earlier.path) == 0o055
    (public / name).chmod(mode)
    earlier.sync()
    earlier.add(["more"])
    later = [Index.build(public / s, public / f"{s}.index", model="none") for s in ("link", "a.md")]
    assert [shared(index.path) for index in (earlier, *later)] == [expected] * 3


@posix
def test_another_groups_access_is_not_the_indexs(public):
    file = public / "home/notes/sub/a.md"
    others = {*os.getgroups(), *([1] if os.getuid() == 0 else [])} - {file.stat().st_gid}
    if not others:
        pytest.skip("needs a second group")
    os.chown(file, -1, others.pop())
    file.chmod(0o640)
    assert shared(Index.build(file, public / "index", model="none").path) == 0


@posix
def test_standard_input_is_private_if_its_file_is(public, monkeypatch):
    (public / "home/notes/sub/a.md").chmod(0o600)
    pipe, end = os.pipe()
    os.write(end, b"words")
    os.close(end)
    for behind, expected in (pipe, 0o055), (public / "home/notes/sub/a.md", 0):
        with open(behind) as stdin:  # noqa: PTH123
            monkeypatch.setattr(sys, "stdin", stdin)
            index = Index.build("-", public / str(expected), model="none")
        assert (shared(index.path), index.sync().skipped) == (expected, {})
