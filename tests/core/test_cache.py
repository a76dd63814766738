import os
import subprocess
import sys

import pytest

from nearword.core import cache

PROGRAM = """
import logging, numpy as np
logging.basicConfig(level=logging.INFO)
from nearword.text.stream import count_tokens
print(count_tokens(np.array([1, 1], np.uint32), 2).tolist())
"""


def compiles(folder):
    environment = os.environ | {"NEARWORD_CACHE": str(folder)}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "[0, 2]\n", done.stderr
    return "Compiling" in done.stderr


def test_a_kernel_is_compiled_once_and_again_if_its_entry_is_damaged(tmp_path):
    assert compiles(tmp_path)
    assert not compiles(tmp_path)
    (entry,) = (tmp_path / "kernels").iterdir()
    entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    assert compiles(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_a_folder_that_others_can_write_is_not_trusted(tmp_path):
    compiles(tmp_path)
    (tmp_path / "kernels").chmod(0o777)
    assert compiles(tmp_path)


def test_kernels_work_with_nowhere_to_keep_them(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache")


def test_an_edit_in_an_imported_module_changes_the_key(tmp_path, monkeypatch):
    (tmp_path / "nearword").mkdir()
    (tmp_path / "nearword/outer.py").write_text("from nearword.inner import WIDTH\n")
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    keys = set()
    for width in (8, 16):
        (tmp_path / "nearword/inner.py").write_text(f"WIDTH = {width}\n")
        cache._fingerprint.cache_clear()
        keys.add(cache._fingerprint("nearword.outer"))
    assert len(keys) == 2
