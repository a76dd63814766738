"""Making a manifest again, for a folder that has lost its own."""

from collections.abc import Sequence

import numpy as np

from nearword.errors import StoreError
from nearword.indexer.writer import Writer
from nearword.progress import log
from nearword.store.derived.base import DerivedData
from nearword.store.folder import Folder
from nearword.store.manifest import Manifest, NewerFormatError, SegmentEntry
from nearword.store.parts import kind_of
from nearword.store.snapshot import Snapshot


def recover(folder: Folder, useful: Sequence[DerivedData]) -> None:
    """Restore the manifest from its backup, or else build the index again from its segments."""
    if "segment" not in map(kind_of, folder.part_names()):
        raise StoreError(f"there are no stored documents at {folder.path}")
    with folder.locked():
        if _has_manifest(folder):
            return
        if not (manifest := folder.backup()):
            writer = _salvaging(folder)
            writer.follow_language()
            writer.train(useful)
            writer.fill_columns()
            manifest = writer.state.manifest
            log.warning(
                "There was no backup of the manifest, so the index has the default options, and "
                "documents that were deleted may be back."
            )
        folder.commit(manifest)
    with folder.writing():  # which removes the parts that are left over
        pass


def _has_manifest(folder: Folder) -> bool:
    try:
        return folder.manifest() is not None
    except NewerFormatError:
        raise
    except StoreError:
        return False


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
