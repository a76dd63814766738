"""Recognising a known source at another path: through a link, moved, or copied with its index."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nearword.arrays import Ints
from nearword.errors import InputError
from nearword.indexer.sync.known import KnownFile, KnownSource, lineage, nearest, rebased, storable
from nearword.store.segment import Segment
from nearword.store.snapshot import Snapshot
from nearword.text.documents import Document
from nearword.text.sources.reader import read_file
from nearword.text.sources.records import ReadOptions
from nearword.text.sources.walk import SourceFile

_SAMPLED_FILES, _SAMPLED_DOCUMENTS = 25, 100  # of a source, and of each of those files
_TRIED_WITH_NO_CLUE = 4  # missing sources, so that the cost stays linear

Identity = tuple[int, int] | str


class Move(NamedTuple):
    """Where a missing source seems to be."""

    old: str
    new: str
    certain: bool


def exists(path: str) -> bool:
    """Whether there is anything at this path that we may look at."""
    return os.access(path, os.F_OK)


def identity(path: str) -> Identity:
    """What all the paths of one folder or file share. Hard links to a file stay apart."""
    with suppress(OSError):
        if Path(path).is_dir() and (status := Path(path).stat()).st_ino:
            return status.st_dev, status.st_ino
    return os.path.realpath(path)


def respelled(path: str, sources: Mapping[Identity, str]) -> str:
    """The path by way of one of these sources, if it leads to one or into one."""
    real = os.path.realpath(path)
    for above in lineage(real):
        if source := sources.get(identity(above)):
            return rebased(real, above, source)
    return path


def located(path: str, source: KnownSource, index: Path | None) -> KnownSource:
    """The source, with its inode and the relative path to it from the index."""
    with suppress(OSError, ValueError):  # Windows has no relative path between drives
        source = replace(source, inode=Path(path).stat().st_ino)
        if index:
            way = os.path.relpath(Path(path).parent.resolve() / Path(path).name, index.resolve())
            source = replace(source, from_index=storable(way))
    return source


def beside_index(index: Path | None, path: str, source: KnownSource) -> str | None:
    """What stands to the index as this source did, if that is something else."""
    if not (index and source.from_index):
        return None
    there = os.path.normpath(index.resolve() / source.from_index)
    return there if there != path and exists(there) and identity(there) != identity(path) else None


def is_copy(old: str, new: str, files: Collection[str], needs_most: bool) -> bool:
    """Whether some of a source's files, or most, have namesakes at another path."""
    found = sum(exists(rebased(path, old, new)) for path in files)
    return found > (len(files) / 2 if needs_most else 0)


class MissingSources:
    """Known sources that have gone, any of which a new source may be.

    As in git's rename detection, contents decide. An inode only adds weight, as file systems give
    the same one to the next new file.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        sources: Mapping[str, KnownSource],
        files: Mapping[str, Mapping[str, KnownFile]],
    ) -> None:
        """`files` has the known files of each missing source."""
        self._inodes = {old: sources[old].inode for old in files}
        self._samples: dict[str, list[tuple[str, KnownFile]]] = {}
        self._by_clue: dict[object, list[str]] = defaultdict(list)
        for old, known in files.items():
            held = [(path, file) for path, file in sorted(known.items()) if file.documents]
            self._samples[old] = sample = held[:: len(held) // _SAMPLED_FILES + 1]
            for clue in {self._inodes[old], Path(old).name, *(file.stamp for _, file in sample)}:
                self._by_clue[clue].append(old)
        self._stored: dict[str, list[tuple[Segment, Ints]]] = defaultdict(list)
        for reader in snapshot.segments:
            paths, file_of = reader.segment.sources
            live = np.flatnonzero(reader.live_documents)
            live = live[np.argsort(file_of[live], kind="stable")]
            present, starts = np.unique(file_of[live], return_index=True)
            for at, numbers in zip(present.tolist(), np.split(live, starts[1:]), strict=False):
                self._stored[paths[at]].append((reader.segment, numbers[:_SAMPLED_DOCUMENTS]))

    def moved_to(self, new: str, files: Iterable[SourceFile]) -> Iterator[Move]:
        """The missing sources that are at this new one, or inside it. None is given twice."""
        by_stamp: dict[object, list[SourceFile]] = defaultdict(list)
        for file in files:
            by_stamp[file.size, file.mtime_ns].append(file)
        clues = Path(new).stat().st_ino, Path(new).name, *by_stamp
        suspects = chain.from_iterable(self._by_clue.get(clue, ()) for clue in clues)
        tried = set()
        for old in chain(suspects, list(islice(self._samples, _TRIED_WITH_NO_CLUE))):
            if old in self._samples and old not in tried:
                tried.add(old)
                if move := self._compare(old, new, by_stamp):
                    del self._samples[old]
                    yield move
                    if move.new == new:
                        return

    def _compare(
        self, old: str, new: str, by_stamp: Mapping[object, list[SourceFile]]
    ) -> Move | None:
        votes: Counter[str] = Counter()
        alike, sample = 0, self._samples[old]
        for path, then in sample:
            namesake, tail = _file_at(rebased(path, old, new)), os.sep + Path(path).name
            twins = by_stamp.get(then.stamp, [])
            twin = max(twins, key=lambda file: file.path.endswith(tail), default=None)
            for file in filter(None, [namesake, twin]):
                stored = self._first_stored(path)
                before = _lines(stored, then.name)
                after = _lines(_first_read(file, then), file.name)
                if before and before == after:
                    # It may be deep in the new source.
                    there = file.path.removesuffix(path[len(old) :])
                    fits = file.path.endswith(path[len(old) :]) and nearest(there, {new})
                    votes[there if fits else new] += 1
                    break
                is_same_note = file is namesake and path != old and _is_whole(stored)
                if is_same_note or 2 * len(before & after) >= max(len(before), len(after), 1):
                    alike += 1
                    break
        same, same_inode = votes.total(), self._inodes[old] == Path(new).stat().st_ino
        if 2 * same > len(sample) or (same and same_inode):
            return Move(old, votes.most_common(1)[0][0], certain=True)
        if same + alike and (same_inode or 2 * (same + alike) >= len(sample)):
            return Move(old, new, certain=Path(old).name == Path(new).name and same > 0)
        return None

    def _first_stored(self, path: str) -> list[Document]:
        documents = (each for segment, at in self._stored[path] for each in segment.read(at))
        return sorted(documents, key=lambda document: document.line)[:_SAMPLED_DOCUMENTS]


def _file_at(path: str) -> SourceFile | None:
    """The file at this path, even if a rule leaves it out."""
    return SourceFile(path, "namesake", 0, 0) if os.path.isfile(path) else None  # noqa: PTH113


def _first_read(file: SourceFile, then: KnownFile) -> list[Document]:
    with suppress(InputError):  # it will be reported when it is read in earnest
        options = ReadOptions(then.id_field, then.text_fields)
        return list(islice(read_file(file, options), _SAMPLED_DOCUMENTS))
    return []


def _is_whole(documents: list[Document]) -> bool:
    return any(document.kind != "record" for document in documents)


def _lines(documents: list[Document], name: str) -> set[str]:
    """A file's lines, or its records, without the ids that come from its `name`."""
    if _is_whole(documents):
        return set(documents[0].text.splitlines()) - {""}
    return {
        repr((not each.id.startswith(f"{name}:") and each.id, each.title, each.text, each.fields))
        for each in documents
    }
