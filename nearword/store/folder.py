"""An index's folder. A commit is one atomic swap of the manifest."""

import os
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from nearword.durability import rename_over, sync_file, sync_folder
from nearword.errors import StoreError
from nearword.progress import log
from nearword.store.directory import Directory, mapped
from nearword.store.manifest import Manifest, decode_manifest, encode_manifest
from nearword.store.parts import SUFFIX, Arrays, Part, write_part
from nearword.store.permissions import create_like, narrow

if TYPE_CHECKING:
    from filelock import BaseFileLock

MANIFEST = "nearword.json"
LOCK_SECONDS = 600
RETIRED_SECONDS = 600  # for which writes spare the parts of the commit before the latest
_SYNC_BYTES = 2**25
_BACKUP, _LOCK, _IGNORE = "nearword.backup", "nearword.lock", ".gitignore"
_TRAINING_LOCK = "nearword.training"
_NO_COMMIT = b"null"  # as the backup: any parts are those of a first build that has not ended
_OUR_FILE = re.compile(rf"[a-z]+-[0-9a-f]{{16}}{re.escape(SUFFIX)}")


class Folder(Directory):
    """An index on disk. Readers need no lock and no write access."""

    path: Path

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def manifest(self) -> Manifest | None:
        if self._has_lost_manifest():
            raise StoreError(
                f"{self.path} holds an index's documents, but has lost {MANIFEST}. "
                "`nearword recover` brings them back; or remove the folder to start afresh."
            )
        text = self._contents(MANIFEST)
        return None if text is None else decode_manifest(text, str(self.path / MANIFEST))

    def backup(self) -> Manifest | None:
        """The manifest as the last write left it, if that copy is whole."""
        with suppress(StoreError):
            return decode_manifest(self._contents(_BACKUP) or b"", _BACKUP)
        return None

    def part_names(self) -> list[str]:
        """Every part in the folder, whether or not a commit names it."""
        return [
            file.name for file in self.path.glob(f"*{SUFFIX}") if _OUR_FILE.fullmatch(file.name)
        ]

    def read(self, name: str) -> Part:
        if not _OUR_FILE.fullmatch(name):
            raise StoreError(f"{self.path / MANIFEST} names {name!r}, which is no part of an index")
        with (self.path / name).open("rb") as file:
            return Part(str(self.path / name), mapped(file))

    def write(self, kind: str, arrays: Arrays) -> str:
        with self._draft() as (draft, write):
            name = write_part(write, kind, arrays)
        # Windows will not replace a mapped file, but a part of the same name has the same bytes.
        with suppress(*[PermissionError] if (self.path / name).exists() else []):
            draft.replace(self.path / name)
        return name

    def commit(self, manifest: Manifest) -> None:
        with self._draft() as (draft, write):
            write(text := encode_manifest(manifest))
        with self._reporting_failure():
            sync_folder(self.path)  # the parts' names must last before a manifest relies on them
            if (self.path / MANIFEST).exists():  # first, so that the backup never lacks a commit
                self._put(_BACKUP, text)
            rename_over(draft, self.path / MANIFEST)
        sync_folder(self.path)

    def restrict(self, mode: int) -> None:
        for path in (self.path, *self.path.iterdir()):
            with suppress(FileNotFoundError):  # a lock file that was just let go
                narrow(path, mode)

    @contextmanager
    def training(self) -> Iterator[bool]:
        from filelock import Timeout

        lock = self._lock(_TRAINING_LOCK)
        try:
            with suppress(Timeout):
                if (self.path / MANIFEST).exists():  # or locking would make the folder again
                    lock.acquire(blocking=False)
            yield lock.is_locked
        finally:
            lock.release()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out, and leave every file as it is."""
        from filelock import Timeout

        lock, seconds = self._lock(_LOCK), 0
        while not lock.is_locked:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                lock.acquire(timeout=1)
            except (Timeout, FileNotFoundError):  # a failed first build takes its folder along
                if (seconds := seconds + 1) > LOCK_SECONDS:
                    raise StoreError(f"another process is still writing to {self.path}") from None
                if seconds == 1:
                    log.info("Waiting for another process that is writing to %s", self.path)
            except OSError as error:
                raise self._failure(error) from error
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        new = not self.path.exists()
        self._refuse_if_foreign()
        with self.locked():
            if not self.manifest():
                sync_folder(self.path.parent)
            self._tidy()
            try:
                yield
            finally:
                with suppress(StoreError, OSError):  # the next write tidies, or says why not
                    self._tidy()
                    if new and not self.manifest():
                        self._remove_folder()

    def _lock(self, name: str) -> "BaseFileLock":
        """A lock whose file is like the index's others, so that root's does not bar their owner."""
        from filelock import FileLock

        with suppress(OSError):  # it is there already, or locking will say what is wrong
            self._create(name).close()
        return FileLock(self.path / name)

    def _has_lost_manifest(self) -> bool:
        file = self.path / MANIFEST
        if file.exists() or not self.part_names():
            return False
        return self._contents(_BACKUP) != _NO_COMMIT and not file.exists()  # a build may just end

    def _refuse_if_foreign(self) -> None:
        if not self.path.exists() or (self.path / MANIFEST).exists() or self._has_lost_manifest():
            return
        ours = {_BACKUP, _LOCK, _TRAINING_LOCK, _IGNORE, *self.part_names()}
        if not self.path.is_dir() or any(file.name not in ours for file in self.path.iterdir()):
            raise StoreError(
                f"{self.path} is not an index, and is not an empty folder. "
                "Name a new or an empty folder for the index."
            )

    def _tidy(self) -> None:
        """Remove the parts that no commit needs, and back up the manifest."""
        needed: set[str] = set()
        if manifest := self.manifest():
            recent = time.time() - (self.path / MANIFEST).stat().st_mtime < RETIRED_SECONDS
            needed = manifest.parts().union(manifest.retired if recent else ())
        for name in set(self.part_names()) - needed:
            with suppress(OSError):  # Windows keeps a mapped file; a later write removes it
                (self.path / name).unlink()
        backup, latest = self._contents(_BACKUP), self._contents(MANIFEST) or _NO_COMMIT
        with self._reporting_failure():
            if backup != latest:
                self._put(_BACKUP, latest)
            if backup is None and not (self.path / _IGNORE).exists():  # once, so it may be deleted
                self._put(_IGNORE, b"*\n")

    def _remove_folder(self) -> None:
        """Undo a failed first build. The lock goes while it is held, which waiters then notice."""
        for name in (_BACKUP, _IGNORE, _LOCK):
            (self.path / name).unlink(missing_ok=True)
        self.path.rmdir()

    def _contents(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _put(self, name: str, contents: bytes) -> None:
        """Write a small file that no commit relies on, and so that need not be synced."""
        (self.path / name).unlink(missing_ok=True)
        with self._create(name) as file:
            file.write(contents)

    def _create(self, name: str) -> BinaryIO:
        """A new file, as private as the manifest, or else a part, or else the folder."""
        templates = [MANIFEST] if (self.path / MANIFEST).exists() else self.part_names()
        return create_like(self.path / name, self.path.joinpath(*templates[:1]))

    @contextmanager
    def _draft(self) -> Iterator[tuple[Path, Callable[[Any], None]]]:
        """A new file, and a function that writes to it. It is synced when the block ends."""
        draft = self.path / f"draft-{secrets.token_hex(8)}{SUFFIX}"

        def write(piece: Any) -> None:
            file.write(piece)
            if len(piece) > _SYNC_BYTES:  # the disk works while the next array is made
                os.fsync(file.fileno())

        with self._reporting_failure(), self._create(draft.name) as file:
            yield draft, write
            file.flush()
            sync_file(file.fileno())

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> StoreError:
        return StoreError(f"cannot write to {self.path}: {error.strerror}. The index is as it was.")
