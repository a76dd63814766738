"""The k-NN graph of passages: exact in a small shard, by random projection trees in a large one."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints, offsets_of
from nearword.core.int8 import Int8Vectors
from nearword.core.jit import kernel
from nearword.core.threads import blas_threads, blocks, map_threads
from nearword.store.derived.base import SegmentData, Tools
from nearword.store.derived.embeddings import DocumentEmbeddings
from nearword.store.parts import Part
from nearword.store.snapshot import SegmentReader, Snapshot

COUNT = 15  # the graph's k
EXACT_COMPARISONS = 3e8
TREES = 6
LEAF_PASSAGES = 2048
_BLOCK = 256
_DRIFT = 0.5  # the fraction of a shard that may come and go before neighbours are found anew


class Graph(NamedTuple):
    """A segment's out-edges. Targets number the passages of the segments in `then`, end to end."""

    targets: Ids
    similarities: Array  # cosines, in 255ths; 0 where there is no neighbour
    then: Ints  # each segment's serial, passages, and live passages when the edges were found

    def renumbering(self, snapshot: Snapshot) -> Array:
        """For each target number, the passage's number in this snapshot, or -1 if it is gone."""
        now = {reader.entry.serial: reader for reader in snapshot.segments}
        numbers = []
        for serial, passages, _ in self.then.tolist():
            if (reader := now.get(serial)) and reader.segment.passages == passages:
                own = np.arange(passages) + reader.passages.start
                numbers.append(np.where(reader.live_passages, own, -1))
            else:
                numbers.append(np.full(passages, -1))
        return np.concatenate(numbers).astype(np.int32)

    def after_merge(self, old: Sequence[SegmentReader], new: Sequence[SegmentReader]) -> "Graph":
        """The same edges, once the live passages of `old` are, in order, those of `new`."""
        bases = offsets_of(self.then[:, 1])
        numbers, free = np.arange(bases[-1], dtype=np.uint32), bases[-1]
        for reader in old:
            live = np.flatnonzero(reader.live_passages)
            for base in bases[:-1][self.then[:, 0] == reader.entry.serial]:
                numbers[base + live] = free + np.arange(len(live))
            free += len(live)
        # None of their passages was live under these serials, so the drift stays as it is.
        added = [(reader.entry.serial, reader.segment.passages, 0) for reader in new]
        return Graph(numbers[self.targets], self.similarities, np.vstack([self.then, added]))


class NeighbourGraph(SegmentData[Graph], frozen=True, tag="neighbours"):
    """Each passage's nearest neighbours in its shard, by the cosine of their embeddings."""

    def inputs(self) -> tuple[SegmentData[Any], ...]:
        return (DocumentEmbeddings(),)

    def compute(self, snapshot: Snapshot, reader: SegmentReader, tools: Tools) -> dict[str, Array]:
        shard = snapshot.shard(reader.entry.shard)
        embeddings = DocumentEmbeddings()
        stored = [(embeddings.of(snapshot, e).directions, e.segment.passages) for e in shard]
        vectors = Int8Vectors(
            Snapshot.join([each.codes[:passages] for each, passages in stored], np.int8),
            Snapshot.join([each.scales[:passages] for each, passages in stored], np.float32),
        )
        usable = Snapshot.join([each.live_passages for each in shard], bool) & (vectors.scales > 0)
        first = sum(each.segment.passages for each in shard[: shard.index(reader)])
        wanted = slice(first, first + reader.segment.passages)
        targets, cosines = nearest(vectors, usable, wanted, tools.threads)
        similarities = np.rint(255 * cosines.clip(0, 1)).astype(np.uint8)
        then = [(e.entry.serial, e.segment.passages, e.live_passages.sum()) for e in shard]
        return {"targets": targets, "similarities": similarities, "then": np.array(then)}

    def read(self, part: Part, passages: int, snapshot: Snapshot) -> Graph:
        then = part.array("then", np.int64, None, 3)
        targets = part.array("targets", np.uint32, passages, COUNT, below=int(then[:, 1].sum()))
        return Graph(targets, part.array("similarities", np.uint8, *targets.shape), then)

    def outdated(self, snapshot: Snapshot, reader: SegmentReader) -> bool:
        then = {serial: live for serial, _, live in self.of(snapshot, reader).then.tolist()}
        shard = snapshot.shard(reader.entry.shard)
        now = {each.entry.serial: int(each.live_passages.sum()) for each in shard}
        changed = sum(abs(then.get(serial, 0) - now.get(serial, 0)) for serial in then | now)
        return bool(changed > _DRIFT * sum(then.values()))


def nearest(
    vectors: Int8Vectors, usable: Bools, wanted: slice, threads: int | None = None
) -> tuple[Ids, Floats]:
    """For each wanted passage, its nearest usable passages and their cosines, the nearest first."""
    targets = np.zeros((wanted.stop - wanted.start, COUNT), np.uint32)
    cosines = np.zeros(targets.shape, np.float32)

    def among(passages: Ints) -> Ints:
        return passages[slice(*np.searchsorted(passages, (wanted.start, wanted.stop)))]

    def compare(job: tuple[Ints, Ints]) -> None:
        queries, passages = job
        for block in blocks(len(passages), 2 * LEAF_PASSAGES):
            candidates = vectors.floats(passages[block])
            for some in (queries[part] for part in blocks(len(queries), _BLOCK)):
                products = vectors.floats(some) @ candidates.T
                _keep_best(products, some, passages[block], wanted.start, targets, cosines)

    everything = np.flatnonzero(usable)
    queries = among(everything)
    # The jobs of one round write to different rows, so threads do not race.
    with blas_threads(1):
        if len(queries) * len(everything) <= EXACT_COMPARISONS:
            parts = blocks(len(queries), 4 * _BLOCK)
            map_threads(compare, [(queries[part], everything) for part in parts], threads)
        else:
            forest = map_threads(
                lambda seed: list(_leaves(vectors, everything, np.random.default_rng(seed))),
                range(TREES),
                threads,
            )
            for leaves in forest:
                map_threads(compare, [(among(leaf), leaf) for leaf in leaves], threads)
    return targets, cosines


def _leaves(vectors: Int8Vectors, passages: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """One tree's leaves. Each split halves the passages along the line between two clusters."""
    if len(passages) <= LEAF_PASSAGES:
        yield passages
        return
    sample = vectors.floats(random.choice(passages, 128, replace=False))
    sample -= sample.mean(axis=0)
    line = sample[0] - sample[1]
    for _ in range(3):
        line = np.sign(sample @ line) @ sample
    order = np.argpartition(vectors.take(passages).dots(line)[: len(passages)], len(passages) // 2)
    for half in np.array_split(passages[order], 2):
        yield from _leaves(vectors, np.sort(half), random)


@kernel
def _keep_best(
    products: Floats, queries: Ints, passages: Ints, first: int, targets: Ids, cosines: Floats
) -> None:
    """Insert better candidates into each query's sorted list, unless they are there already."""
    last = targets.shape[1] - 1
    for i, query in enumerate(queries):
        own = query - first
        worst = cosines[own, last]
        for j in range(len(passages)):
            if products[i, j] <= worst or passages[j] == query:
                continue
            known = False
            for at in range(last):
                known |= targets[own, at] == passages[j] and cosines[own, at] > 0
            if not known:
                at = last
                while at and cosines[own, at - 1] < products[i, j]:
                    cosines[own, at], targets[own, at] = cosines[own, at - 1], targets[own, at - 1]
                    at -= 1
                cosines[own, at], targets[own, at] = products[i, j], passages[j]
                worst = cosines[own, last]
