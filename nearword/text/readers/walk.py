"""Which files a source stands for."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

import msgspec

from nearword.errors import InputError
from nearword.text.files import STDIN
from nearword.text.readers.formats import is_readable, split_name

_INDEX_MANIFEST = "nearword.json"


class SourceFile(msgspec.Struct, frozen=True, order=True):
    """A file to read, and enough to tell later whether it has changed."""

    path: str  # absolute, or "-" for standard input
    name: str  # the id of the file as one document: "notes/2024/may.md"
    size: int
    mtime_ns: int


def list_files(source: str | Path, exclude: Path | None = None) -> list[SourceFile]:
    """The file `source`, or the readable files in that folder but not in `exclude`, by name."""
    if source == STDIN:
        return [SourceFile(STDIN, "stdin", 0, 0)]
    if source == "":
        raise InputError("The name of a source is empty. Give a file or a folder.")
    path = os.path.abspath(source)  # noqa: PTH100 (links stay as the user named them)
    name = Path(path).name
    try:
        status = Path(path).stat()
        if not stat.S_ISDIR(status.st_mode):
            if stat.S_ISREG(status.st_mode) and status.st_size == 0:
                raise InputError(f"{source}: the file is empty. Check the path.")
            return [SourceFile(path, name, status.st_size, status.st_mtime_ns)]
        files = sorted(_walk(path, name, exclude))
    except OSError as error:
        raise InputError(
            f"{error.filename or source}: cannot be listed: {error.strerror}. "
            "Check the path and its permissions."
        ) from error
    if not files:
        raise InputError(
            f"{source}: the folder has no files to read. Hidden files, binary files and "
            "indexes are left out. Check the path."
        )
    return files


def _walk(root: str, root_name: str, exclude: Path | None) -> Iterator[SourceFile]:
    excluded = exclude.stat() if exclude and exclude.exists() else None
    folders = [(root, root_name)]
    while folders:
        folder, folder_name = folders.pop()
        for entry in _entries(folder):
            name = f"{folder_name}/{entry.name}"
            try:
                if entry.is_dir(follow_symlinks=False):
                    if not (excluded and os.path.samestat(excluded, Path(entry.path).stat())):
                        folders.append((entry.path, name))
                # A link leads out of the folder, or to a file that is listed under its own name.
                elif entry.is_file(follow_symlinks=False) and is_readable(entry.path):
                    status = entry.stat()
                    if not (excluded and os.path.samestat(excluded, status)):
                        yield SourceFile(entry.path, name, status.st_size, status.st_mtime_ns)
            except FileNotFoundError:  # deleted since the folder was listed
                continue


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing if entry.name[0] != "."}
    if _INDEX_MANIFEST in entries:
        return []
    if "qrels" in entries or "queries.jsonl" in entries:  # BEIR's layout
        corpus = [entries[name] for name in entries if split_name(name) == ("corpus", "jsonl")]
        if corpus:
            return [min(corpus, key=lambda entry: entry.name)]
    return [entry for name, entry in entries.items() if not name.startswith("~$")]
