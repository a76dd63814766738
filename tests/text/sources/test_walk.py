import base64
import gzip
import json
import os
import pickle
import random
import shutil
import subprocess

import pytest

from nearword.errors import InputError
from nearword.text.sources import list_files, read_documents
from nearword.text.sources.globs import Globs, from_source
from nearword.text.sources.walk import WalkOptions, list_source
from tests.folders import KEY_BODY, make, pem, posix


def listed(folder, exclude=(), include=()):
    globs = [Globs.of(str(folder), from_source(str(folder), each)) for each in (exclude, include)]
    options = WalkOptions(None, *globs)
    return {file.name.partition("/")[2] for file in list_source(folder, options).files}


@pytest.mark.skipif(not shutil.which("rg"), reason="needs ripgrep")
@pytest.mark.parametrize("seed", range(40))
def test_ignore_files_work_as_in_ripgrep(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)
    folders = ["", "a/", "a/b/", "a/b/c/", "d/", "d/b/"]
    rules = ["*.log", "x.md", "y.*", "b/", "c", "**/c/*.md", "/x.md", "/b", "[xy].txt", "# x.md"]
    files = {f"top/{f}{name}": "x" for f in folders for name in ("x.md", "y.txt", "z.log")}
    files["home/git/ignore"] = draw.choice(rules[:5])
    for name in draw.choices([".gitignore", ".ignore", ".rgignore", ".git/info/exclude"], k=7):
        lines = [draw.choice(["", "", "!"]) + rule for rule in draw.sample(rules, 2)]
        files[f"top/{draw.choice(folders)}{name}"] = "\n".join(lines)
    make(tmp_path, files)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    for source in (tmp_path / "top", tmp_path / "top/a"):
        command = ["rg", "--no-config", "--files", source]
        found = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
        assert [file.path for file in list_source(source, WalkOptions()).files] == sorted(found)


@posix
def test_a_bad_rule_or_name_does_not_end_the_walk(tmp_path):
    files = {".ignore": "[z-a]\n*.log", "a/b.log": "x", "a/caf\udce9.md": "x", "a/z.md": "x"}
    assert listed(make(tmp_path, files) / "a") == {"caf\udce9.md", "z.md"}


@posix
def test_a_repositorys_rules_hold_through_a_link(tmp_path):
    files = {".git/HEAD": "", ".gitignore": "/docs/a/x.md", "docs/a/x.md": "x", "docs/a/y.md": "x"}
    (tmp_path / "link").symlink_to(make(tmp_path / "repository", files) / "docs")
    assert listed(tmp_path / "link") == listed(tmp_path / "repository/docs") == {"a/y.md"}


def test_credentials_are_left_out_and_manuals_are_not(tmp_path, caplog):
    names = """id_rsa id_ed25519_work server.pem tls.KEY prod.env app.env.local credentials
        secrets.yaml db-secrets.prod.yml credentials.json terraform.tfstate id_rsa.bak"""
    secrets = dict.fromkeys(names.split(), "x") | {
        "deploy": pem("OPENSSH PRIVATE KEY"),
        "notes.md": "The staging key:\n\n" + pem("RSA PRIVATE KEY").replace("\n", "\r\n    "),
        "old.txt": pem("RSA PRIVATE KEY", f"Proc-Type: 4,ENCRYPTED\n\n{KEY_BODY}"),
        "backup.txt.gz": gzip.compress(pem("PGP PRIVATE KEY BLOCK").encode()),
        "wide.txt": pem().encode("utf-16"),
        "project-1f2e.json": json.dumps({"type": "service_account", "private_key": pem()}),
        "adc.json": json.dumps({"type": "authorized_user", "refresh_token": "1//abc"}),
        "cluster.yaml": b"client-key-data: " + base64.b64encode(pem("RSA PRIVATE KEY").encode()),
        "profile": "[default]\naws_secret_access_key = " + KEY_BODY[:40],
    }
    names = (
        "secrets.md credentials.html secrets.py id_rsa.pub environment.yml keys.txt secretary.json"
    )
    documents = dict.fromkeys(names.split(), "x") | {
        "manual.md": pem(body="MIIEvQIBADANBg...\n") + pem("CERTIFICATE"),
        "howto.md": "It starts with -----BEGIN PRIVATE KEY----- and is kept in id_rsa.",
        "aws.md": f"aws_secret_access_key = {KEY_BODY[:30]}EXAMPLEKEY",
        "gcp.md": '{"type": "service_account", "private_key": "..."}',
        "forum.jsonl": json.dumps({"text": pem()}) + '\n{"text": "a post"}' * 20_000,
    }
    make(tmp_path, secrets | documents)
    assert {os.path.relpath(file.path, tmp_path) for file in list_files(tmp_path)} == {*documents}
    assert "adc.json" in caplog.text
    assert [each.text for each in read_documents([tmp_path / "deploy"])] == [secrets["deploy"]]


EVERYTHING = """a.md b.log docs/c.md docs/deep/d.md build/e.md build/html/f.md build/id_rsa
    .github/g.md node_modules/h.md env/i.md server.pem"""
USUAL = {"a.md", "b.log", "docs/c.md", "docs/deep/d.md"}


@pytest.mark.parametrize(
    ("exclude", "include", "difference"),
    [
        ("", "", ""),
        ("*.log deep/", "", "b.log docs/deep/d.md"),
        ("docs/*.md", "", "docs/c.md"),
        ("docs/**/*.md", "", "docs/c.md docs/deep/d.md"),
        ("./docs/** /c.md", "", "docs/c.md docs/deep/d.md"),
        ("n[1]/docs/deep {source}/a.md", "", "a.md docs/deep/d.md"),
        ("", "*.md", ""),
        ("", "build", "build/e.md build/html/f.md"),
        ("", "build/**/f.md", "build/html/f.md"),
        ("", "build/id_rsa *.pem", "build/id_rsa server.pem"),
        ("", ".github node_modules/** env/", ".github/g.md node_modules/h.md env/i.md"),
        ("e.md", "build/*.md", ""),
        ("*.md", "c.md", "a.md docs/deep/d.md"),
        ("docs", "docs/deep", "docs/c.md"),
    ],
)
def test_globs(tmp_path, exclude, include, difference):
    files = dict.fromkeys(EVERYTHING.split(), "x") | {".ignore": "build", "env/pyvenv.cfg": ""}
    source = make(tmp_path / "n[1]", files)
    exclude = [each.format(source=source) for each in exclude.split()]
    found = listed(source, exclude, include.split()) - {"env/pyvenv.cfg"}
    assert found ^ USUAL == set(difference.split())


def names(*arguments):
    return [file.name for file in list_files(*arguments)]


def test_a_walk_lists_only_documents(tmp_path):
    wanted = {
        "LICENSE": b"words",
        "a.md": b"",
        "b.TXT.gz": gzip.compress(b"words"),
        "sub/c.docx": b"PK",
        "wide.log": "words".encode("utf-16"),
    }
    unwanted = {
        ".hidden.md": b"x",
        ".git/config.txt": b"x",
        "sub/~$c.docx": b"x",
        "photo.jpg": b"x",
        "program": b"\x7fELF\0\0",
        "backup.dat.gz": gzip.compress(b"\0\0"),
        "old.index/nearword.json": b"{}",
        "old.index/segment/a.json": b"{}",
        "new.index/a.json": b"{}",
    }
    folder = make(tmp_path / "notes", wanted | unwanted)
    assert names(folder, folder / "new.index") == [f"notes/{name}" for name in wanted]


def test_a_listed_file_says_whether_it_changed(tmp_path, monkeypatch):
    path = make(tmp_path / "notes", {"a.md": b"four"}) / "a.md"
    monkeypatch.chdir(path.parent)
    [file] = list_files(".")
    assert (file.path, file.name, file.size) == (str(path), "notes/a.md", 4)
    assert file.mtime_ns == path.stat().st_mtime_ns
    assert pickle.loads(pickle.dumps(file)) == file
    assert names("a.md") == ["a.md"]


@posix
def test_links_are_not_followed(tmp_path):
    make(tmp_path, {"notes/a.md": b"x", "secret/key.txt": b"x"})
    for name, target in {"b.txt": "secret/key.txt", "c": "secret", "d": "notes"}.items():
        (tmp_path / "notes" / name).symlink_to(tmp_path / target)
    os.mkfifo(tmp_path / "notes/pipe.txt")
    assert names(tmp_path / "notes") == ["notes/a.md"]
    assert names(tmp_path / "notes/c") == ["c/key.txt"]


@posix
@pytest.mark.parametrize("name", ["caf\udce9.txt", "two\nlines.txt"])
def test_a_file_name_that_cannot_be_an_id_is_reported(tmp_path, name):
    with pytest.raises(InputError, match=r"Rename it|control character") as raised:
        list(read_documents([make(tmp_path, {name: b"x"})]))
    assert str(raised.value).encode()


def test_a_beir_folder_gives_its_corpus(tmp_path):
    files = dict.fromkeys(["corpus.jsonl", "queries.jsonl", "qrels/test.tsv"], b"x")
    assert names(make(tmp_path / "beir", files)) == ["beir/corpus.jsonl"]


@pytest.mark.parametrize(
    ("source", "cause"), [("gone", "cannot be listed"), ("bare", "no files"), ("nil.csv", "empty")]
)
def test_a_missing_or_empty_source_is_an_error(tmp_path, source, cause):
    make(tmp_path, {"bare/.hidden": b"x", "nil.csv": b""})
    with pytest.raises(InputError, match=f"{source}: .*{cause}"):
        list_files(tmp_path / source)


def test_a_half_listed_folder_is_an_error(tmp_path, monkeypatch):
    make(tmp_path, {"a.md": b"x", "locked/b.md": b"x"})
    scandir = os.scandir

    def guarded(path):  # modes do not stop root, who often runs the tests
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="locked: cannot be list"):
        patch.setattr(os, "scandir", guarded)
        list_files(tmp_path)
