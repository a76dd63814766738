import os
import threading

import pytest

from nearword import Index, InputError, UsageError
from nearword.indexer.sync import reading
from tests.folders import make, posix
from tests.samples import write_lines


def settle(*files):
    """Date files back, past the tick in which another write could go unseen."""
    for file in files:
        os.utime(file, ns=(0, file.stat().st_mtime_ns - 10**10))


def counts(changes):
    return changes.added, changes.replaced, changes.removed, changes.held_back


def records(*ids):
    return [{"id": id, "text": f"text of {id}"} for id in ids]


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    for number in range(30):
        (folder / f"{number}.txt").write_text(f"note number{number}")
    settle(*folder.iterdir())
    return folder


@pytest.fixture
def index(notes):
    return Index.build(notes, notes / "index", model="none")


def test_only_what_changed_is_read(index, notes, monkeypatch):
    read, real = [], reading.read_file
    monkeypatch.setattr(
        reading, "read_file", lambda file, how: read.append(file.name) or real(file, how)
    )
    before = (notes / "index/nearword.json").stat().st_mtime_ns
    assert (counts(index.sync(notes)), read) == ((0, 0, 0, 0), [])
    assert (notes / "index/nearword.json").stat().st_mtime_ns == before
    (notes / "0.txt").write_text("changed")
    (notes / "1.txt").unlink()
    (notes / "2.txt").touch()
    (notes / "new.md").write_text("fresh")
    assert counts(index.sync(notes)) == (1, 1, 1, 0)
    assert read == ["notes/0.txt", "notes/2.txt", "notes/new.md"]
    assert sorted(index.search("changed fresh number0 number1").ids) == [
        "notes/0.txt",
        "notes/new.md",
    ]


def test_a_write_in_the_same_tick_is_not_missed(index, notes):
    file = notes / "0.txt"
    file.write_text("first")
    stamp = file.stat().st_mtime_ns // 10**9 * 10**9  # as on a file system that counts seconds
    for text in ("first", "again"):
        file.write_text(text)
        os.utime(file, ns=(stamp, stamp))
        index.sync(notes)
    assert index.get("notes/0.txt").text == "again"


def test_other_sources_stay(index, notes, tmp_path):
    index.add(records("mine"))
    index.sync(write_lines(tmp_path / "more.jsonl", records("x")))
    assert counts(index.sync(notes, prune=True)) == (0, 0, 0, 0)
    assert len(index) == 32


def test_a_missing_or_emptied_source_purges_nothing(index, notes, tmp_path):
    for file in notes.glob("*.txt"):
        file.unlink()
    for source in (notes, tmp_path / "nowhere"):
        with pytest.raises(InputError):
            index.sync(source, prune=True)
    assert len(Index.open(index.path)) == 30


def test_many_files_go_only_with_prune(index, notes):
    for number in range(11):
        (notes / f"{number}.txt").unlink()
    (notes / "new.txt").write_text("fresh")
    with pytest.raises(InputError, match=r"11 of its 30 files .* --prune"):
        index.sync(notes)
    assert len(Index.open(index.path)) == 30
    (notes / "new.txt").unlink()
    assert counts(index.sync(notes, prune=True)) == (0, 0, 11, 0)
    assert index.info()["files"] == len(index) == 19


def test_records_follow_the_same_threshold(tmp_path):
    file = write_lines(tmp_path / "a.jsonl", records(*"abcd"))
    index = Index.build(file, model="none")
    settle(write_lines(file, [*records(*"ea"), {"id": "b", "text": "new"}]))
    assert counts(index.sync(file)) == (1, 1, 2, 0)
    assert sorted(document.id for document in index.documents()) == list("abe")
    index.sync(write_lines(file, records(*"abcdefghijkl")))
    with pytest.raises(InputError, match=r"11 of its 12 records .* --prune"):
        index.sync(write_lines(file, records(*"aMNOPQRSTUVWX")))
    assert counts(index.sync(file, prune=True)) == (12, 0, 11, 0)


def test_removing_the_first_row_leaves_no_row_twice(tmp_path):
    file = make(tmp_path, {"a.csv": "text\n" + "\n".join(f"row {n}" for n in range(50))}) / "a.csv"
    index = Index.build(file, model="none")
    file.write_text(file.read_text().replace("row 0\n", ""))
    index.sync(file)
    assert sorted(d.text for d in index.documents()) == sorted(f"row {n}" for n in range(1, 50))


@posix
def test_a_pipe_only_adds(tmp_path):
    index, pipe = Index.build([], model="none"), tmp_path / "pipe.jsonl"
    os.mkfifo(pipe)
    for ids in ("ab", "bc"):
        threading.Thread(target=write_lines, args=(pipe, records(*ids))).start()
        index.sync(pipe)
    assert (counts(index.sync()), len(index)) == ((0, 0, 0, 0), 3)


@posix
def test_a_pipe_is_not_used_up_in_guessing_the_language_of_shards():
    pipe, end = os.pipe()
    os.write(end, b"words")
    os.close(end)
    with open(pipe), pytest.raises(UsageError, match="is a pipe"):  # noqa: PTH123
        Index.build(f"/dev/fd/{pipe}", model="none", shards=2)


def test_many_renamed_files_are_no_loss(index, notes):
    (notes / "old").mkdir()
    for file in list(notes.glob("*.txt")):
        file.rename(notes / "old" / file.name)
    assert counts(index.sync(notes)) == (30, 0, 30, 0)


def test_a_rewrite_with_the_same_size_and_mtime_is_seen(index, notes):
    file = notes / "0.txt"
    mtime = file.stat().st_mtime_ns
    file.write_text("note changed")
    os.utime(file, ns=(0, mtime))
    assert counts(index.sync(notes)) == (0, 1, 0, 0)


def test_with_no_source_the_known_ones_are_synced(index, notes, tmp_path):
    feed = write_lines(tmp_path / "feed.jsonl", records(*"ab"))
    index.sync(feed)
    feed.rename(tmp_path / "away")
    (notes / "new.txt").write_text("fresh")
    assert counts(index.sync(rebuild=True)) == (0, 0, 0, 0)
    changes = index.sync(prune=True)
    assert (counts(changes), list(changes.skipped)) == ((1, 0, 0, 2), [str(feed)])
    assert (list(index.skipped()), len(index)) == ([str(feed)], 33)
    (tmp_path / "away").rename(feed)
    assert not index.sync().skipped
    assert not index.skipped()


def test_a_sync_to_train_keeps_a_programs_edits(tmp_path):
    feed = write_lines(tmp_path / "feed.jsonl", records(*"abc"))
    index = Index.build(feed, dim=8)
    index.update([{"id": "a", "text": "mine " * 50}], delete=["b"])
    changes = index.sync()
    assert (counts(changes), changes.skipped, "b" in index) == ((0, 0, 0, 0), {}, False)
    write_lines(feed, records(*"abcd"))
    assert "from a program" in index.sync().skipped[str(feed)]
    assert (index.get("a").text[:4], len(index)) == ("mine", 2)


def test_a_file_with_no_records_left_purges_nothing(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("id,text\na,words\n")
    index = Index.build(file, model="none")
    file.write_text("id,text\n")
    assert (list(index.sync(file, prune=True).skipped), len(index)) == ([str(file)], 1)


def test_one_id_from_two_sources_needs_replace(tmp_path):
    first, second = (write_lines(tmp_path / f"{n}.jsonl", [{"id": "a", "text": n}]) for n in "xy")
    with pytest.raises(InputError, match=r"twice: at .*x.jsonl, line 1 and at .*y.jsonl, line 1"):
        Index.build([first, second], model="none")
    index = Index.build(first, model="none")
    with pytest.raises(InputError, match=r"y.jsonl, line 1 .* from .*x.jsonl, line 1.*--replace"):
        index.sync(second)
    assert counts(index.sync(second, replace=True)) == (0, 1, 0, 0)
    assert index.get("a").text == "y"


def test_a_record_may_move_between_files_and_may_not_repeat(tmp_path):
    first, second = (
        write_lines(tmp_path / "x.jsonl", records(*"ab")),
        write_lines(tmp_path / "y.jsonl", records("c")),
    )
    index = Index.build(tmp_path, model="none")
    write_lines(first, records("a")), write_lines(second, records(*"bc"))
    assert counts(index.sync(tmp_path)) == (0, 1, 0, 0)
    with pytest.raises(InputError, match="twice"):
        index.sync(write_lines(first, records(*"aa")))


def test_an_unreadable_file_keeps_its_earlier_contents(index, notes):
    file = write_lines(notes / "r.jsonl", records(*"ab"))
    index.sync(notes)
    file.write_text('{"id": "a", "text": "half"}\n{"id": "z", "text": "half"}\n{"id": ')
    (notes / "new.txt").write_text("fresh")
    changes = index.sync(notes, prune=True)
    assert (counts(changes), list(changes.skipped)) == ((1, 0, 0, 0), [str(file)])
    assert "line 3" in Index.open(index.path).skipped()[str(file)]
    assert (index.get("a").text, "b" in index, index.search("half").ids) == ("text of a", True, [])
    write_lines(file, records(*"ab"))
    assert not index.sync(notes).skipped
    assert not index.skipped()


def test_a_deleted_document_that_its_source_still_has_comes_back(index, notes):
    index.delete(["notes/3.txt"])
    index.sync(write_lines(notes.parent / "other.jsonl", records("x")))
    assert counts(index.sync(notes)) == (1, 0, 0, 0)


def test_field_names_are_remembered_for_each_file(tmp_path):
    file = write_lines(tmp_path / "a.jsonl", [{"sku": "k1", "blurb": "red", "text": "other"}])
    index = Index.build(file, model="none", id_field="sku", text_fields=["blurb"])
    index.sync(write_lines(file, [{"sku": "k1", "blurb": "blue", "text": "other"}]))
    assert index.search("blue").ids == ["k1"]


def test_other_options_need_a_rebuild(index, notes):
    index.sync(notes, model="none", language="en", stem=True, threads=1)
    for option in ({"stem": False}, {"language": "de"}, {"model": "cbow"}):
        with pytest.raises(UsageError, match="--rebuild"):
            index.sync(notes, **option)
    for file in notes.glob("*.txt"):
        file.unlink()
    index.rebuild(model="cbow", window=3, stem=False)
    index.rebuild(model="lsa", dim=8)
    options = index.info()["options"]
    assert (options["stem"], options["dim"], "window" in options, len(index)) == (
        False,
        8,
        False,
        30,
    )


@pytest.mark.parametrize("text", ["{broken", "[]"])
def test_a_failed_first_build_leaves_nothing(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError):
        Index.build(tmp_path / "a.json", tmp_path / "index")
    assert not (tmp_path / "index").exists()
