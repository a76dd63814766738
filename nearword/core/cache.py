"""Compiled kernels, kept on disk between processes.

numba's own cache misses edits in other files, needs a writable folder even to load, and imports
its whole compiler before it does. Its one hook, the locator, mends only some of that, and for the
whole process. So this one rests on numba's private parts; if they change, kernels are compiled.
"""

import copy
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from xxhash import xxh3_128

from nearword.progress import log

_ROOT = Path(__file__).parents[2]
_OUR_IMPORTS = re.compile(rb"^from (nearword[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_DIGEST_SIZE = 16
# The parts of `numba.config` that change the code, other than the type of CPU.
_SETTINGS = """
    BOUNDSCHECK DEBUG_JIT DEBUG_NRT DEBUGINFO_DEFAULT ENABLE_AVX EXTEND_VARIABLE_LIFETIMES
    FULL_TRACEBACKS LLVM_REFPRUNE_FLAGS LLVM_REFPRUNE_PASS LOOP_VECTORIZE OPT SLP_VECTORIZE
    USING_SVML
""".split()


def cache_folder() -> Path:
    """Where compiled kernels and the demo's index live: `$NEARWORD_CACHE`, or the user's cache."""
    return Path(os.environ.get("NEARWORD_CACHE") or platformdirs.user_cache_dir("nearword"))


def keep_on_disk(dispatcher: Any) -> None:
    """Make a numba function look for its compiled forms in the cache, and leave them there."""
    with _or_compile():
        entries = _Entries(dispatcher.py_func)
        hooks = copy.copy(dispatcher._cache)  # numba's null cache answers whatever else is asked
        hooks.load_overload, hooks.save_overload = entries.load, entries.save
        dispatcher._cache = hooks


class _Entries:
    """The compiled forms of one function, a checksummed file for each signature."""

    def __init__(self, function: Any) -> None:
        self._module: str = function.__module__
        self._name: str = function.__qualname__
        self._folder = cache_folder() / "kernels"

    def load(self, *arguments: Any, **options: Any) -> Any:
        """The compiled function, or None, which makes numba compile it."""
        with _or_compile():
            return self._read(*arguments, **options)
        _announce_compiling()
        return None

    def save(self, *arguments: Any, **options: Any) -> None:
        """Keep a compiled function, if the cache folder is safe to use."""
        with _or_compile():
            self._write(*arguments, **options)

    def _read(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        stored = self._file(signature, context.codegen()).read_bytes()
        _require_private(self._folder)
        digest, payload = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if xxh3_128(payload).digest() != digest:
            raise ValueError(f"the entry of {self._name} is damaged")
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def _write(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        self._folder.mkdir(mode=0o755, parents=True, exist_ok=True)
        _require_private(self._folder)
        entry, payload = self._file(signature, compiled.codegen), dumps(compiled._reduce())
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.write(xxh3_128(payload).digest() + payload)
        Path(file.name).chmod(0o644)  # a server may run as another user than its installer
        Path(file.name).replace(entry)

    def _file(self, signature: Any, codegen: Any) -> Path:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        target = codegen.magic_tuple(), [getattr(numba.config, name) for name in _SETTINGS]
        key = repr((_fingerprint(self._module), str(signature), target, versions))
        return self._folder / f"{self._module}.{self._name}-{xxh3_128(key.encode()).hexdigest()}"


@contextmanager
def _or_compile() -> Iterator[None]:
    """Whatever goes wrong with the disk or with numba's private parts costs only a compile."""
    try:
        yield
    except Exception as error:
        log.debug("The kernel cache was not used: %r", error)


def _require_private(folder: Path) -> None:
    """Entries are pickles and machine code, so nobody else may be able to write them."""
    if sys.platform != "win32":
        status = folder.stat()
        if status.st_uid not in (0, os.getuid()) or status.st_mode & 0o022:
            raise PermissionError(f"others can write to {folder}")


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source and of every nearword module that it imports."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return ""
    source = path.read_bytes()
    digest = xxh3_128(source)
    for parent, names in _OUR_IMPORTS.findall(source):
        imported = [parent.decode()]
        if _ROOT.joinpath(*imported[0].split(".")).is_dir():
            imported = [f"{imported[0]}.{name}" for name in re.findall(r"\w+", names.decode())]
        digest.update("".join(map(_fingerprint, imported)).encode())
    return digest.hexdigest()


@cache
def _announce_compiling() -> None:
    log.info("Compiling kernels for this machine; they are kept for next time.")
