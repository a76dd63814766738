"""Rebasing a training, which ran on an earlier commit with no lock, onto the latest commit."""

from msgspec.structs import replace

from nearword.indexer.derived import without_model
from nearword.indexer.reanalysis import reanalysed
from nearword.store.parts import kind_of
from nearword.store.snapshot import Snapshot

_FIXED_BY_TRAINING = "options", "analyzer", "model", "terms_at_training", "serial_at_training"


def adopted(latest: Snapshot, before: Snapshot, after: Snapshot) -> Snapshot:
    """`latest`, with the training that led from `before` to `after`, whose parts are copied in.

    Documents added or deleted since `before` stay so. New segments are left without derived data.
    """
    now, then, trained = latest.manifest, before.manifest, after.manifest
    if any(getattr(now, name) != getattr(then, name) for name in _FIXED_BY_TRAINING):
        return latest  # another training, or a rebuild, came first
    pairs = zip(then.segments, trained.segments, strict=True)
    done, entries = {(old.serial, old.part): new for old, new in pairs}, []
    for reader in latest.segments:
        entry = reader.entry
        if new := done.get((entry.serial, entry.part)):
            entries.append(replace(new, deleted=entry.deleted))
        elif after.analyzer == before.analyzer:
            entries.append(without_model(entry))
        else:
            entries.append(without_model(reanalysed(reader, after.analyzer, latest.directory)))
    manifest = replace(
        now,
        segments=tuple(entries),
        model_columns=trained.model_columns,
        needs=trained.needs | {key: True for key, asked in now.needs.items() if asked},
        terms_added=now.terms_added - then.terms_added,
        **{name: getattr(trained, name) for name in _FIXED_BY_TRAINING},
    )
    for name in (manifest.parts() - now.parts()) & after.parts.keys():
        latest.directory.write(kind_of(name), after.parts[name].arrays())
    return Snapshot(latest.directory, manifest, latest)
