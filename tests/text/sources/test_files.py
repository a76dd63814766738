import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword import limits
from nearword.errors import InputError, NearwordError
from nearword.text.sources.files import BLOCK, open_binary, read_text, replacing

TEXT = "Grüße from the café.\nIt’s “naïve” – and €5.\n"
PACKERS = [gzip.compress, bz2.compress, lzma.compress]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "file.txt"

    def save(content):
        path.write_bytes(content)
        return path

    return save


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_however_it_was_saved(saved, encoding, ending):
    for text in (TEXT, TEXT * 5000):
        assert read_text(saved(text.replace("\n", ending).encode(encoding))) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("café", "cp1252"),
        ('{"id":"a","text":"heat shield £5 each"}', "cp1252"),
        ("Wczoraj poszliśmy z przyjaciółmi do sklepu, żeby kupić świeży chleb.", "cp1250"),
        ("It’s fine", "cp1252"),
        ("Müller,Straße 5", "cp1252"),
        ("Привет, как у тебя сегодня дела?", "cp1251"),
        ("北京大学的图书馆是中国最大的图书馆之一。", "gb18030"),
    ],
)
def test_short_texts_in_legacy_encodings(saved, text, encoding):
    assert read_text(saved(text.encode(encoding))) == text


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")),
    st.sampled_from([0, BLOCK - 2, BLOCK - 1, 2 * BLOCK - 2]),
)
def test_valid_utf8_is_never_misread(saved, text, padding):
    text = "a" * padding + text
    assert read_text(saved(text.encode())) == text


def test_a_letter_cut_by_the_end_of_the_sample_is_no_stray(saved):
    text = "é" + "a" * (2 * BLOCK - 5) + "😀"
    assert read_text(saved(text.encode())) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(saved, encoding):
    text = "plain words\n" * 50_000 + TEXT
    assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.parametrize("lines", [1, 30_000])
def test_mixed_encodings_are_refused_with_the_line(saved, lines):
    path = saved("Grüße\n".encode() * lines + "café au lait\n".encode("cp1252"))
    with pytest.raises(InputError, match=rf"file.txt, line {lines + 1}: .*0xE9.*UTF-8"):
        read_text(path)


def test_binary_and_missing_files_are_named(saved, tmp_path):
    with pytest.raises(InputError, match=r"file.txt: is not text"):
        read_text(saved(bytes(range(256)) * 4))
    with pytest.raises(InputError, match=r"gone.txt: cannot be read"):
        read_text(tmp_path / "gone.txt")


@pytest.mark.parametrize("pack", PACKERS)
def test_compression_is_known_by_content(saved, pack, monkeypatch):
    packed = pack(TEXT.encode()) * 2
    assert read_text(saved(packed)) == TEXT * 2
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert read_text(Path("-")) == TEXT * 2


@pytest.mark.parametrize("pack", PACKERS)
def test_a_cut_off_archive_is_an_error(saved, pack):
    with pytest.raises(InputError, match=r"file.txt: cannot be unpacked"):
        read_text(saved(pack(TEXT.encode())[:-6]))


@pytest.mark.parametrize("pack", PACKERS)
def test_only_a_bomb_meets_the_unpacked_limit(saved, pack, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="times its size"):
        read_text(saved(pack(b"a" * 10**6)))
    honest = str(list(range(20_000))).encode()
    with open_binary(saved(pack(honest))) as stream:
        assert stream.read() == honest


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out", "old")]
    with pytest.raises(NearwordError, match="cannot be written"), replacing(tmp_path / "no/out"):
        pass


@pytest.mark.skipif(os.name != "posix", reason="needs modes, links and /dev/stdout")
def test_replacing_keeps_modes_links_and_devices(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    link.symlink_to(private)
    with replacing(link) as file:
        file.write(b"new")
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)

    code = "from nearword.text.sources.files import replacing\n"
    code += "with replacing('/dev/stdout') as f: f.write(b'er')"
    with private.open("ab") as appended:
        subprocess.run([sys.executable, "-c", code], stdout=appended, check=True)
    assert private.read_text() == "newer"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"er"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not sync by fsync alone")
def test_replacing_syncs_the_file_then_its_new_name(tmp_path, monkeypatch):
    path, synced = tmp_path / "out", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    with replacing(path) as file:
        file.write(b"new")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_replacing_waits_for_a_reader_as_windows_needs(tmp_path, monkeypatch):
    refusals, rename = [PermissionError(13, "Access is denied")] * 2, Path.replace

    def refuse_at_first(source, target):
        if refusals:
            raise refusals.pop()
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", refuse_at_first)
    with replacing(tmp_path / "out") as file:
        file.write(b"new")
    assert (refusals, (tmp_path / "out").read_text()) == ([], "new")
