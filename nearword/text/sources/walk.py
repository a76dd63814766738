"""Which files a source stands for, and why the others are left out."""

import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec
import rignore

from nearword.errors import InputError
from nearword.progress import log
from nearword.text.sources.credentials import has_credential_name, holds_credentials
from nearword.text.sources.files import STDIN
from nearword.text.sources.formats.detection import is_readable, split_name
from nearword.text.sources.globs import Globs
from nearword.text.sources.records import plain

_INDEX_MANIFEST = "nearword.json"
_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
_IGNORE_MARKS = (".git", ".jj", ".ignore", ".rgignore")  # with none of these, no rule applies
_PACKAGE_FOLDERS = ("node_modules", "bower_components", "site-packages", "__pycache__")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_NAMED_IN_WARNING = 10

Stamp = tuple[int, int, int | None]  # a file's size, mtime and ctime


class Reason(StrEnum):
    """Why a file or a folder is left out."""

    CREDENTIALS = "credentials"
    IGNORED = "ignored"
    EXCLUDED = "excluded"
    PACKAGES = "packages"
    HIDDEN = "hidden"
    BINARY = "binary"
    LINK = "links"


class SourceFile(msgspec.Struct, frozen=True, order=True, gc=False):
    """A file to read, and enough to tell later whether it has changed."""

    path: str  # absolute, or "-" for standard input
    name: str  # the id of the file as one document: "notes/2024/may.md"
    size: int
    mtime_ns: int
    ctime_ns: int = 0
    mode: int = 0
    group: int = 0

    @classmethod
    def of(cls, path: str, name: str, s: os.stat_result) -> "SourceFile":
        """The file at `path`, with the size, times and permissions of its `stat` result."""
        return cls(path, name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_mode, s.st_gid)


@dataclass(frozen=True)
class WalkOptions:
    """What a walk leaves out or takes in, beyond its own rules."""

    index: Path | None = None  # never listed
    exclude: Globs = field(default_factory=Globs)
    include: Globs = field(default_factory=Globs)
    screened: Mapping[str, Stamp] = field(default_factory=dict)  # not opened while they stay so


class Listing(NamedTuple):
    """The files of a source, and the paths left out. A folder left out is listed only once."""

    files: list[SourceFile]
    left_out: dict[str, Reason]  # by absolute path


class _Folder(NamedTuple):
    path: str
    name: str
    exclude: Globs
    include: Globs
    included: bool  # a glob brought it back, so ignore files have no say in it
    unignored: set[str] | None = None  # the paths that ignore files let through, if any apply
    reason: Reason | None = None  # it is left out, but a glob leads into it


def list_files(source: str | Path, exclude: Path | None = None) -> list[SourceFile]:
    """The file `source`, or the documents in that folder but not in `exclude`, by name."""
    listing = list_source(source, WalkOptions(exclude))
    if not listing.files:
        raise nothing_to_read(source, listing)
    warn_of_credentials(listing.left_out)
    return listing.files


def list_source(source: str | Path, options: WalkOptions, name: str | None = None) -> Listing:
    """List a file or a folder. Ids start with `name`, or else with the source's own."""
    if source == STDIN:
        return Listing([SourceFile(STDIN, "stdin", 0, 0)], {})
    path = absolute(source)
    name = name or Path(path).name
    try:
        status = Path(path).stat()
        if stat.S_ISDIR(status.st_mode):
            return _Walk(options).run(path, name)
    except OSError as error:
        raise InputError(
            f"{error.filename or source}: cannot be listed: {error.strerror}. "
            "Check the path and its permissions."
        ) from error
    if stat.S_ISREG(status.st_mode) and status.st_size == 0:
        raise InputError(f"{source}: the file is empty. Check the path.")
    return Listing([SourceFile.of(path, name, status)], {})


def absolute(source: str | os.PathLike[str]) -> str:
    """A source's absolute path, in which links stay as the user named them."""
    if source == "":
        raise InputError("The name of a source is empty. Give a file or a folder.")
    return STDIN if source == STDIN else os.path.abspath(source)  # noqa: PTH100


def nothing_to_read(source: str | Path, listing: Listing) -> InputError:
    """The error for a folder that stands for no file."""
    reasons = ", ".join(sorted(set(listing.left_out.values())))
    left_out = f" (left out: {reasons})" if reasons else ""
    return InputError(f"{source}: the folder has no files to read{left_out}. Check the path.")


def warn_of_credentials(left_out: Mapping[str, Reason]) -> None:
    """Name the files that were taken for credentials, as one may be a document after all."""
    paths = sorted(path for path, reason in left_out.items() if reason is Reason.CREDENTIALS)
    if paths:
        more = len(paths) - _NAMED_IN_WARNING
        named = ", ".join(paths[:_NAMED_IN_WARNING]) + (f" and {more:,} more" if more > 0 else "")
        log.warning("Left out as keys or credentials: %s", plain(named))


class _Walk:
    """A depth-first walk of one folder, which sorts its entries into a `Listing`."""

    def __init__(self, options: WalkOptions) -> None:
        self._options, self._listing = options, Listing([], {})
        self._index = options.index.stat() if options.index and options.index.exists() else None
        self._folders: list[_Folder] = []

    def run(self, root: str, name: str) -> Listing:
        exclude, include = self._options.exclude.at(root), self._options.include.at(root)
        governed = any(_has_any(above, _IGNORE_MARKS) for above in Path(root).resolve().parents)
        unignored = _unignored(root) if governed else None
        self._folders.append(_Folder(root, name, exclude, include, include.matched, unignored))
        while self._folders:
            folder = self._folders.pop()
            with os.scandir(folder.path) as listing:
                entries = {entry.name: entry for entry in listing}
            for rules in filter(None, map(entries.get, _IGNORE_FILES)):
                if rules.is_file():  # rignore would pass over one that it cannot read
                    Path(rules).open("rb").close()
            if folder.unignored is None and any(mark in entries for mark in _IGNORE_MARKS):
                folder = folder._replace(unignored=_unignored(folder.path))
            for entry in _candidates(entries):
                try:
                    self._visit(entry, folder)
                except FileNotFoundError:  # deleted since the folder was listed
                    continue
        self._listing.files.sort()
        return self._listing

    def _visit(self, entry: os.DirEntry[str], folder: _Folder) -> None:
        is_file = entry.is_file(follow_symlinks=False)
        if not is_file and not entry.is_dir(follow_symlinks=False):
            # A link leads out of the folder, or to a file that is listed under its own name.
            self._listing.left_out[entry.path] = (
                Reason.LINK if entry.is_symlink() else Reason.BINARY
            )
            return
        status, name = entry.stat(), f"{folder.name}/{entry.name}"
        if self._index and os.path.samestat(self._index, status):
            return
        exclude, include = folder.exclude.below(entry.name), folder.include.below(entry.name)
        included = bool(include) and include.matched
        if exclude and exclude.matched and not folder.include.names_exactly(entry.name):
            reason: Reason | None = Reason.EXCLUDED
        else:
            reason = None if included else folder.reason or _by_location(entry, is_file, folder)
        if is_file:
            file = SourceFile.of(entry.path, name, status)
            if not (reason := reason or self._by_kind(file, entry.name, included)):
                self._listing.files.append(file)
        else:
            if reason and not folder.reason:  # only a glob that names this folder leads into it
                include = Globs(include - folder.include)
            if include or not reason:
                state = included or folder.included, folder.unignored, reason
                self._folders.append(_Folder(entry.path, name, exclude, include, *state))
        if reason:
            self._listing.left_out[entry.path] = reason

    def _by_kind(self, file: SourceFile, name: str, included: bool) -> Reason | None:
        if self._options.screened.get(file.path) == (file.size, file.mtime_ns, file.ctime_ns):
            return None
        if not included and has_credential_name(name):
            return Reason.CREDENTIALS
        if not is_readable(file.path):
            return Reason.BINARY
        return Reason.CREDENTIALS if not included and holds_credentials(file.path) else None


def _by_location(entry: os.DirEntry[str], is_file: bool, folder: _Folder) -> Reason | None:
    if entry.name.startswith((".", "~$")):
        return Reason.HIDDEN
    if not is_file and (entry.name in _PACKAGE_FOLDERS or _has_any(entry.path, _ENVIRONMENT_MARKS)):
        return Reason.PACKAGES
    if folder.unignored is None or folder.included or entry.path in folder.unignored:
        return None
    # rignore cannot give a name that is not UTF-8. Reading such a file reports it.
    return Reason.IGNORED if plain(entry.path) == entry.path else None


def _has_any(folder: str | Path, names: Iterable[str]) -> bool:
    return any(os.path.lexists(f"{folder}{os.sep}{name}") for name in names)


def _candidates(entries: dict[str, os.DirEntry[str]]) -> Iterable[os.DirEntry[str]]:
    if _INDEX_MANIFEST in entries:
        return []
    if "qrels" in entries or "queries.jsonl" in entries:  # BEIR's layout
        corpus = [entries[name] for name in entries if split_name(name) == ("corpus", "jsonl")]
        if corpus:
            return [min(corpus, key=lambda entry: entry.name)]
    return entries.values()


def _unignored(folder: str) -> set[str]:
    """The paths in a folder that ripgrep would visit."""
    paths: set[str] = set()
    walker = rignore.walk(
        Path(folder),
        additional_ignore_paths=[".rgignore"],
        overrides=[f"!{name}/" for name in _PACKAGE_FOLDERS],
    )
    while True:
        try:
            paths.update(map(str, walker))
            return paths
        except (OSError, ValueError):  # a bad glob, or what our own walk reports; the walk goes on
            continue
