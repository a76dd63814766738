import os
import subprocess
import sys

import numba
import pytest

from nearword.core import cache

PROGRAM = """
import numpy as np
from nearword.core import random
print(random.alias_table(np.array([0, 1]))[:, 1], len(random._pair_off.stats.cache_misses))
"""


def compiles(folder, change="", **settings):
    environment = os.environ | {"NEARWORD_CACHE": str(folder)} | settings
    done = subprocess.run(
        [sys.executable, "-c", change + PROGRAM], env=environment, capture_output=True, text=True
    )
    assert done.stdout in ("[1 1] 0\n", "[1 1] 1\n"), done.stderr
    return done.stdout.endswith("1\n")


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


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    compiles(folder)
    return folder


def renamed(pattern, replacement):
    """Code that makes numba load as if this had been changed throughout its source."""
    return f"""
import importlib.machinery, re
def get_code(loader, name, original=importlib.machinery.SourceFileLoader.get_code):
    source = loader.get_source(name) if name.startswith("numba.core") else ""
    changed = re.sub({pattern!r}, {replacement!r}, source)
    return original(loader, name) if changed == source else compile(changed, loader.path, "exec")
importlib.machinery.SourceFileLoader.get_code = get_code
"""


@pytest.mark.parametrize(
    "change",
    [
        renamed(r"\b_(rebuild|reduce)\(", r"_\1_result("),
        renamed(r"\b(load|save)_overload\b", r"\1_result"),
        renamed(r"\b((?:load|save)_overload\(.*)\)", r"\1, extra=None)"),
        renamed(r"\bmagic_tuple\b", "target_key"),
        renamed(r"self\._cache\b", "self._disk_cache"),
    ],
    ids=["rebuild and reduce", "hooks", "arguments", "magic_tuple", "cache"],
)
def test_a_change_in_numbas_private_parts_costs_only_a_compile(filled, change):
    assert compiles(filled, change)


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        ("import numba, llvmlite; llvmlite.__version__ += '.1'", {}),
        ("", {"NUMBA_OPT": "1"}),
        ("", {"NUMBA_BOUNDSCHECK": "0" if numba.config.BOUNDSCHECK else "1"}),
    ],
)
def test_code_from_another_compiler_or_setting_is_not_loaded(filled, change, settings):
    assert compiles(filled, change, **settings)


def test_a_setting_that_changes_no_code_keeps_the_cache(filled):
    assert not compiles(filled, NUMBA_NUM_THREADS="7")


@pytest.mark.parametrize(
    "line",
    [
        "from nearword.inner import WIDTH",
        "from nearword.inner import (\n    WIDTH,\n)",
        "from nearword import another, inner",
        "from nearword import (\n    another,\n    inner,\n)",
    ],
)
def test_an_edit_in_an_imported_module_changes_the_key(tmp_path, monkeypatch, line):
    (tmp_path / "nearword").mkdir()
    (tmp_path / "nearword/outer.py").write_text(line)
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    keys = set()
    for width in (8, 16):
        (tmp_path / "nearword/inner.py").write_text(f"WIDTH = {width}\n")
        keys.add(cache._fingerprint("nearword.outer"))
        cache._fingerprint.cache_clear()
    assert len(keys) == 2
