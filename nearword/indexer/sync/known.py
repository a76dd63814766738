"""What an index remembers of its sources and their files."""

import os
from collections.abc import Container, Iterator
from pathlib import Path

import msgspec

from nearword.store.snapshot import Snapshot


class KnownFile(msgspec.Struct, array_like=True, gc=False):
    """A file as it was when last read, or a source that could not be listed."""

    name: str
    stamp: tuple[int, int] | None  # its size and mtime; None makes the next sync read it again
    id_field: str | None = None
    text_fields: tuple[str, ...] = ()
    documents: int = 0
    error: str | None = None
    ctime_ns: int | None = None


class KnownSource(msgspec.Struct, frozen=True):
    """A file or a folder that was named to a sync."""

    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    from_index: str | None = None  # the way there from the index, for when both move together
    inode: int | None = None


def known_files(snapshot: Snapshot) -> dict[str, KnownFile]:
    """The files that the index has read, by absolute path."""
    name = snapshot.manifest.sources
    return snapshot.parts[name].json("files", dict[str, KnownFile]) if name else {}


def known_sources(snapshot: Snapshot) -> dict[str, KnownSource]:
    """The sources that the index follows, by absolute path."""
    name = snapshot.manifest.sources
    if name and "sources" in (part := snapshot.parts[name]):
        sources: dict[str, KnownSource] = part.json("sources", dict[str, KnownSource])
        return sources
    # An index may list only its files. The name of each starts with that of its source.
    files = known_files(snapshot).items()
    paths = (list(lineage(path))[file.name.count("/")] for path, file in files if file.documents)
    return {path: KnownSource() for path in dict.fromkeys(paths) if can_be_read_again(path)}


def can_be_read_again(path: str) -> bool:
    """Whether a source is worth remembering, as a pipe is not."""
    if not Path(path).is_absolute() or path.startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return False
    return storable(path) == path and not (os.path.exists(path) and Path(path).is_fifo())  # noqa: PTH110


def storable(name: str) -> str:
    """A file's name may not be UTF-8. Such a file is never read, but it is listed as skipped."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()


def lineage(path: str) -> Iterator[str]:
    """An absolute path, and then each folder above it."""
    yield path
    while (above := os.path.dirname(path)) != path:  # noqa: PTH120 (several times as fast)
        yield (path := above)


def nearest(path: str, among: Container[str]) -> str | None:
    """The path itself, or else the closest folder above it, that is among these."""
    return next((each for each in lineage(path) if each in among), None)


def rebased(path: str, old: str, new: str) -> str:
    """Where a path at or under `old` is, once `old` is at `new`."""
    return str(Path(new, Path(path).relative_to(old)))
