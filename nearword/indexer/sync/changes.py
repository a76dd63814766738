"""Bringing an index in step with files and folders, so that nothing goes by accident."""

import os
import stat
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from nearword.arrays import Bools, Ints
from nearword.errors import InputError, UsageError
from nearword.indexer.builder import duplicate_id, origin_of
from nearword.indexer.sync.known import KnownFile, can_be_read_again, nearest, storable
from nearword.indexer.sync.losses import refuse_large_losses
from nearword.indexer.sync.plan import Plan, SyncOptions
from nearword.indexer.sync.privacy import allowed_mode
from nearword.indexer.sync.reading import (
    Split,
    assign_to_shards,
    documents_by_file,
    from_files,
    read_splits,
)
from nearword.indexer.writer import Writer, run_here
from nearword.progress import log
from nearword.store.parts import json_array
from nearword.store.snapshot import Snapshot
from nearword.text.documents import Document
from nearword.text.sources.credentials import has_credential_name
from nearword.text.sources.files import STDIN, open_binary
from nearword.text.sources.reader import read_file
from nearword.text.sources.records import ReadOptions
from nearword.text.sources.walk import Reason, SourceFile, warn_of_credentials

__all__ = ["Changes", "SyncOptions", "sync"]

_EXAMPLES = 3  # of what is left out for each reason, but credentials are all named
_FINE_TICK, _COARSE_TICK = 20_000_000, 2_000_000_000  # of file systems' clocks, in nanoseconds


@dataclass
class Changes:
    """What a write did, in documents."""

    added: int = 0
    replaced: int = 0
    removed: int = 0
    held_back: int = 0  # kept, though their source is missing or cannot be listed
    skipped: dict[str, str] = field(default_factory=dict)  # unreadable files and sources, and why
    trained: bool = False
    left_out: dict[str, int] = field(default_factory=dict)  # files and folders, by reason
    left_out_paths: dict[str, list[str]] = field(default_factory=dict)  # the first few of each
    moved: dict[str, str] = field(default_factory=dict)  # sources, from their old paths to the new


def sync(writer: Writer, sources: Sequence[str | os.PathLike[str]], how: SyncOptions) -> Changes:
    """Stage what has changed in these sources, or in all the known ones if none is named."""
    new = not writer.state.segments
    plan = Plan(writer.state, sources, how)
    if folder := writer.directory.path:
        mode = allowed_mode(plan.files.values(), plan.listed, folder.stat().st_gid)
        writer.directory.restrict(mode)
    changes = _apply(writer, plan, how) if plan.sources or plan.forgotten else Changes()
    if new and not writer.state.documents and (sources or not writer.directory.manifest()):
        reasons = "\n".join(list(changes.skipped.values())[:10])
        raise InputError(reasons or "there are no documents to index. Name a source that has some.")
    for reason in changes.skipped.values():
        log.warning("Skipped %s", reason)
    warn_of_credentials(plan.left_out)
    _report_left_out(plan.left_out, changes)
    return changes


def _report_left_out(left_out: dict[str, Reason], changes: Changes) -> None:
    for reason in Reason:
        if paths := sorted(path for path, why in left_out.items() if why is reason):
            named = paths if reason is Reason.CREDENTIALS else paths[:_EXAMPLES]
            changes.left_out[reason.value] = len(paths)
            changes.left_out_paths[reason.value] = list(map(storable, named))


def _apply(writer: Writer, plan: Plan, how: SyncOptions) -> Changes:
    """Read the new and the changed files, and delete the documents that they no longer have."""
    before, counts = writer.state, documents_by_file(writer.state)
    gone = {at for at in plan.known if at not in plan.files and plan.covers(plan.current_path(at))}
    origins = _origins(plan, gone)
    splits = [
        split
        for path, file in plan.files.items()
        if (split := _due(file, plan.known.get(origins.get(path, path)), plan, how, counts))
    ]
    racy = _wait_for_clock([split.file for split in splits])
    unchanged, skipped = _read(writer, splits)

    # A document leaves if its file went, or was read to the end without it.
    is_old = np.arange(writer.state.numbered) < before.numbered
    ruined = {path for path in skipped if counts[path] and _has_no_text(path)}
    read = {split.file.path for split in splits} - (skipped.keys() - ruined)
    missing = from_files(writer.state, (read | gone) - {STDIN}) & is_old
    missing[before.find(unchanged)] = False
    writer.delete(from_files(writer.state, skipped) & ~is_old)
    replaced, blocked = _settle_clashes(writer, before, missing, how.replace, bool(plan.named))
    skipped |= blocked
    missing[replaced] = False
    pipes = {split.file.path for split in splits if _is_pipe(split.file)}
    missing &= ~from_files(writer.state, pipes)  # a pipe only adds
    if not how.prune and missing.any():
        refuse_large_losses(plan, writer.state, missing, is_old, origins)
    added = writer.state.documents - before.documents - len(replaced)
    if missing.any() or len(replaced):
        writer.delete(np.concatenate([np.flatnonzero(missing), replaced]))

    after = documents_by_file(writer.state) if splits or gone else counts
    known = {path: file for path, file in plan.known.items() if path not in gone}
    for path, count in (counts - after).items() if after is not counts else ():
        if path in known:  # another source has taken some of its ids
            known[path].documents -= count
    for split in splits:
        path = split.file.path
        known[storable(path)] = _as_known(split, after[path], skipped.get(path), path in racy)
    _remember(writer, plan, known)
    if not how.rebuild and any(counts[path] and _is_unwanted(path, plan) for path in gone):
        writer.rebuild(writer.state.manifest.options)  # a deletion would leave the bytes behind
    held_back = sum(
        count
        for path, count in (after.items() if plan.unlisted else ())
        if nearest(path, plan.sources) in plan.unlisted
    )
    skipped |= plan.unlisted
    return Changes(added, len(replaced), int(missing.sum()), held_back, skipped, moved=plan.moved)


def _origins(plan: Plan, gone: set[str]) -> dict[str, str]:
    """For each new file that is a gone one moved or renamed, the path that it had."""
    origins = {now: at for at in gone if (now := plan.current_path(at)) in plan.files}
    by_stamp = defaultdict(list)
    for path in sorted(gone.difference(origins.values()), reverse=True):
        by_stamp[plan.known[path].stamp].append(path)
    for path in sorted(plan.files.keys() - plan.known.keys() - origins.keys()) if gone else ():
        if twins := by_stamp.get((plan.files[path].size, plan.files[path].mtime_ns)):
            origins[path] = twins.pop()
    return origins


def _due(
    file: SourceFile, then: KnownFile | None, plan: Plan, how: SyncOptions, counts: Counter[str]
) -> Split | None:
    """The file to read, with the fields that it had, unless it is as it was."""
    asked = how.reading
    if then is None:
        return Split(file, asked, is_source=file.path in plan.listed)
    fields = asked.id_field or then.id_field, tuple(asked.text_fields) or then.text_fields
    if (
        then.stamp == (file.size, file.mtime_ns)
        and (file.name, *fields) == (then.name, then.id_field, then.text_fields)
        and file.path in plan.known
    ):
        # What a program deleted or replaced is put back only when a source is named.
        is_intact = then.documents == counts[file.path]
        is_due = then.ctime_ns != file.ctime_ns if is_intact else bool(plan.named)
        if not is_due:
            then.error = None  # a source that was missing is back
            return None
    return Split(file, ReadOptions(*fields), is_source=file.path in plan.listed)


def _wait_for_clock(files: list[SourceFile]) -> set[str]:
    """Wait until another write would change these files' times. Returns those too slow for that.

    This is git's "racily clean" problem. A pipe, which has no size, is never clean.
    """
    now, racy, wait = time.time_ns(), set(), 0
    for file in files:
        for moment in (file.mtime_ns, file.ctime_ns):
            if moment % 1_000_000_000 and abs(now - moment) < _FINE_TICK:
                wait = max(wait, moment + _FINE_TICK - now)
            elif not moment % 1_000_000_000 and abs(now - moment) < _COARSE_TICK:
                racy.add(file.path)
        if not file.size:
            racy.add(file.path)
    time.sleep(wait / 1e9)
    return racy


def _read(writer: Writer, splits: list[Split]) -> tuple[list[str], dict[str, str]]:
    """Stage the splits' new documents. Returns the ids of the unchanged ones, and the errors."""
    if not splits:
        return [], {}
    if any(split.file.path == STDIN for split in splits) and (
        writer.executor is not run_here or writer.options.shards > 1
    ):
        raise UsageError("shards and clusters read files, not standard input")
    before, shards = writer.state, range(writer.options.shards)
    loads = [float(sum(r.segment.part.size for r in before.shard(shard))) for shard in shards]
    writer.agree_on_analyzer(_readable(splits))
    jobs = [(before, own, *writer.settings) for own in assign_to_shards(splits, loads)]
    readings = writer.executor(read_splits, jobs)
    for shard, reading in enumerate(readings):
        writer.append(reading.written, shard)
    unchanged = [id for reading in readings for id in reading.unchanged]
    return unchanged, {path: why for reading in readings for path, why in reading.errors.items()}


def _readable(splits: list[Split]) -> Iterator[Document]:
    """Documents to guess the language from, before the shards read the same files again."""
    for split in splits:
        if stat.S_ISFIFO(split.file.mode):
            raise UsageError(f"{split.file.path} is a pipe; to build shards, save it as a file")
        with suppress(InputError):  # it will be reported when it is read in earnest
            yield from read_file(split.file, split.options)


def _is_pipe(file: SourceFile) -> bool:
    return not file.size and not can_be_read_again(file.path)


def _has_no_text(path: str) -> bool:
    """Whether an unreadable file is empty or plain binary, and not a damaged document."""
    with suppress(InputError):
        if can_be_read_again(path):
            with open_binary(path) as stream:
                head = stream.read(1024)
            is_document = head.startswith((b"%PDF", b"PAR1", b"PK", b"\xff\xfe", b"\xfe\xff"))
            return not head or (b"\0" in head and not is_document)
    return False


def _settle_clashes(
    writer: Writer, before: Snapshot, missing: Bools, take_over: bool, strict: bool
) -> tuple[Ints, dict[str, str]]:
    """The documents that new ones replace, and the files left as they were for taking others' ids.

    Such a file is an error if `strict`. Otherwise its documents are taken out of `missing`.
    """
    is_new = np.arange(writer.state.numbered) >= before.numbered
    skipped: dict[str, str] = {}
    while True:
        replaced, blocked = _replaced(writer, len(before.segments), missing, take_over)
        if not blocked:
            return replaced, skipped
        if strict:
            raise InputError(next(iter(blocked.values())))
        skipped |= blocked  # nobody asked for these files, so they must not stop the training
        theirs = from_files(writer.state, blocked)
        missing &= ~theirs  # their old documents stay, which may block other files in turn
        writer.delete(theirs & is_new)


def _replaced(
    writer: Writer, first: int, missing: Bools, take_over: bool
) -> tuple[Ints, dict[str, str]]:
    """The old documents whose ids new ones have, and the files that may not take those ids."""
    state, clashes, blocked = writer.state, writer.clashes(first), dict[str, str]()
    for old, new in ((state.document(a), state.document(b)) for a, b in clashes if not missing[a]):
        if old.source == new.source != STDIN:
            raise duplicate_id(old, new)
        if not take_over and new.source not in blocked:
            origin = origin_of(old) if old.source else "a program"
            blocked[new.source] = (
                f"the id {new.id!r} at {origin_of(new)} is in the index already, from {origin}. "
                "Give each document its own id, or add --replace to keep the new one."
            )
    return np.array([old for old, _ in clashes], np.int64), blocked


def _is_unwanted(path: str, plan: Plan) -> bool:
    """Whether a known file is one that a rule keeps out, so that it may hold secrets."""
    now = nearest(plan.current_path(path), plan.left_out)
    by_rule = now and plan.left_out[now] not in (Reason.BINARY, Reason.LINK)
    return bool(by_rule) or has_credential_name(Path(path).name)


def _as_known(split: Split, documents: int, error: str | None, racy: bool) -> KnownFile:
    """What to remember of a file that was just read."""
    file, options = split.file, split.options
    stamp = None if error or racy else (file.size, file.mtime_ns)
    fields = options.id_field, tuple(options.text_fields)
    return KnownFile(storable(file.name), stamp, *fields, documents, error, file.ctime_ns)


def _remember(writer: Writer, plan: Plan, known: dict[str, KnownFile]) -> None:
    """Stage the lists of sources and files, unless they are as stored."""
    for path, why in plan.unlisted.items():
        known[path] = replace(known.get(path, KnownFile("", None)), error=storable(why))
    known.pop(STDIN, None)
    arrays = {"files": json_array(known), "sources": json_array(plan.sources_to_remember())}
    stored = writer.state.parts.get(writer.state.manifest.sources or "")
    if not stored or any(
        name not in stored or not np.array_equal(stored.array(name, np.uint8, None), array)
        for name, array in arrays.items()
    ):
        writer.stage(sources=writer.directory.write("sources", arrays))
