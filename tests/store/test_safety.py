"""Lost files, permissions, other file systems, and writers that meet."""

import errno
import os
import shutil
import stat
import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import pytest

from nearword import Index, InputError, StoreError, UsageError, durability
from nearword.store import folder
from nearword.store.snapshot import Snapshot
from tests.folders import make
from tests.samples import topical, write_lines

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")


@pytest.fixture
def path(tmp_path):
    Index.build(topical(30), tmp_path / "index", dim=16, stem=False).update(["one more"], ["d9"])
    return tmp_path / "index"


def contents(path):
    return {file.name: file.read_bytes() for file in path.glob("*.part")}


def stored(index):
    return {document.id: document.record() for document in index.documents()}


def test_a_lost_manifest_is_refused_and_recovered(path, cli, tmp_path):
    expected, before = Index.open(path), contents(path)
    (path / "nearword.json").unlink()
    source = write_lines(tmp_path / "more.jsonl", topical(2))
    for arguments in ([source], ["nowhere"], ["--rebuild"]):
        refusal = cli("index", "-i", path, *arguments)
        assert (refusal.status, "nearword recover" in refusal.err) == (1, True)
    for write in (lambda: Index.build(["x"], path, overwrite=True), lambda: expected.add(["x"])):
        with pytest.raises(StoreError, match="nearword recover"):
            write()
    assert contents(path) == before
    assert cli("recover", "-i", path).status == 0
    assert Index.open(path).info() == expected.info()
    assert stored(Index.open(path)) == stored(expected)


def test_a_manifest_that_goes_during_a_write_takes_nothing_along(path):
    def records():
        (path / "nearword.json").unlink()
        yield 3.5

    expected = stored(Index.open(path))
    with pytest.raises(InputError):
        Index.open(path).add(records())
    assert stored(Index.recover(path)) == expected


@pytest.mark.parametrize("manifest", [None, "{cut off"])
def test_with_no_backup_the_segments_are_salvaged(tmp_path, manifest, caplog):
    path = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "index")
    Index.open(path).add([{"id": "d0", "text": "the newer text"}])
    expected = stored(Index.open(path))
    for name in ("nearword.json", "nearword.backup"):
        (path / name).unlink()
    if manifest:
        (path / "nearword.json").write_text(manifest)
    index = Index.recover(path)
    index.check()
    assert stored(index).items() >= expected.items()
    assert index.search("quokka")[0].page == 2
    assert "deleted may be back" in caplog.text


def test_recovery_leaves_a_newer_format_alone(path):
    manifest = path / "nearword.json"
    manifest.write_text(newer := manifest.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(StoreError, match="Upgrade nearword"):
        Index.recover(path)
    assert manifest.read_text() == newer


@posix
@pytest.mark.parametrize("lost", [["nearword.json"], ["nearword.json", "nearword.backup"]])
def test_recovery_never_widens_permissions(path, lost):
    for file in path.iterdir():
        file.chmod(0o600)
    for name in lost:
        (path / name).unlink()
    Index.recover(path).add(["more"])
    written = [file.stat() for file in path.iterdir() if file.stat().st_size > 2]
    assert {stat.S_IMODE(each.st_mode) for each in written} == {0o600}


def test_a_backup_serves_though_a_derived_file_is_lost_too(path):
    expected = stored(Index.open(path))
    for file in (path / "nearword.json", *path.glob("column-*")):
        file.unlink()
    index = Index.recover(path)
    index.rebuild()
    assert (stored(index), index.info()["options"]["stem"]) == (expected, False)


def test_a_writer_that_dies_just_after_its_commit_leaves_a_true_backup(path):
    program = (
        "import os, sys; from nearword import Index; from nearword.store import folder;"
        "real = folder.rename_over; folder.rename_over = lambda *a: (real(*a), os._exit(9));"
        "Index.open(sys.argv[1]).add([{'id': 'last', 'text': 'words'}])"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == 9
    (path / "nearword.json").unlink()
    assert "last" in Index.recover(path)


def test_a_lost_segment_costs_only_its_own_documents(path, caplog):
    lost = folder.Folder(path).manifest().segments[-1].part
    (path / lost).unlink()
    index = Index.recover(path)
    index.check()
    assert (len(index), lost in caplog.text, bool(index.search("rocket"))) == (29, True, True)


@pytest.mark.parametrize("lost", ["sources-*", "nearword.[jb]*"])
def test_a_recovered_index_follows_its_sources(tmp_path, lost):
    notes = make(tmp_path / "notes", {"a.md": "first", "sub/b.md": "second"})
    Index.build(notes, tmp_path / "index", model="none")
    for file in (tmp_path / "index").glob(lost):
        file.unlink()
    index = Index.recover(tmp_path / "index")
    (notes / "a.md").unlink()
    index.sync()
    assert [*stored(index)] == ["notes/sub/b.md"]


@posix
def test_a_strict_umask_shuts_no_reader_out(path):
    before, umask = (path / "nearword.json").stat().st_mode, os.umask(0o077)
    try:
        Index.open(path).rebuild(stem=True)
    finally:
        os.umask(umask)
    assert {file.stat().st_mode for file in path.glob("*.[jp]*")} == {before}


def test_what_a_killed_first_build_left_is_no_lost_index(tmp_path):
    program = (
        "import os, sys; from nearword import Index; from nearword.store.folder import Folder;"
        "Folder.commit = lambda *_: os._exit(9); Index.build(['x'], sys.argv[1], model='none')"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == 9
    left = contents(tmp_path).keys()
    assert Index.build(["other words"], tmp_path, model="none").search("words")
    assert left
    assert left.isdisjoint(contents(tmp_path))


@pytest.mark.parametrize("kind", ["model", "column"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"")])
def test_export_and_rebuild_need_no_derived_file(path, cli, kind, damage):
    exported = cli("export", "-i", path).out
    for file in path.glob(f"{kind}-*"):
        damage(file)
    assert "--rebuild" in cli("search", "-i", path, "rocket").err
    assert cli("export", "-i", path).out == exported != ""
    assert cli("index", "-i", path, "--rebuild").status == 0
    assert cli("check", "-i", path).status == 0
    assert cli("export", "-i", path).out == exported


@pytest.mark.parametrize("create", [False, True])
def test_a_removed_index_is_not_made_anew(path, create):
    index = Index.open(path, create=create)
    shutil.rmtree(path)
    with pytest.raises(StoreError, match="removed while it was open"):
        index.add(["text"])
    assert not path.exists()


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_write_from_inside_a_write_is_an_error(path, in_memory):
    index = Index.build(["text"], model="none") if in_memory else Index.open(path)

    def records():
        (index if in_memory else Index.open(path)).delete(["0"])
        yield "more"

    before = stored(index)
    with pytest.raises(UsageError, match="changing the index already"):
        index.add(records())
    assert stored(index) == before
    index.add(["more"])


def test_refresh_never_goes_back_to_an_older_commit(path, monkeypatch):
    index, real = Index.open(path), Snapshot.latest
    Index.open(path).add([{"id": "earlier", "text": "x"}])
    adder = threading.Thread(target=index.add, args=([{"id": "later", "text": "x"}],))

    def overtaken(*arguments):
        monkeypatch.undo()
        snapshot = real(*arguments)
        adder.start()
        while "later" not in Index.open(path):
            time.sleep(0.01)
        return snapshot

    monkeypatch.setattr(Snapshot, "latest", overtaken)
    assert index.refresh()
    adder.join()
    assert "later" in index


def test_writers_that_wait_behind_a_failed_first_build_take_turns(tmp_path):
    path, failing = tmp_path / "index", threading.Event()

    def bad_records():
        failing.set()
        time.sleep(0.2)
        yield 3.5

    def write(name):
        failing.wait()
        index = Index.open(path, create=True)
        for number in range(5):
            index.add([{"id": f"{name}{number}", "text": "words"}])

    writers = [threading.Thread(target=write, args=(name,)) for name in "xyz"]
    for writer in writers:
        writer.start()
    with pytest.raises(InputError):
        Index.build(bad_records(), path)
    for writer in writers:
        writer.join()
    assert len(Index.open(path)) == 15


@posix
@pytest.mark.parametrize("narrowed", ["files", "folder"])
def test_a_write_never_widens_permissions(path, narrowed):
    if narrowed == "files":
        for file in path.iterdir():
            file.chmod(0o640)
    else:
        folder.Folder(path).restrict(0o750)
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path / "nearword.json", *owner)
    Index.open(path).rebuild(stem=True)
    written = [file.stat() for file in path.iterdir() if file.stat().st_size > 2]
    assert {(stat.S_IMODE(s.st_mode), s.st_uid, s.st_gid) for s in written} == {(0o640, *owner)}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_does_not_see_the_index(path):
    subprocess.run(["git", "init", "-q", path.parent], check=True)
    status = ["git", "-C", path.parent, "status", "--porcelain"]
    assert subprocess.run(status, capture_output=True, check=True).stdout == b""
    (path / ".gitignore").unlink()  # as one does who wants to commit the index
    Index.open(path).add(["more"])
    assert subprocess.run(status, capture_output=True, check=True).stdout == b"?? index/\n"


def test_the_files_of_the_commit_before_stay_for_a_while(path, monkeypatch):
    index, before = Index.open(path), folder.Folder(path).manifest().parts()
    index.retrain()
    gone = before - folder.Folder(path).manifest().parts()
    index.delete(["never there"])
    assert gone
    assert gone <= contents(path).keys()
    monkeypatch.setattr(folder, "RETIRED_SECONDS", 0)
    index.delete(["never there"])
    assert gone.isdisjoint(contents(path))


def test_a_commit_waits_for_a_reader_that_blocks_renaming(path, monkeypatch):
    refusals, real = [PermissionError()] * 3, Path.replace

    def replace(source, target):
        if target.name == "nearword.json" and refusals:
            raise refusals.pop()
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    Index.open(path).delete(["d0"])
    assert (refusals, "d0" in Index.open(path)) == ([], False)


@posix
@pytest.mark.parametrize(("code", "works"), [(errno.EINVAL, True), (errno.EIO, False)])
def test_a_mount_that_cannot_sync_folders_works(path, monkeypatch, code, works):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    if works:
        Index.open(path).delete(["d0"])
    else:
        with pytest.raises(StoreError, match="as it was"):
            Index.open(path).delete(["d0"])
    assert ("d0" not in Index.open(path)) == works


def test_macos_flushes_the_drives_cache(monkeypatch):
    calls = []
    fcntl = types.SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda *arguments: calls.append(arguments))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(sys, "platform", "darwin")
    durability.sync_file(7)
    assert calls == [(7, 51)]
