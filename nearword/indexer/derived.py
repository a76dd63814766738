"""Keeping an index's derived data in step with its segments. Nothing here commits."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from nearword import progress
from nearword.store.derived.base import PART_KIND, DerivedData, Executor, SegmentData, Tools
from nearword.store.derived.encodings import Encodings
from nearword.store.derived.graph import NeighbourGraph
from nearword.store.derived.normalisers import Softmax
from nearword.store.manifest import SegmentEntry
from nearword.store.snapshot import SegmentReader, Snapshot
from nearword.store.staleness import outgrown

# The most passages whose edges are written again for each one that a merge writes, so that the cost
# follows the merge. A smaller merge drops the edges into it, which are about 1 in 32 or fewer.
_MOST_REDIRECTED = 32


def with_derived(
    state: Snapshot, data: DerivedData, tools: Callable[[str], Tools], executor: Executor
) -> Snapshot:
    """The snapshot with this data, and its inputs, stored wherever missing or outdated.

    `tools` gives what the data with a key is computed with.
    """
    key = data.key
    if isinstance(data, Softmax):
        if not state.model or key in state.manifest.model_columns:
            return state
        arrays = data.compute_for_words(state.model, tools(key).threads)
        part = state.directory.write(PART_KIND, arrays)
        return state.changed(model_columns=state.manifest.model_columns | {key: part})
    assert isinstance(data, SegmentData)
    for each in data.inputs():
        state = with_derived(state, each, tools, executor)
    lasting = not outgrown(state)  # or the training that follows replaces the data anyway
    due = [
        reader.entry.serial
        for reader in state.segments
        if key not in reader.entry.columns or (lasting and data.outdated(state, reader))
    ]
    if not due:
        return state
    shared = tools(key)
    with progress.task(f"Working out {data.__struct_config__.tag}"):
        parts = executor(_compute, [(state, serial, data, shared) for serial in due])
    return _with_parts(state, key, dict(zip(due, parts, strict=True)))


def with_edges_redirected(
    state: Snapshot, old: Sequence[SegmentReader], new: Sequence[SegmentReader]
) -> Snapshot:
    """The snapshot after `old` was merged into `new`, with other segments' edges redirected."""
    data, moved = NeighbourGraph(), sum(reader.segment.passages for reader in new)
    if not new or moved != sum(reader.live_passages.sum() for reader in old):
        return state
    others = [each for each in state.shard(new[0].entry.shard) if data.key in each.entry.columns]
    if sum(reader.segment.passages for reader in others) > _MOST_REDIRECTED * moved:
        return state
    parts = {}
    for reader in others:
        graph = data.of(state, reader)
        if any(each.entry.serial in graph.then[:, 0] for each in old):
            arrays = graph.after_merge(old, new)._asdict()
            parts[reader.entry.serial] = state.directory.write(PART_KIND, arrays)
    return _with_parts(state, data.key, parts)


def without_model(entry: SegmentEntry) -> SegmentEntry:
    """A segment's entry, less the derived data that depends on the word vectors."""
    kept = {key: part for key, part in entry.columns.items() if key == Encodings().key}
    return replace(entry, columns=kept)


def _compute(state: Snapshot, serial: int, data: SegmentData[Any], tools: Tools) -> str:
    reader = next(each for each in state.segments if each.entry.serial == serial)
    return state.directory.write(PART_KIND, data.compute(state, reader, tools))


def _with_parts(state: Snapshot, key: str, by_serial: dict[int, str]) -> Snapshot:
    entries = (
        replace(entry, columns=entry.columns | {key: by_serial[entry.serial]})
        if entry.serial in by_serial
        else entry
        for entry in state.manifest.segments
    )
    return state.changed(segments=tuple(entries))
