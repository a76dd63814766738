import os
import random
import shutil

import pytest

from nearword import Index, InputError
from tests.folders import as_first_released, contents, fresh, make, pem, posix

SEEDS = int(os.environ.get("SEEDS", 12))
FILES = {f"sub/{n}.md": f"note {n}\nand its second line {n}" for n in range(15)} | {
    "a.md": "first note",
    "rows.csv": "text\n" + "\n".join(f"row {n}" for n in range(20)),
}


@pytest.fixture
def notes(tmp_path):
    return make(tmp_path / "project/notes", FILES)


@pytest.fixture
def index(notes):
    return Index.build(notes, notes.parent / ".nearword", model="none")


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(("place", "named"), [("papers", "papers"), ("all/2024", "all")])
def test_a_moved_folder_is_followed(index, notes, place, named, released):
    index = as_first_released(index.path) if released else index
    shutil.copytree(notes, notes.parent / place, copy_function=shutil.copy2)
    shutil.rmtree(notes)
    make(notes.parent / place, {"a.md": "edited"})
    assert index.sync(notes.parent / named).moved == {str(notes): str(notes.parent / place)}
    assert contents(index) == fresh(notes.parent / named)
    assert not index.sync().skipped


def test_globs_move_with_their_folder(notes):
    index = Index.build(notes, exclude=["notes/sub", str(notes / "a.md")], model="none")
    index.sync(notes.rename(notes.with_name("papers")))
    assert {id.partition(":")[0] for id in contents(index)} == {"papers/rows.csv"}


def test_a_renamed_file_keeps_its_fields(tmp_path):
    old = make(tmp_path, {"a.csv": "sku,blurb\nk1,red thing\nk2,blue thing\n"}) / "a.csv"
    index = Index.build(old, id_field="sku", model="none")
    index.sync(new := old.rename(tmp_path / "b.csv"))
    assert {d.id: d.source for d in index.documents()} == {"k1": str(new), "k2": str(new)}


def test_a_doubtful_move_is_refused(notes, tmp_path):
    index = Index.build(notes / "rows.csv", model="none")
    (notes / "rows.csv").unlink()
    new = make(tmp_path, {"new.csv": FILES["rows.csv"] + "\none more"}) / "new.csv"
    with pytest.raises(InputError, match=r"rows.csv has gone.*--replace"):
        index.sync(new)
    index.sync(new, replace=True)
    assert contents(index) == fresh(new)


def test_batches_that_are_deleted_after_indexing_all_stay(tmp_path):
    index = Index.build([], model="none")
    for n in range(3):
        index.sync(batch := make(tmp_path / f"batch{n}", {"data.csv": f"id,text\n{n},words\n"}))
        shutil.rmtree(batch)
    assert len(index) == 3
    assert index.sync(forget=[tmp_path / "batch1"]).removed == 1
    assert (len(index.sync().skipped), sorted(contents(index))) == (2, ["0", "2"])


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("source", ["notes", "."])
@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_project_takes_its_index_along(notes, tmp_path, carry, source, named):
    Index.build(notes.parent / source, notes.parent / ".nearword", model="none")
    carry(notes.parent, tmp_path / "copy")
    make(tmp_path / "copy", {"notes/a.md": "edited"})
    index = Index.open(tmp_path / "copy/.nearword")
    index.sync(*[tmp_path / "copy" / source] * named)
    assert contents(index) == fresh(tmp_path / "copy" / source)


def test_an_index_moved_alone_keeps_its_sources(notes, tmp_path):
    expected = contents(Index.build(notes, notes / ".nearword", model="none"))
    make(tmp_path / "server", {"a.md": "another file"})
    index = Index.open(shutil.move(notes / ".nearword", tmp_path / "server"))
    assert (index.sync().moved, contents(index)) == ({}, expected)


@posix
def test_a_folder_reached_through_a_link_is_one_source(index, notes, tmp_path):
    (link := tmp_path / "link").symlink_to(notes)
    make(notes, {"sub/0.md": "edited"})
    for source in (link / "sub", link):
        index.sync(source)
        assert contents(index) == fresh(notes) == fresh(notes, link)
    index = Index.build(link, model="none")
    index.sync(notes.parent)
    assert contents(index) == fresh(notes.parent)


def test_nested_sources_hold_each_file_once(notes):
    index = Index.build([notes / "sub", notes / "a.md"], model="none")
    index.sync(notes)
    assert contents(index) == fresh(notes) == fresh(notes, notes / "sub")
    (notes / "a.md").unlink()
    assert not index.sync().skipped
    index.sync(notes / "sub/0.md")
    make(notes, {".ignore": "sub"})
    assert index.sync().removed == 15
    index.sync(notes / "sub")
    assert index.sync().removed == 0
    index.sync(forget=[notes])
    assert contents(index) == fresh(notes / "sub")


def change(draw, root):
    """One thing that people do to a folder."""
    everything = sorted(root.rglob("[!.]*"))
    files = [path for path in everything if path.is_file() and not path.is_symlink()]
    folders = [path for path in everything if path.is_dir() and not path.is_symlink()]
    file, folder, word = draw.choice(files), draw.choice([root, *folders]), f"w{draw.random()}"
    match draw.choice(
        "add edit row same empty binary key link dir case mv mvdir rm rmdir hide".split()
    ):
        case "add":
            make(folder, {f"{word}.md": word, f"{word}.jsonl": f'{{"id": "{word}", "text": "x"}}'})
        case "edit":
            file.write_text(f"text\n{word}\n" if file.suffix != ".jsonl" else '{"text": "y"}')
        case "row":
            lines = file.read_bytes().splitlines(keepends=True)
            file.write_bytes(b"".join(lines[:1] + lines[2:]))
        case "same":
            mtime = file.stat().st_mtime_ns
            file.write_bytes(file.read_bytes().replace(b"o", b"u"))
            os.utime(file, ns=(0, mtime))
        case "empty":
            file.write_bytes(b"")
        case "binary":
            file.write_bytes(b"\x7fELF\0\0\0" + draw.randbytes(500))
        case "key":
            file.write_text(pem())
        case "link":
            file.unlink()
            file.symlink_to(draw.choice([*files, root]))
        case "dir":
            file.unlink()
            make(file, {"inner.md": word})
        case "case":
            file.rename(file.with_name(file.name.swapcase()))
        case "mv":
            file.rename(folder / f"{word}{file.suffix}")
        case "mvdir" if folder != root:
            folder.rename(root / word)
        case "rm":
            file.unlink()
        case "rmdir" if folder != root and any(folder not in each.parents for each in files):
            shutil.rmtree(folder)
            make(root, {f"{word}{n}.md": word for n in range(8)})
        case "hide":
            make(root, {".ignore": draw.choice([file.name, "sub", ""])})


@posix
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_sync_equals_a_fresh_build_or_changes_nothing(index, notes, tmp_path, seed):
    draw, root = random.Random(seed), notes
    for step in range(10):
        sources = draw.choice([[], [root]])
        match draw.randrange(8):
            case 0:
                sources = [root := root.rename(root.with_name(f"papers{step}"))]
            case 1:
                copy = shutil.copytree(root.parent, tmp_path / f"copy{step}", symlinks=True)
                index, root = Index.open(copy / ".nearword"), copy / root.name
                sources = [root] * len(sources)
            case 2:
                (tmp_path / f"link{step}").symlink_to(root)
                sources = [tmp_path / f"link{step}"]
            case 3:
                sources = [root, root / "sub"]
        for _ in range(draw.randint(1, 3)):
            change(draw, root)
        if root / "sub" in sources and ((root / ".ignore").exists() or not (root / "sub").exists()):
            sources = [root]  # naming a folder overrides the rules
        before = contents(index)
        try:
            index.sync(*sources)
        except InputError:
            assert contents(Index.open(index.path)) == before
            index.sync(root, prune=True, replace=True)
        assert contents(index) == fresh(root)


def test_a_copied_index_does_not_take_another_folder_with_one_namesake(tmp_path):
    make(tmp_path / "one/papers", {"README.md": "mine", "a.md": "first", "b.md": "second"})
    make(tmp_path / "two/papers", {"README.md": "theirs"})
    Index.build(tmp_path / "one/papers", tmp_path / "one/index", model="none")
    index = Index.open(shutil.copytree(tmp_path / "one/index", tmp_path / "two/index"))
    assert (index.sync().moved, len(index)) == ({}, 3)
