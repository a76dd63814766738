"""Kills, full disks and other writers, with real processes."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from nearword import Index, StoreError
from nearword.store import folder
from tests.samples import topical

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")


def started(work):
    """A child at work. Until then, an interrupt would land in the child's copy of pytest."""
    context = multiprocessing.get_context("fork")
    running = context.RawValue("b", 0)

    def run():
        running.value = 1
        work()

    child = context.Process(target=run)
    child.start()
    while not running.value:
        time.sleep(0.001)
    return child


def generation(number):
    """A commit that replaces a few of the documents, and stamps them."""
    return [record | {"generation": number} for record in topical(8, seed=number)]


def generation_of(path):
    index = Index.open(path)
    index.check()
    (number,) = {index.get(f"d{n}").fields["generation"] for n in range(8)}
    assert len(index) == 20
    assert index.search("rocket")
    return number


def leftovers(path):
    manifest = folder.Folder(path).manifest()
    return {file.name for file in path.glob("*.part")} - manifest.parts() - {*manifest.retired}


@pytest.fixture
def path(tmp_path):
    Index.build(topical(20), tmp_path / "index", dim=16).add(generation(0))
    generation_of(tmp_path / "index")
    return tmp_path / "index"


def test_two_hundred_kills_leave_the_old_state_or_the_new(path):
    random, durable = np.random.default_rng(0), multiprocessing.RawValue("q", 0)

    def write():
        index = Index.open(path)
        while True:
            index.add(generation(durable.value + 1))
            durable.value += 1

    began = time.perf_counter()
    Index.open(path).add(generation(0))
    one_write, interrupted = time.perf_counter() - began, 0
    for kill in range(220):
        child = started(write)
        time.sleep(0.005 + random.random() * 4 * one_write)
        os.kill(child.pid, signal.SIGKILL if kill < 200 else signal.SIGINT)
        child.join(2)
        child.kill()  # Python drops an interrupt that lands in a finaliser
        child.join()
        interrupted += bool(leftovers(path))
        found = generation_of(path)
        assert found in (durable.value, durable.value + 1)
        durable.value = found
    assert interrupted > 20
    assert durable.value > 10
    Index.open(path).add(generation(1))
    assert not leftovers(path)


def test_a_write_that_the_system_refuses_changes_nothing(path):
    import resource

    def write():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        with pytest.raises(StoreError, match="as it was"):
            Index.open(path).add(generation(1))

    child = started(write)
    child.join()
    assert (child.exitcode, generation_of(path), leftovers(path)) == (0, 0, set())


def test_a_full_disk_and_a_read_only_one(path, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a small disk here")
    try:
        copy, outcomes = shutil.copytree(path, disk / "index"), []
        for number, spare in enumerate(range(0, 200_000, 4096), 1):
            (disk / "ballast").unlink(missing_ok=True)
            (disk / "ballast").write_bytes(bytes(max(shutil.disk_usage(disk).free - spare, 0)))
            before = generation_of(copy)
            try:
                Index.open(copy).add(generation(number))
                outcomes.append(generation_of(copy) == number and "new")
            except StoreError:
                outcomes.append(generation_of(copy) == before and "old")
        assert set(outcomes) == {"old", "new"}
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        assert generation_of(copy) == number
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_two_writers_lose_nothing_while_a_reader_reads(path):
    def write(name):
        index = Index.open(path)
        for number in range(25):
            index.add([{"id": f"{name}{number}", "text": "rocket"}])

    writers = [started(lambda name=name: write(name)) for name in "xy"]
    sizes = []
    while any(writer.is_alive() for writer in writers):
        index = Index.open(path)
        assert index.search("rocket")[0].snippet
        sizes.append(len(index))
    assert [writer.exitcode for writer in writers] == [0, 0]
    assert sizes == sorted(sizes)
    assert len(Index.open(path)) == 70


def test_a_second_writer_is_told(path, monkeypatch):
    monkeypatch.setattr(folder, "LOCK_SECONDS", 0.1)
    with folder.Folder(path).locked(), pytest.raises(StoreError, match="still writing"):
        Index.open(path).delete(["d0"])
