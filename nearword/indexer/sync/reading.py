"""Reading files into segments, as one job for each shard."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_128_digest

from nearword.arrays import Bools
from nearword.errors import InputError
from nearword.indexer.builder import Written, write_segments
from nearword.store.snapshot import Snapshot
from nearword.text.documents import Document
from nearword.text.sources.files import STDIN, location
from nearword.text.sources.reader import read_file
from nearword.text.sources.records import ReadOptions
from nearword.text.sources.walk import SourceFile


class Split(NamedTuple):
    """An input split: every `step`-th document of a file, from the `first`."""

    file: SourceFile
    options: ReadOptions
    first: int = 0
    step: int = 1
    is_source: bool = False  # it was named itself, not found in a folder


class Reading(NamedTuple):
    """What came of reading one shard's splits."""

    written: Written
    unchanged: list[str]  # the ids of documents that are in the index already
    errors: dict[str, str]  # by file


def assign_to_shards(splits: list[Split], loads: list[float]) -> list[list[Split]]:
    """Splits for each shard: small files go whole to the least loaded, large ones to all."""
    if len(loads) == 1:
        return [splits]
    by_shard: list[list[Split]] = [[] for _ in loads]
    large = sum(split.file.size for split in splits) / (2 * len(loads))
    for split in splits:
        if split.file.size > large:
            for first, assigned in enumerate(by_shard):
                assigned.append(split._replace(first=first, step=len(loads)))
        else:
            least = loads.index(min(loads))
            by_shard[least].append(split)
            loads[least] += split.file.size
    return by_shard


def read_splits(snapshot: Snapshot, splits: list[Split], *settings: Any) -> Reading:
    """Write the new and the changed documents of these splits as segments."""
    unchanged: list[str] = []
    errors: dict[str, str] = {}
    known = from_files(snapshot, {split.file.path for split in splits})
    digests: dict[str, bytes] = {}
    expected = {STDIN}  # sources in which no document at all would be an accident
    for reader in snapshot.segments:
        for document in reader.read(known[reader.documents]):
            digests[document.id] = _digest(document)
            expected.add(document.source)

    def changed() -> Iterator[Document]:
        for file, options, first, step, is_source in splits:
            try:
                count = 0
                for count, document in enumerate(read_file(file, options), 1):
                    if step > 1 and (count - 1) % step != first:
                        continue
                    if document.id in digests and digests.pop(document.id) == _digest(document):
                        unchanged.append(document.id)
                    else:
                        yield document
                if not count and is_source and file.path in expected:
                    raise InputError(
                        f"{location(file.path)}: it has no documents. Check the source."
                    )
            except InputError as error:
                errors[file.path] = str(error)

    return Reading(write_segments(changed(), snapshot.directory, *settings), unchanged, errors)


def from_files(snapshot: Snapshot, paths: Collection[str]) -> Bools:
    """Which documents are live and came from these files."""
    chosen = np.zeros(snapshot.numbered, bool)
    for reader in snapshot.segments if paths else ():
        files, file_of = reader.segment.sources
        wanted = np.array([file in paths for file in files])
        chosen[reader.documents] = wanted[file_of] & reader.live_documents
    return chosen


def documents_by_file(snapshot: Snapshot, chosen: Bools | bool = True) -> Counter[str]:
    """How many of the live documents, or of the chosen ones among them, each file gave."""
    counts: Counter[str] = Counter()
    wanted = np.broadcast_to(chosen, snapshot.numbered)
    for reader in snapshot.segments:
        files, file_of = reader.segment.sources
        here = np.bincount(file_of[reader.live_documents & wanted[reader.documents]])
        counts.update({files[at]: count for at, count in enumerate(here.tolist()) if count})
    return counts


def _digest(document: Document) -> bytes:
    contents = document.source, document.title, document.text, document.fields, document.kind
    return xxh3_128_digest(msgspec.json.encode(contents))
