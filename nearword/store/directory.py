"""Where an index's parts and manifest are kept."""

import mmap
import os
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from nearword.errors import UsageError
from nearword.store.manifest import Manifest
from nearword.store.parts import Arrays, Part, write_part

_per_thread = threading.local()


class Directory(ABC):
    """A manifest and the parts that it names."""

    path: Path | None = None

    @abstractmethod
    def manifest(self) -> Manifest | None:
        """The latest commit, if there is one."""

    @abstractmethod
    def read(self, name: str) -> Part:
        """A part. On a local disk, it stays readable after it is removed."""

    @abstractmethod
    def write(self, kind: str, arrays: Arrays) -> str:
        """Store a new part, durably, and return its name."""

    @abstractmethod
    def commit(self, manifest: Manifest) -> None:
        """Make this the latest commit."""

    def restrict(self, mode: int) -> None:  # noqa: B027 (memory has no permissions)
        """Take away the permissions that `mode` lacks, from the files there are and later ones."""

    @contextmanager
    def training(self) -> Iterator[bool]:
        """Be the only process that trains the index beside its writes, or yield False."""
        yield True

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer. Afterwards, parts that no commit needs are gone."""
        held, key = vars(_per_thread), os.path.realpath(self.path) if self.path else str(id(self))
        if key in held:
            raise UsageError(
                "this thread is changing the index already, as inside the records of an `add`. "
                "Finish that change first; `update` adds and deletes in one."
            )
        try:
            held[key] = True
            with self._exclusive():
                yield
        finally:
            del held[key]

    @abstractmethod
    def _exclusive(self) -> AbstractContextManager[None]:
        """Hold the write lock, and remove unneeded parts at the end. It is not re-entrant."""


class Memory(Directory):
    """An index that is never saved."""

    def __init__(self) -> None:
        self._manifest: Manifest | None = None
        self._parts: dict[str, Part] = {}
        self._lock = threading.Lock()

    def manifest(self) -> Manifest | None:
        return self._manifest

    def read(self, name: str) -> Part:
        if (stored := self._parts.get(name)) is None:
            raise FileNotFoundError(name)
        return stored

    def write(self, kind: str, arrays: Arrays) -> str:
        part = Part.of(kind, arrays)
        self._parts[part.path] = part
        return part.path

    def commit(self, manifest: Manifest) -> None:
        self._manifest = manifest

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                needed = self._manifest.parts() if self._manifest else ()
                self._parts = {name: self._parts[name] for name in needed}


class Scratch(Memory):
    """Parts that wait to be copied to an index. Their files have no names, so none is left over."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def write(self, kind: str, arrays: Arrays) -> str:
        with tempfile.TemporaryFile(dir=self._folder) as file:
            name = write_part(file.write, kind, arrays)
            file.flush()
            self._parts[name] = Part(name, mapped(file))
        return name


def mapped(file: IO[bytes]) -> mmap.mmap | bytes:
    """A file's bytes, which are read as they are needed."""
    empty = not os.fstat(file.fileno()).st_size  # which cannot be mapped
    return b"" if empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
