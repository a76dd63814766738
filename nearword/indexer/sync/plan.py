"""Which sources a sync covers, where they are, and which files they have."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from nearword.errors import InputError, UsageError
from nearword.indexer.sync import moves
from nearword.indexer.sync.known import (
    KnownFile,
    KnownSource,
    can_be_read_again,
    known_files,
    known_sources,
    lineage,
    nearest,
    rebased,
    storable,
)
from nearword.progress import log
from nearword.store.snapshot import Snapshot
from nearword.text.sources.credentials import is_credential_file
from nearword.text.sources.globs import Globs, from_source
from nearword.text.sources.records import ReadOptions
from nearword.text.sources.walk import (
    Listing,
    Reason,
    SourceFile,
    WalkOptions,
    absolute,
    list_source,
    nothing_to_read,
)

_ITSELF = "*"  # as a glob, the whole of a source


@dataclass(frozen=True)
class SyncOptions:
    """How to read the sources, and what a sync may remove."""

    reading: ReadOptions
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    forget: tuple[str | os.PathLike[str], ...] = ()
    prune: bool = False
    replace: bool = False
    rebuild: bool = False  # whether a rebuild from the stored documents follows
    prepare: bool = False  # whether preparing a ranker follows


class Plan:
    """The listing that a sync works from. Making it changes nothing in the index."""

    def __init__(
        self, snapshot: Snapshot, named: Sequence[str | os.PathLike[str]], how: SyncOptions
    ) -> None:
        self._snapshot, self._how, self._index = snapshot, how, snapshot.directory.path
        self.known = known_files(snapshot)  # under the paths that their documents have
        self.sources = known_sources(snapshot)
        self.moved: dict[str, str] = {}
        self.forgotten: set[str] = set()
        self.listed: set[str] = set()  # the sources that could be listed
        self.unlisted: dict[str, str] = {}  # the remembered ones that could not, and why
        self.files: dict[str, SourceFile] = {}
        self.left_out: dict[str, Reason] = {}
        self._redundant: set[str] = set()  # sources that the folder around them covers

        self.named = list(dict.fromkeys(map(absolute, named)))
        has_other_work = how.forget or how.rebuild or how.prepare
        covers_all = not named and bool(how.exclude or how.include or not has_other_work)
        self._follow_index(covers_all)
        self._forget()
        if newcomers := self._admit():
            self._follow_moves(newcomers)
        chosen = list(self.sources) if covers_all else self.named
        if how.exclude or how.include:
            self._remember_globs(chosen)
        for path in self.named:
            # Among several names, a credential file may have come from the shell's `*`.
            is_meant = len(self.named) == 1 or any(map(Path(path).match, how.include))
            if is_meant and is_credential_file(path):
                self.sources[path] = replace(self.sources[path], include=(_ITSELF,))
        self._list(chosen)

    def current_path(self, path: str) -> str:
        """Where a known file is, now that its source may have moved."""
        old = nearest(path, self.moved) if self.moved else None
        return rebased(path, old, self.moved[old]) if old else path

    def covers(self, path: str) -> bool:
        """Whether this sync decides the fate of a file."""
        source = nearest(path, self.sources)
        return source in self.listed if source else bool(nearest(path, self.forgotten))

    def sources_to_remember(self) -> dict[str, KnownSource]:
        """The sources for later syncs, each with what will find it again if it moves."""
        return {
            path: moves.located(path, source, self._index) if path in self.listed else source
            for path, source in self.sources.items()
            if path not in self._redundant and can_be_read_again(path)
        }

    def _files_by_source(self, sources: Collection[str]) -> dict[str, dict[str, KnownFile]]:
        grouped: dict[str, dict[str, KnownFile]] = defaultdict(dict)
        for path, file in self.known.items() if sources else ():
            for source in filter(sources.__contains__, lineage(path)):
                grouped[source][path] = file
        return grouped

    def _move(self, old: str, new: str) -> None:
        """Take note that a source, and any inside it, are at another path."""
        self.moved[old] = new
        inside = () if old in self.known and self.known[old].documents else self.sources
        for path in [old, *(path for path in inside if path.startswith(old + os.sep))]:
            self.sources.setdefault(rebased(path, old, new), self.sources.pop(path))

    def _follow_index(self, covers_all: bool) -> None:
        """Find the sources that were moved or copied along with the index."""
        named = set(self.named)
        beside = {
            path: there
            for path, source in self.sources.items()
            if path not in named and (there := moves.beside_index(self._index, path, source))
        }
        files = self._files_by_source(beside)
        asked = {os.path.realpath(each) for each in (*self.named, *self._how.forget)}
        around = {above for path in asked for above in lineage(path)}
        for old, new in sorted(beside.items()):
            real = os.path.realpath(new)
            if old in self.sources and (covers_all or real in around or nearest(real, asked)):
                # Some folder is around any index, and one README.md does not make a copy.
                needs_most = real not in asked and (self._holds_index(real) or moves.exists(old))
                if moves.is_copy(old, new, files[old], needs_most):
                    self._move(old, new)

    def _holds_index(self, folder: str) -> bool:
        return bool(self._index and self._index.resolve().is_relative_to(folder))

    def _identities(self, paths: Iterable[str]) -> dict[moves.Identity, str]:
        return {moves.identity(path): path for path in paths if can_be_read_again(path)}

    def _forget(self) -> None:
        identities = self._identities(self.sources) if self._how.forget else {}
        for path in dict.fromkeys(map(absolute, self._how.forget)):
            source = path if path in self.sources else moves.respelled(path, identities)
            if self.sources.pop(source, None) is None:
                raise UsageError(
                    f"{path} is not a source of this index; --exclude leaves out a part of one. "
                    f"The sources are: {', '.join(list(self.sources)[:10]) or 'none'}."
                )
            self.forgotten.add(source)

    def _admit(self) -> list[str]:
        """Add the named sources, so that no file has two paths. Returns the new ones."""
        if all(path in self.sources for path in self.named):
            return []
        identities, newcomers = self._identities(self.sources), []
        for at, path in enumerate(self.named):
            if path not in self.sources and can_be_read_again(path):
                path = self.named[at] = moves.respelled(path, identities)
                identities[moves.identity(path)] = path
            if path not in self.sources:
                self.sources[path] = KnownSource()
                newcomers.append(path)
        newcomers = [path for path in newcomers if can_be_read_again(path)]
        folders = self._identities(path for path in newcomers if os.path.isdir(path))  # noqa: PTH112
        around = set(folders.values())
        for path in sorted(self.sources) if folders else ():  # links into the new folders
            if path in self.sources and can_be_read_again(path):
                there = moves.respelled(path, folders)
                if there != path and nearest(there, around):
                    self._move(path, there)
        self.named = [self.current_path(path) for path in self.named]
        return [path for path in newcomers if path in self.sources]

    def _follow_moves(self, newcomers: list[str]) -> None:
        """See whether each new source is a missing one, or refuse if it only may be."""
        missing = {path for path in self.sources if not moves.exists(path)} - {*self.named}
        files = self._files_by_source(missing)
        if not files:
            return
        candidates = moves.MissingSources(self._snapshot, self.sources, files)
        options = WalkOptions(self._index)
        for source in newcomers:
            listed = list_source(source, options).files
            for old, new, certain in candidates.moved_to(source, listed):
                if old not in self.sources:  # it went along with the folder around it
                    continue
                if not (certain or self._how.replace):
                    raise InputError(
                        f"{old} has gone, and {new} is much like it. If it has moved there, add "
                        f"--replace. To keep the documents of both, put {old} back, even empty."
                    )
                if self.sources.get(new) == KnownSource():
                    del self.sources[new]  # it takes the old one's globs
                self._move(old, new)
        if stale := [old for old in files if old in self.sources and not self._is_inner(old)]:
            log.warning(
                "The source %s has gone%s. Its documents stay until `--forget` names it.",
                stale[0],
                f", and {len(stale) - 1:,} more" if stale[1:] else "",
            )

    def _is_inner(self, source: str) -> bool:
        return self._outermost(source) != source

    def _outermost(self, path: str) -> str:
        return [above for above in lineage(path) if above in self.sources][-1]

    def _remember_globs(self, chosen: Iterable[str]) -> None:
        excluded = {}
        for path in chosen:
            source = self.sources[path]
            exclude = from_source(path, map(storable, self._how.exclude))
            include = from_source(path, map(storable, self._how.include))
            excluded[path] = Globs.of(path, exclude)
            self.sources[path] = replace(
                source,
                exclude=tuple(sorted({*source.exclude} - include | exclude)),
                include=tuple(sorted({*source.include, *include} - exclude)),
            )
        # To exclude what was once named as a source is to stop following it.
        for path in self.sources.keys() - self.named:
            outer = excluded.keys() & {*lineage(path)} - {path}
            if any(excluded[above].at(path).matched for above in outer):
                del self.sources[path]

    def _walk_options(self) -> dict[str, WalkOptions]:
        """The options for each outermost source. Globs hold whichever walk comes upon a file."""
        # A file that was read because it was asked for has not been screened.
        trusted = () if self._how.forget or self._how.exclude else self.known.items()
        screened = {
            at: (*file.stamp, file.ctime_ns)
            for at, file in trusted
            if file.stamp and at not in self.sources
        }
        options: dict[str, WalkOptions] = defaultdict(
            lambda: WalkOptions(self._index, screened=screened)
        )
        for path, source in self.sources.items():
            if source.exclude or source.include:
                outer = options[top := self._outermost(path)]
                exclude = Globs(outer.exclude | Globs.of(path, source.exclude))
                include = Globs(outer.include | Globs.of(path, source.include))
                options[top] = WalkOptions(self._index, exclude, include, screened)
        return options

    def _list(self, chosen: Iterable[str]) -> None:
        """List the chosen sources, those inside them, and those that overlap a forgotten one."""
        tops = {*chosen, *self.moved.values(), *self.forgotten}
        tops |= {above for path in self.forgotten for above in lineage(path)} & self.sources.keys()
        options, named = self._walk_options(), set(self.named)

        @cache
        def listing_of(source: str) -> Listing:
            if _ITSELF not in self.sources[source].include and is_credential_file(source):
                return Listing([], {source: Reason.CREDENTIALS})
            top = self._outermost(source)
            name = "/".join([Path(top).name, *Path(source).relative_to(top).parts])
            return list_source(source, options[top], name)

        @cache
        def paths_in(source: str) -> set[str]:
            with suppress(InputError):
                return {file.path for file in listing_of(source).files}
            return set()

        for source in [path for path in sorted(self.sources) if nearest(path, tops)]:
            top, known = self._outermost(source), self.sources[source]
            try:
                listing = listing_of(source)
                if not (
                    listing.files or source in listing.left_out or self._leaves_out_known(listing)
                ):
                    raise nothing_to_read(source, listing)
            except InputError as error:
                if source in named:
                    raise
                if top in self.listed and source not in self.left_out:
                    del self.sources[source]  # the folder around it tells what has become of it
                else:
                    self.unlisted[source] = f"{error} If it has gone for good, --forget it."
                continue
            self.listed.add(source)
            self.files.update({file.path: file for file in listing.files})
            self.left_out.update(listing.left_out)
            # A source that adds nothing to the folder around it is not followed apart from it.
            adds_globs = known.exclude or known.include
            if top != source and not adds_globs and paths_in(source) <= paths_in(top):
                self._redundant.add(source)
        self.left_out = {at: why for at, why in self.left_out.items() if at not in self.files}

    def _leaves_out_known(self, listing: Listing) -> bool:
        return any(nearest(self.current_path(path), listing.left_out) for path in self.known)
