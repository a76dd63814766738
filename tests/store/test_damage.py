"""A damaged or foreign index gives a clear error, and nothing unchecked reaches a kernel."""

import json
import shutil

import msgspec
import numpy as np
import pytest

from nearword import Index, StoreError
from nearword.store.folder import Folder
from tests.samples import scored, topical


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound")
    Index.build(topical(30), path, dim=16).update(topical(2), ["d9"])
    return path


@pytest.fixture
def path(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "index")


def read_everything(path):
    index = Index.open(path)
    found = [
        scored(index.search("rocket oven", 50, ranker)) for ranker in [*index.rankers, "default"]
    ]
    return found, index.search("tax", where="year>2003").ids, list(index.documents())


def test_an_altered_byte_gives_an_error_or_changes_nothing(path):
    expected, random, errors = read_everything(path), np.random.default_rng(0), 0
    names = sorted({"nearword.json", *Folder(path).manifest().parts()})
    for file in [path / name for name in names] * 12:
        original = file.read_bytes()
        altered = bytearray(original)
        altered[random.integers(len(altered))] ^= 1 << random.integers(8)
        file.write_bytes(altered)
        try:
            assert read_everything(path) == expected
        except StoreError:
            errors += 1
            with pytest.raises(StoreError, match=file.name):
                Index.open(path).check()
        file.write_bytes(original)
    assert errors > 50


@pytest.mark.parametrize("share", [0, 0.5, None])
def test_a_cut_off_or_lost_file_is_named(path, share):
    for file in (path / name for name in Folder(path).manifest().parts()):
        original = file.read_bytes()
        file.unlink() if share is None else file.write_bytes(original[: int(len(original) * share)])
        with pytest.raises(StoreError, match=file.name):
            Index.open(path).check()
        with pytest.raises(StoreError, match=file.name):
            read_everything(path)
        file.write_bytes(original)


@pytest.mark.parametrize(
    "name", ["postings.rows", "postings.codes", "postings.starts", "stream.words", "terms.slots"]
)
def test_values_out_of_range_are_caught_even_with_the_right_checksum(path, name):
    folder = Folder(path)
    manifest = folder.manifest()
    first, *others = manifest.segments
    part = folder.read(first.part)
    arrays = {each: part.unchecked(each, np.generic).copy() for each in part._entries}
    arrays[name][1] = 60_000
    changed = msgspec.structs.replace(first, part=folder.write("segment", arrays))
    folder.commit(msgspec.structs.replace(manifest, segments=(changed, *others)))
    with pytest.raises(StoreError, match=name):
        read_everything(path) and Index.open(path).check()


def test_a_newer_format_asks_for_an_upgrade(path):
    (path / "nearword.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(StoreError, match="Upgrade nearword"):
        Index.open(path)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for target in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(StoreError, match="not an index"):
            Index.build(["x"], target, overwrite=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("thesis.txt", "mine")
    ]


def test_another_stemmer_is_warned_of(path, monkeypatch, caplog):
    monkeypatch.setattr("nearword.text.analysis.snowball.VERSION", "99.0")
    Index.open(path)
    assert "--rebuild" in caplog.text
