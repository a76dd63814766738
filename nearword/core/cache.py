"""Compiled kernels, kept on disk between processes.

numba's own cache misses edits in other files, needs a writable folder even to load, and imports
its whole compiler before it does. This one has the same interface and none of those habits.
"""

import os
import pickle
import re
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import compiler, serialize
from numba.core.runtime import rtsys
from xxhash import xxh3_128

from nearword.progress import log

_ROOT = Path(__file__).parents[2]
_OUR_IMPORTS = re.compile(rb"^from (nearword[\w.]*) import (\w+)", re.MULTILINE)
_DIGEST_SIZE = 16


def cache_folder() -> Path:
    """Where compiled kernels and the demo's index live: `$NEARWORD_CACHE`, or the user's cache."""
    return Path(os.environ.get("NEARWORD_CACHE") or platformdirs.user_cache_dir("nearword"))


class KernelCache:
    """The compiled forms of one function, a checksummed file for each signature."""

    def __init__(self, function: Any) -> None:
        self._module: str = function.__module__
        self._name: str = function.__qualname__
        self.cache_path = cache_folder() / "kernels"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled function, or None, which makes numba compile it."""
        with suppress(OSError):
            stored = self._file(signature, context.codegen()).read_bytes()
            digest, payload = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if _is_private(self.cache_path) and xxh3_128(payload).digest() == digest:
                rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep a compiled function, if there is a safe place for it."""
        with suppress(OSError):
            self.cache_path.mkdir(mode=0o755, parents=True, exist_ok=True)
            if _is_private(self.cache_path):
                payload = serialize.dumps(compiled._reduce())
                with tempfile.NamedTemporaryFile(dir=self.cache_path, delete=False) as file:
                    file.write(xxh3_128(payload).digest() + payload)
                Path(file.name).chmod(0o644)  # a server may run as another user than its installer
                Path(file.name).replace(self._file(signature, compiled.codegen))

    def _file(self, signature: Any, codegen: Any) -> Path:
        versions = sys.version, numba.__version__, np.__version__
        key = repr((_fingerprint(self._module), str(signature), codegen.magic_tuple(), versions))
        return self.cache_path / f"{self._module}.{self._name}-{xxh3_128(key.encode()).hexdigest()}"


def _is_private(folder: Path) -> bool:
    """Entries are pickles and machine code, so nobody else may be able to write them."""
    if sys.platform == "win32":
        return True
    status = folder.stat()
    return status.st_uid in (0, os.getuid()) and not status.st_mode & 0o022


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source and of every nearword module that it imports."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return ""
    source = path.read_bytes()
    digest = xxh3_128(source)
    for parent, name in _OUR_IMPORTS.findall(source):
        for imported in (parent.decode(), f"{parent.decode()}.{name.decode()}"):
            digest.update(_fingerprint(imported).encode())
    return digest.hexdigest()


@cache
def _announce_compiling() -> None:
    log.info("Compiling kernels for this machine; they are kept for next time.")
