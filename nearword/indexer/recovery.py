"""Making an index whole again, once it has lost its manifest or another file."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from nearword.errors import StoreError
from nearword.indexer.sync.known import KnownFile
from nearword.indexer.writer import Writer
from nearword.progress import log
from nearword.store.derived.base import DerivedData
from nearword.store.folder import Folder
from nearword.store.manifest import Manifest, NewerFormatError, SegmentEntry
from nearword.store.parts import json_array, kind_of
from nearword.store.snapshot import Snapshot


def recover(folder: Folder, useful: Sequence[DerivedData]) -> None:
    """Commit what is left: by the manifest or its backup, or else from the segments alone."""
    if "segment" not in map(kind_of, folder.part_names()):
        raise StoreError(f"there are no stored documents at {folder.path}")
    with folder.locked():
        if manifest := _readable_manifest(folder) or folder.backup():
            writer = Writer(Snapshot(folder, _without_lost(manifest, set(folder.part_names()))))
        else:
            writer = _salvaging(folder)
            writer.follow_language()
            writer.train(useful)
            writer.fill_derived()
            log.warning(
                "There was no backup of the manifest, so the index has the default options, and "
                "documents that were deleted may be back."
            )
        if not writer.state.manifest.sources and (files := _files_of_documents(writer.state)):
            writer.stage(sources=folder.write("sources", {"files": json_array(files)}))
        folder.commit(writer.state.manifest)
    with folder.writing():  # which removes the parts that are left over
        pass


def _readable_manifest(folder: Folder) -> Manifest | None:
    try:
        return folder.manifest()
    except NewerFormatError:
        raise
    except StoreError:
        return None


def _without_lost(manifest: Manifest, present: set[str]) -> Manifest:
    """A manifest that names no missing part, but for those that a rebuild makes again."""
    entries = []
    for entry in manifest.segments:
        if entry.part not in present:
            log.warning("The documents of %s are lost. Index their sources again.", entry.part)
        elif entry.deleted and entry.deleted not in present:
            log.warning("%s is lost, so some deleted documents are back.", entry.deleted)
            entries.append(replace(entry, deleted=None))
        else:
            entries.append(entry)
    sources = manifest.sources if manifest.sources in present else None
    return replace(manifest, segments=tuple(entries), sources=sources)


def _files_of_documents(snapshot: Snapshot) -> dict[str, KnownFile]:
    """The files that the documents came from, each marked as due to be read again."""
    files: dict[str, KnownFile] = {}
    for document in chain.from_iterable(reader.read() for reader in snapshot.segments):
        if Path(document.source).is_absolute():
            # An id may hold the file's name within its source, as in `notes/faq.csv:12`.
            name = document.id if document.kind != "record" else document.id.rpartition(":")[0]
            name = name if document.source.endswith(f"/{name}") else Path(document.source).name
            files.setdefault(document.source, KnownFile(name, None)).documents += 1
    return files


def _salvaging(folder: Folder) -> Writer:
    """A writer that has staged the newest document of each id, from all of a folder's segments."""
    names = [name for name in folder.part_names() if kind_of(name) == "segment"]
    names.sort(key=lambda name: (folder.path / name).stat().st_mtime_ns)
    entries = tuple(SegmentEntry(serial, name) for serial, name in enumerate(names))
    writer = Writer(Snapshot(folder, Manifest({}, segments=entries, next_serial=len(entries))))
    newest = {id: number for number, id in enumerate(writer.state.ids)}
    writer.delete(np.setdiff1d(np.arange(writer.state.numbered), list(newest.values())))
    writer.rebuild({})
    return writer
