"""Runs: the scored documents of each topic, and the TREC files that hold them."""

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from pathlib import Path

from nearword.errors import InputError
from nearword.eval.ids import trec_id, trec_ids
from nearword.text.files import open_text, place, replacing

Scores = Mapping[str, float]
Run = Mapping[str, Scores]
RunStream = Iterable[tuple[str, Scores]]


def ranked(scores: Scores) -> list[str]:
    """The ids in trec_eval's order: by score as a float32, then by id, both descending."""
    pairs = zip(array("f", list(scores.values())), scores, strict=True)
    return list(map(itemgetter(1), sorted(pairs, reverse=True)))


def read_run(path: str | Path) -> dict[str, dict[str, float]]:
    """The lines `topic Q0 document rank score tag` of a file. The ranks are not used."""
    run: dict[str, dict[str, float]] = {}
    current = None
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            try:
                topic, _, document, _, written, _ = line.split()
                score = float(written)
            except ValueError:
                if not line.strip() or line.lstrip().startswith("#"):
                    continue
                topic, document, score = _irregular(line, place(path, number))
            if topic != current:
                if topic.startswith("#"):
                    continue
                current, scores = topic, run.setdefault(topic, {})
            if document in scores or score != score:
                fault = "is listed twice" if document in scores else "has the score NaN"
                raise InputError(
                    f"{place(path, number)}: document {document} {fault} for topic {topic}. "
                    "Correct the line, or remove it."
                )
            scores[document] = score
    if not run:
        raise InputError(f"{place(path)}: the run is empty. Write one with `nearword run`.")
    return run


def _irregular(line: str, where: str) -> tuple[str, str, float]:
    """A line with no tag, or with more after it."""
    try:
        topic, _, document, rank, score, *_ = line.split()
        float(rank)  # if not a number, a space in an id has shifted the columns
        return topic, document, float(score)
    except ValueError:
        raise InputError(
            f"{where}: {line.strip()[:80]!r} is not a line of a run. "
            "Write it as `topic Q0 document rank score tag`."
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
        start = f"{trec_id(topic)} Q0 "
        hits = enumerate(_in_order(topic, scores), 1)
        # Nine digits tell any two float32 values apart.
        yield "".join([f"{start}{id} {rank} {score:.9g}{ending}" for rank, (score, id) in hits])


def _in_order(topic: str, scores: Scores) -> list[tuple[float, str]]:
    """The hits as they will be read back, with a score lowered where it would move its hit up."""
    if any(map(math.isnan, scores.values())):
        raise InputError(f"topic {topic} has a score that is NaN. Give each hit a number.")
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
