"""An index that needs no download: the docstrings of Python's standard library."""

import ast
import os
import platform
import sysconfig
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nearword import __version__, progress
from nearword.core.cache import cache_folder
from nearword.engine.index import Index
from nearword.errors import StoreError

_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idlelib", "lib2to3", "turtledemo"}
_SHORTEST = 40  # characters
_Definition = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def standard_library_index() -> Index:
    """The demo's index. It is built once, and kept in the cache folder if that can be written."""
    path = cache_folder() / f"demo-{__version__}-python-{platform.python_version()}"
    with suppress(StoreError):
        return Index.open(path)
    progress.log.info("Indexing the standard library's docstrings; this happens once.")
    records = list({record["id"]: record for record in _docstrings()}.values())
    with suppress(StoreError, OSError):
        return Index.build(records, path, overwrite=True)
    return Index.build(records)


def _docstrings() -> Iterator[dict[str, str]]:
    """The modules are read as text, and never imported."""
    root, files = Path(sysconfig.get_path("stdlib")), []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name.isidentifier() and name not in _LEFT_OUT]
        files += [Path(folder, name) for name in names if name.endswith(".py")]
    with progress.task("Reading docstrings", len(files)) as advance:
        for file in sorted(files):
            module = ".".join(file.relative_to(root).with_suffix("").parts)
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(file.read_bytes())
            yield from _documented(tree, module.removesuffix(".__init__"))
            advance(1)


def _documented(node: ast.Module | _Definition, name: str) -> Iterator[dict[str, str]]:
    text = ast.get_docstring(node) or ""
    if len(text) >= _SHORTEST:
        yield {"id": name, "title": name, "text": text}
    for child in node.body:
        if isinstance(child, _Definition) and not child.name.startswith("_"):
            yield from _documented(child, f"{name}.{child.name}")
