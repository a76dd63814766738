"""Runs: the scored documents of each topic, and the TREC files that hold them."""

import math
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from nearword.errors import InputError
from nearword.eval.ids import by_id, trec_id, trec_ids, trec_topic
from nearword.text.sources.base import Unreadable, naming
from nearword.text.sources.files import BLOCK, location, open_text, replacing

Scores = Mapping[str, float]
Run = Mapping[str, Scores]
RunStream = Iterable[tuple[str, Scores]]

# Consecutive lines that start with the same topic, or else one blank line.
_STRETCH = re.compile(r"([^\S\n]*+(?P<topic>\S++)).*+\n(?:\1[ \t].*+\n)*+|.*\n")
_NUMBERS = msgspec.json.Decoder(list[float])


def ranks_of(wanted: Iterable[str], scores: Scores) -> Iterator[tuple[int, str]]:
    """The rank, from 1, of each of the wanted ids that has a score.

    The order is trec_eval's: by score as a float32, then by id, both descending.
    """
    ascending = array("f", sorted(scores.values()))
    found = list(filter(scores.__contains__, wanted))
    ids: list[str] = []  # in the order of `ascending`; only a tie needs them
    tied: dict[int, list[str]] = {}
    for id, score in zip(found, array("f", map(scores.__getitem__, found)), strict=True):
        below = bisect_left(ascending, score)
        if below + 1 < len(ascending) and ascending[below + 1] == score:
            if below not in tied:
                ids = ids or sorted(scores, key=scores.__getitem__)
                tied[below] = sorted(ids[below : bisect_right(ascending, score)])
            below += bisect_left(tied[below], id)
        yield len(ascending) - below, id


def checked_scores(given: Any, topic: str) -> Scores:
    """A program's scores for a topic. NaN is refused, as it cannot be ranked."""
    scores = by_id(given, float, "each topic's hits as a mapping from id to score")
    if any(map(math.isnan, scores.values())):
        raise InputError(f"topic {topic} has a score that is NaN. Give each hit a number.")
    return scores


def read_run(path: str | Path) -> dict[str, dict[str, float]]:
    """The lines `topic Q0 document rank score tag` of a file. The ranks are not used."""
    return dict(RunFile(path))


class RunFile(Mapping[str, dict[str, float]]):
    """A run that parses a topic when asked, so that it is measured while in the CPU's cache."""

    def __init__(self, path: str | Path) -> None:
        self._path = path
        # A stretch is the number of its first line, how many lines it has, and their text.
        self._stretches: dict[str, list[tuple[int, int, str]]] = {}
        with open_text(path) as file:
            number = 1
            while block := file.read(BLOCK) + file.readline():
                for stretch in _STRETCH.finditer(block if block.endswith("\n") else block + "\n"):
                    lines, topic = stretch[0], stretch["topic"]
                    size = lines.count("\n")
                    if topic and not topic.startswith("#"):
                        self._stretches.setdefault(topic, []).append((number, size, lines))
                    number += size
        if not self._stretches:
            raise InputError(f"{location(path)}: the run is empty. Write one with `nearword run`.")
        self._line_by_line(next(iter(self)))  # another kind of file fails here

    def __iter__(self) -> Iterator[str]:
        return iter(self._stretches)

    def __len__(self) -> int:
        return len(self._stretches)

    def __contains__(self, topic: object) -> bool:
        return topic in self._stretches

    def __getitem__(self, topic: str) -> dict[str, float]:
        return self._at_once(topic) or self._line_by_line(topic)

    def _at_once(self, topic: str) -> dict[str, float] | None:
        """The scores, if each line has six columns, a new document and a number as in JSON."""
        text = "".join([lines for _, _, lines in self._stretches[topic]])
        cells, count = text.split(), sum(size for _, size, _ in self._stretches[topic])
        if len(cells) != 6 * count or cells[::6].count(topic) != count:
            return None
        try:
            numbers = _NUMBERS.decode(f"[{','.join(cells[4::6])}]")  # far quicker than float()
            scores = dict(zip(cells[2::6], numbers, strict=True))
        except ValueError:
            return None
        return scores if len(scores) == count else None

    def _line_by_line(self, topic: str) -> dict[str, float]:
        scores: dict[str, float] = {}
        with naming(self._path):
            for first, _, lines in self._stretches[topic]:
                for number, line in enumerate(lines.split("\n")[:-1], first):
                    document, score = _hit(line, number)
                    if document in scores or math.isnan(score):
                        fault = "is listed twice" if document in scores else "has the score NaN"
                        raise Unreadable(
                            f"document {document} {fault} for topic {topic}. "
                            "Correct the line, or remove it.",
                            number,
                        )
                    scores[document] = score
        return scores


def _hit(line: str, number: int) -> tuple[str, float]:
    try:
        _, _, document, rank, score, *rest = line.split()
        if len(rest) != 1:
            float(rank)  # if not a number, a space in an id has shifted the columns
        return document, float(score)
    except ValueError:
        raise Unreadable(
            f"{line.strip()[:80]!r} is not a line of a run. "
            "Write it as `topic Q0 document rank score tag`.",
            number,
        ) from None


def write_run(run: Run | RunStream, path: str | Path, tag: str = "nearword") -> None:
    """Write a TREC run. An existing file is replaced only once the new one is complete."""
    with replacing(path) as file:
        for lines in format_run(run, tag):
            file.write(lines.encode())


def format_run(run: Run | RunStream, tag: str = "nearword") -> Iterator[str]:
    """The text of a TREC run, a topic at a time. trec_eval will rank as the scores do."""
    ending = f" {trec_id(tag) or 'nearword'}\n"
    for topic, scores in run.items() if isinstance(run, Mapping) else run:
        start = f"{trec_topic(str(topic))} Q0 "
        hits = enumerate(_in_order(topic, checked_scores(scores, topic)), 1)
        # Nine digits tell any two float32 values apart.
        yield "".join([f"{start}{id} {rank} {score:.9g}{ending}" for rank, (score, id) in hits])


def _in_order(topic: str, scores: Scores) -> list[tuple[float, str]]:
    """The hits as they will be read back, with a score lowered where it would move its hit up."""
    exact = sorted(zip(scores.values(), scores, strict=True), reverse=True)
    ids = trec_ids(list(map(itemgetter(1), exact)))
    if len(set(ids)) < len(ids):
        raise InputError(
            f"topic {topic} has two hits whose ids are the same once a space is written as %20. "
            "Rename one of the documents."
        )
    hits = list(zip(array("f", list(map(itemgetter(0), exact))), ids, strict=True))
    for position in range(1, len(hits)):
        if hits[position] > hits[position - 1]:
            hits[position] = _next_below(hits[position - 1][0]), hits[position][1]
    return hits


def _next_below(score: float) -> float:
    import numpy as np

    return float(np.nextafter(np.float32(score), np.float32(-math.inf)))
