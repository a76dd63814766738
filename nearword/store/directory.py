"""Where an index lives: a folder, or memory. A commit is one atomic swap of the manifest."""

import mmap
import os
import re
import secrets
import stat
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from nearword.errors import StoreError
from nearword.progress import log
from nearword.store.manifest import Manifest, decode_manifest, encode_manifest
from nearword.store.parts import SUFFIX, Arrays, Part, write_part

MANIFEST = "nearword.json"
LOCK_SECONDS = 600
_SYNC_BYTES = 2**25
_LOCK = "nearword.lock"
_OUR_FILE = re.compile(rf"[a-z]+-[0-9a-f]{{16}}{re.escape(SUFFIX)}")


class Directory(ABC):
    """A manifest and the parts that it names."""

    path: Path | None = None

    @abstractmethod
    def manifest(self) -> Manifest | None:
        """The latest commit, if there is one."""

    @abstractmethod
    def read(self, name: str) -> Part:
        """A part. It stays readable after it is removed."""

    @abstractmethod
    def write(self, kind: str, arrays: Arrays) -> str:
        """Store a new part, durably, and return its name."""

    @abstractmethod
    def commit(self, manifest: Manifest) -> None:
        """Make this the latest commit."""

    def restrict(self, mode: int) -> None:  # noqa: B027 (memory has no permissions)
        """Take away the permissions that `mode` lacks, from the files there are and later ones."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """Be the only writer. Afterwards, parts that the latest commit does not name are gone."""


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
        self._parts[part.place] = part
        return part.place

    def commit(self, manifest: Manifest) -> None:
        self._manifest = manifest

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                needed = self._manifest.parts() if self._manifest else ()
                self._parts = {name: self._parts[name] for name in needed}


class Folder(Directory):
    """An index on disk. Readers need no lock and no write access."""

    path: Path

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def manifest(self) -> Manifest | None:
        file = self.path / MANIFEST
        try:
            return decode_manifest(file.read_bytes(), str(file))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def read(self, name: str) -> Part:
        if not _OUR_FILE.fullmatch(name):
            raise StoreError(f"{self.path / MANIFEST} names {name!r}, which is no part of an index")
        with (self.path / name).open("rb") as file:
            empty = not os.fstat(file.fileno()).st_size  # which cannot be mapped
            mapped = b"" if empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return Part(str(self.path / name), mapped)

    def write(self, kind: str, arrays: Arrays) -> str:
        with self._draft() as (draft, write):
            name = write_part(write, kind, arrays)
        # Windows will not replace a mapped file, but a part of the same name has the same bytes.
        with suppress(*[PermissionError] if (self.path / name).exists() else []):
            draft.replace(self.path / name)
        return name

    def commit(self, manifest: Manifest) -> None:
        _sync_folder(self.path)  # the parts' names must last before a manifest relies on them
        with self._draft() as (draft, write):
            write(encode_manifest(manifest))
        draft.replace(self.path / MANIFEST)
        _sync_folder(self.path)

    def restrict(self, mode: int) -> None:
        for path in (self.path, *self.path.iterdir()):
            if (current := stat.S_IMODE(path.stat().st_mode)) & 0o077 & ~mode:
                path.chmod(current & (mode | ~0o077))

    @contextmanager
    def writing(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        new = not self.path.exists()
        self._refuse_if_foreign()
        self.path.mkdir(parents=True, exist_ok=True)
        if new:
            _sync_folder(self.path.parent)
        lock = FileLock(self.path / _LOCK)
        try:
            try:
                lock.acquire(timeout=1)
            except Timeout:
                log.info("Waiting for another process that is writing to %s", self.path)
                lock.acquire(timeout=LOCK_SECONDS)
        except Timeout:
            raise StoreError(f"another process is still writing to {self.path}") from None
        try:
            self._remove_leftovers()
            yield
        finally:
            try:
                self._remove_leftovers()
            finally:
                lock.release()
            if new and not self.manifest():  # a failed first build leaves nothing behind
                with suppress(OSError):
                    (self.path / _LOCK).unlink(missing_ok=True)
                    self.path.rmdir()

    def _refuse_if_foreign(self) -> None:
        if not self.path.exists() or (self.path / MANIFEST).exists():
            return
        if not self.path.is_dir() or any(
            file.name != _LOCK and not _OUR_FILE.fullmatch(file.name)
            for file in self.path.iterdir()
        ):
            raise StoreError(
                f"{self.path} is not an index, and is not an empty folder. "
                "Name a new or an empty folder for the index."
            )

    def _remove_leftovers(self) -> None:
        manifest = self.manifest()
        needed = manifest.parts() if manifest else set()
        for file in self.path.iterdir():
            if file.name not in needed and _OUR_FILE.fullmatch(file.name):
                with suppress(OSError):  # Windows keeps a mapped file; a later write removes it
                    file.unlink()

    @contextmanager
    def _draft(self) -> Iterator[tuple[Path, Callable[[Any], None]]]:
        """A new file, and what writes to it. When the block ends, all of it is on the disk."""
        draft = self.path / f"draft-{secrets.token_hex(8)}{SUFFIX}"

        def write(piece: Any) -> None:
            file.write(piece)
            if len(piece) > _SYNC_BYTES:  # the disk works while the next array is made
                os.fsync(file.fileno())

        try:
            manifest = self.path / MANIFEST
            mode = (manifest if manifest.exists() else self.path).stat().st_mode & 0o666
            with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
                yield draft, write
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise StoreError(
                f"cannot write to {self.path}: {error.strerror}. The index is as it was."
            ) from error


def _sync_folder(path: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
