"""Each row's nearest rows, by their vectors: exact in a small shard, by random trees in a large."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Bools, Floats, Ids, Ints
from nearword.core.dense import Directions
from nearword.core.jit import kernel
from nearword.core.threads import blas_threads, blocks, map_threads
from nearword.indexer.averages import Averages
from nearword.indexer.columns import Column, Tools
from nearword.store.parts import Part
from nearword.store.snapshot import Placed, Snapshot

COUNT = 15
EXACT_COMPARISONS = 3e8
TREES = 6
LEAF_ROWS = 2048
_BLOCK = 256
_DRIFT = 0.5  # the share of a shard's rows that may come and go before neighbours are found anew


class Graph(NamedTuple):
    """Rows' neighbours, numbered as the shard's rows were when they were found."""

    targets: Ids
    similarities: Array  # cosines, in 255ths; 0 where there is no neighbour
    then: Ints  # the serial, the rows and the live rows of each segment at that time

    def renumbering(self, snapshot: Snapshot) -> Array:
        """For each row then, its number now, or -1 if it is gone."""
        now = {placed.entry.serial: placed for placed in snapshot.segments}
        numbers = []
        for serial, rows, _ in self.then.tolist():
            if (placed := now.get(serial)) and placed.segment.rows == rows:
                numbers.append(np.where(placed.live_rows, np.arange(rows) + placed.rows.start, -1))
            else:
                numbers.append(np.full(rows, -1))
        return np.concatenate(numbers).astype(np.int32)


class Neighbours(Column[Graph], frozen=True):
    """Only the graph is stored. Searches apply it, so deleted rows lend no words to others."""

    def needs(self) -> tuple[Column[Any], ...]:
        return (Averages(),)

    def compute(self, snapshot: Snapshot, placed: Placed, tools: Tools) -> dict[str, Array]:
        shard = snapshot.shard(placed.entry.shard)
        stored = [(Averages().of(snapshot, each).directions, each.segment.rows) for each in shard]
        vectors = Directions(
            Snapshot.join([each.codes[:rows] for each, rows in stored], np.int8),
            Snapshot.join([each.scales[:rows] for each, rows in stored], np.float32),
        )
        usable = Snapshot.join([each.live_rows for each in shard], bool) & (vectors.scales > 0)
        first = sum(each.segment.rows for each in shard[: shard.index(placed)])
        wanted = slice(first, first + placed.segment.rows)
        targets, cosines = nearest(vectors, usable, wanted, tools.threads)
        return {
            "targets": targets,
            "similarities": np.rint(255 * cosines.clip(0, 1)).astype(np.uint8),
            "then": np.array([(e.entry.serial, e.segment.rows, e.live_rows.sum()) for e in shard]),
        }

    def read(self, part: Part, rows: int, snapshot: Snapshot) -> Graph:
        then = part.array("then", np.int64, None, 3)
        targets = part.array("targets", np.uint32, rows, COUNT, below=int(then[:, 1].sum()))
        return Graph(targets, part.array("similarities", np.uint8, *targets.shape), then)

    def outdated(self, snapshot: Snapshot, placed: Placed) -> bool:
        then = {serial: live for serial, _, live in self.of(snapshot, placed).then.tolist()}
        now = {e.entry.serial: int(e.live_rows.sum()) for e in snapshot.shard(placed.entry.shard)}
        changed = sum(abs(then.get(serial, 0) - now.get(serial, 0)) for serial in then | now)
        return bool(changed > _DRIFT * sum(then.values()))


def nearest(
    vectors: Directions, usable: Bools, wanted: slice, threads: int | None = None
) -> tuple[Ids, Floats]:
    """For each wanted row, its nearest usable rows and their cosines, the nearest first."""
    targets = np.zeros((wanted.stop - wanted.start, COUNT), np.uint32)
    cosines = np.zeros(targets.shape, np.float32)

    def among(rows: Ints) -> Ints:
        return rows[slice(*np.searchsorted(rows, (wanted.start, wanted.stop)))]

    def compare(job: tuple[Ints, Ints]) -> None:
        seekers, rows = job
        for block in blocks(len(rows), 2 * LEAF_ROWS):
            candidates = vectors.floats(rows[block])
            for some in (seekers[part] for part in blocks(len(seekers), _BLOCK)):
                products = vectors.floats(some) @ candidates.T
                _keep_best(products, some, rows[block], wanted.start, targets, cosines)

    everything = np.flatnonzero(usable)
    seekers = among(everything)
    with blas_threads(1):  # the jobs of one round write to different rows, so threads do not race
        if len(seekers) * len(everything) <= EXACT_COMPARISONS:
            parts = blocks(len(seekers), 4 * _BLOCK)
            map_threads(compare, [(seekers[part], everything) for part in parts], threads)
        else:
            forest = map_threads(
                lambda seed: list(_leaves(vectors, everything, np.random.default_rng(seed))),
                range(TREES),
                threads,
            )
            for leaves in forest:
                map_threads(compare, [(among(leaf), leaf) for leaf in leaves], threads)
    return targets, cosines


def _leaves(vectors: Directions, rows: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """Halve the rows again and again, along the line between two clusters of a sample of them."""
    if len(rows) <= LEAF_ROWS:
        yield rows
        return
    sample = vectors.floats(random.choice(rows, 128, replace=False))
    sample -= sample.mean(axis=0)
    line = sample[0] - sample[1]
    for _ in range(3):
        line = np.sign(sample @ line) @ sample
    order = np.argpartition(vectors.take(rows).dots(line)[: len(rows)], len(rows) // 2)
    for half in np.array_split(rows[order], 2):
        yield from _leaves(vectors, np.sort(half), random)


@kernel
def _keep_best(
    products: Floats, seekers: Ints, rows: Ints, first: int, targets: Ids, cosines: Floats
) -> None:
    """Insert better candidates into each seeker's sorted list, unless they are there already."""
    last = targets.shape[1] - 1
    for i, seeker in enumerate(seekers):
        own = seeker - first
        worst = cosines[own, last]
        for j in range(len(rows)):
            if products[i, j] <= worst or rows[j] == seeker:
                continue
            known = False
            for at in range(last):
                known |= targets[own, at] == rows[j] and cosines[own, at] > 0
            if not known:
                at = last
                while at and cosines[own, at - 1] < products[i, j]:
                    cosines[own, at], targets[own, at] = cosines[own, at - 1], targets[own, at - 1]
                    at -= 1
                cosines[own, at], targets[own, at] = products[i, j], rows[j]
                worst = cosines[own, last]
