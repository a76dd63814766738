"""Bringing an index in step with files and folders, so that nothing goes by accident."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from nearword.arrays import Bools, Ints
from nearword.errors import InputError, UsageError
from nearword.indexer.reading import Piece, from_files, read_share, share_out
from nearword.indexer.segments import duplicate_id, place_of
from nearword.indexer.writer import Writer, run_here
from nearword.progress import log
from nearword.store.parts import json_array
from nearword.store.snapshot import Snapshot
from nearword.text.documents import Document
from nearword.text.files import STDIN
from nearword.text.sources import ReadOptions, SourceFile, list_files, read_file

MOST_GONE_SHARE, MOST_GONE_FILES = 0.2, 10  # past both, a folder's loss looks like an accident


class KnownFile(msgspec.Struct, array_like=True):
    """A file as it was when last read."""

    name: str
    stamp: tuple[int, int] | None  # its size and time; None makes the next sync read it again
    id_field: str | None = None
    text_fields: tuple[str, ...] = ()
    documents: int = 0
    error: str | None = None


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


@dataclass
class Changes:
    """What a write did, in documents."""

    added: int = 0
    replaced: int = 0
    removed: int = 0
    held_back: int = 0  # gone from their sources, but kept until `prune`
    skipped: dict[str, str] = field(default_factory=dict)  # unreadable files, and why
    trained: bool = False


def known_files(snapshot: Snapshot) -> dict[str, KnownFile]:
    """The files that the index has read, by absolute path."""
    name = snapshot.manifest.sources
    return snapshot.parts[name].json("files", dict[str, KnownFile]) if name else {}


def sync(writer: Writer, sources: Sequence[str | os.PathLike[str]], how: SyncOptions) -> Changes:
    """Stage what has changed in these sources. Other sources' documents stay."""
    new = not writer.state.segments
    changes = _sync(writer, sources, how.reading, how.prune, how.replace)
    if new and not writer.state.documents and (sources or not writer.directory.manifest()):
        reasons = "\n".join(list(changes.skipped.values())[:10])
        raise InputError(reasons or "there are no documents to index. Name a source that has some.")
    for reason in changes.skipped.values():
        log.warning("Skipped %s", reason)
    return changes


def _sync(
    writer: Writer,
    sources: Sequence[str | os.PathLike[str]],
    options: ReadOptions,
    prune: bool,
    take_over: bool,
) -> Changes:
    before, known, now = writer.state, known_files(writer.state), time.time_ns()
    listings = {os.fspath(s): list_files(os.fspath(s), writer.directory.path) for s in sources}
    listed = {file.path: file for files in listings.values() for file in files}
    gone, doubtful = _gone_files(list(listings), listed, known)
    counts = _documents_by_file(before)
    pieces = [piece for file in listed.values() if (piece := _due(file, known, options, counts))]
    unchanged, skipped = _read(writer, pieces)

    # A document leaves if its file went, or was read to the end without it.
    state, first = writer.state, len(before.segments)
    is_old = np.arange(state.numbered) < before.numbered
    writer.delete(from_files(state, skipped) & ~is_old)
    read = {piece.file.path for piece in pieces} - skipped.keys()
    missing = from_files(state, (read | gone | doubtful) - {STDIN}) & is_old
    missing[before.find(unchanged)] = False
    replaced = _replaced(writer, first, missing, take_over)
    missing[replaced] = False
    removed = missing if prune else missing & from_files(state, gone)
    added = writer.state.documents - before.documents - len(replaced)
    writer.delete(np.concatenate([np.flatnonzero(removed), replaced]))

    held_back = missing & ~removed
    unsettled = {*skipped, *_documents_by_file(state, held_back)}
    counts = _documents_by_file(writer.state)
    for file, chosen, _, _ in pieces:
        stamp = None if file.path in unsettled or _may_change_unseen(file, now) else _stamp(file)
        fields = chosen.id_field, tuple(chosen.text_fields)
        error = skipped.get(file.path)
        known[_storable(file.path)] = KnownFile(_storable(file.name), stamp, *fields, error=error)
    for path, file_then in list(known.items()):
        file_then.documents = counts[path]
        if path == STDIN or ((path in gone or path in doubtful) and not counts[path]):
            del known[path]
    if pieces or gone or doubtful:
        writer.stage(sources=writer.directory.write("sources", {"files": json_array(known)}))
    return Changes(added, len(replaced), int(removed.sum()), int(held_back.sum()), skipped)


def _due(
    file: SourceFile, known: dict[str, KnownFile], asked: ReadOptions, counts: Counter[str]
) -> Piece | None:
    """The file to read, under the name and the fields that it had, unless it is as it was."""
    then = known.get(file.path)
    if then is None:
        return Piece(file, asked)
    fields = asked.id_field or then.id_field, tuple(asked.text_fields) or then.text_fields
    same = then.stamp == _stamp(file) and fields == (then.id_field, then.text_fields)
    if same and then.documents == counts[file.path]:
        return None
    return Piece(replace(file, name=then.name), ReadOptions(*fields))


def _storable(name: str) -> str:
    """A file's name may not be UTF-8. Such a file is never read, but it is listed as skipped."""
    return name.encode(errors="backslashreplace").decode()


def _stamp(file: SourceFile) -> tuple[int, int]:
    return file.size, file.mtime_ns


def _may_change_unseen(file: SourceFile, now: int) -> bool:
    """Whether another write could still fall in the same tick of the file system's clock."""
    tick = 20_000_000 if file.mtime_ns % 1_000_000_000 else 2_000_000_000
    return not file.size or abs(now - file.mtime_ns) < tick


def _gone_files(
    sources: list[str], listed: dict[str, SourceFile], known: dict[str, KnownFile]
) -> tuple[set[str], set[str]]:
    """The files gone from the folders: those that may go unasked, and those that are too many."""
    gone: set[str] = set()
    doubtful: set[str] = set()
    for source in filter(os.path.isdir, sources):
        prefix = os.path.abspath(source).rstrip(os.sep) + os.sep  # noqa: PTH100 (as `list_files`)
        inside = [path for path in known if path.startswith(prefix)]
        lost = [path for path in inside if path not in listed and not Path(path).exists()]
        many = len(lost) > max(MOST_GONE_SHARE * len(inside), MOST_GONE_FILES)
        (doubtful if many else gone).update(lost)
    return gone - doubtful, doubtful


def _read(writer: Writer, pieces: list[Piece]) -> tuple[list[str], dict[str, str]]:
    """Stage the pieces' new documents. Returns the ids of the unchanged ones, and the errors."""
    if not pieces:
        return [], {}
    if any(piece.file.path == STDIN for piece in pieces) and (
        writer.executor is not run_here or writer.options.shards > 1
    ):
        raise UsageError("shards and clusters read files, not standard input")
    before, shards = writer.state, range(writer.options.shards)
    loads = [float(sum(p.segment.part.size for p in before.shard(shard))) for shard in shards]
    writer.agree_on_analyzer(_readable(pieces))
    jobs = [(before, share, *writer.settings) for share in share_out(pieces, loads)]
    readings = writer.executor(read_share, jobs)
    for shard, reading in enumerate(readings):
        writer.append(reading.written, shard)
    unchanged = [id for reading in readings for id in reading.unchanged]
    return unchanged, {path: why for reading in readings for path, why in reading.errors.items()}


def _readable(pieces: list[Piece]) -> Iterator[Document]:
    for piece in pieces:
        with suppress(InputError):  # it will be reported when it is read in earnest
            yield from read_file(piece.file, piece.options)


def _replaced(writer: Writer, first: int, missing: Bools, take_over: bool) -> Ints:
    """The old documents whose ids new ones have. One that its source still holds is in the way."""
    state, clashes = writer.state, writer.clashes(first)
    for old, new in ((state.document(a), state.document(b)) for a, b in clashes if not missing[a]):
        if old.source == new.source != STDIN:
            raise duplicate_id(old, new)
        if take_over:
            continue
        origin = place_of(old) if old.source else "a program"
        raise InputError(
            f"the id {new.id!r} at {place_of(new)} is in the index already, from {origin}. "
            "Give each document its own id, or add --replace to keep the new one."
        )
    return np.array([old for old, _ in clashes], np.int64)


def _documents_by_file(snapshot: Snapshot, chosen: Bools | None = None) -> Counter[str]:
    """How many of the live documents, or of the chosen ones, each file gave."""
    counts: Counter[str] = Counter()
    for placed in snapshot.segments:
        files, places = placed.segment.sources
        here = np.bincount(
            places[placed.live_documents if chosen is None else chosen[placed.documents]]
        )
        counts.update({files[at]: int(here[at]) for at in np.flatnonzero(here).tolist()})
    return counts
