"""Relevance judgments, in the forms of TREC, BEIR and SMART."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from nearword.errors import InputError
from nearword.eval.delimited import TOPIC_ID_NAMES, table_rows
from nearword.eval.ids import by_id
from nearword.progress import log
from nearword.text.sources.base import Unreadable, naming
from nearword.text.sources.files import location, read_text
from nearword.text.sources.headers import Row, columns_named, split_header, trimmed_width

Qrels = Mapping[str, Mapping[str, int]]

_TOPIC_NAMES = (*TOPIC_ID_NAMES, "query")
_DOCUMENT_NAMES = ("corpusid", "docid", "docno", "documentid", "pid", "document", "doc")
_GRADE_NAMES = ("score", "relevance", "rel", "grade", "label", "judgment", "judgement", "relevant")
# By the number of columns: where the topic, the document and the grade stand.
_HEADERLESS = {2: (0, 1, None), 3: (0, 1, 2), 4: (0, 2, 3)}
_HAS_DATA = re.compile(r"\s*[^\s#]")
_SMART_LINE = re.compile(r"\s*\d+\s+\d+\s+0\s+0(\.0+)?\s*")
# No sign of a table, or else TREC's four columns, however they are spaced.
_SPACED_LINE = re.compile(
    r'[^\t,;|"]*|(?!([^\t]*\t){2}[^\t]*$)\s*\S+\s+(Q0|[\d.]+)\s+\S+\s+-?\d+\s*'
)
_CRANFIELD_GRADES = {1: 4, 2: 3, 3: 2, 4: 1, 5: 0, -1: 0}


class _Columns(NamedTuple):
    """How many columns a file of judgments has, and which holds what."""

    width: int
    topic: int
    document: int
    grade: int | None  # with no such column, each pair is relevant


def read_qrels(
    path: str | Path, *, split: str = "test", cranfield_codes: bool | None = None
) -> dict[str, dict[str, int]]:
    """The grade of each judged document for each topic, from a file or a BEIR folder's split.

    With `cranfield_codes`, 1 is best and 4 least, and they become grades 4 to 1. By default that
    is so for three columns with no header that hold just these codes and Cranfield's -1.
    """
    if Path(path).is_dir():
        path = _beir_judgments(Path(path), split)
    with naming(path):
        header, rows = split_header(_rows(read_text(path), path), _is_header)
        if not (first := next(rows, None)):
            raise Unreadable("there are no judgments in it. Name another file.")
        columns = _find_columns(header, first)
        qrels = _judgments(chain([first], rows), columns)
    grades = {grade for judged in qrels.values() for grade in judged.values()}
    if cranfield_codes is None and not header and columns.width == 3:
        cranfield_codes = {-1, 4} <= grades <= _CRANFIELD_GRADES.keys()
        if cranfield_codes:
            log.info(
                f"{location(path)} has Cranfield's codes, so 1 is read as best and 4 as least. "
                "To take them as grades, pass --no-cranfield-codes."
            )
    if not cranfield_codes:
        return qrels
    if strange := grades - _CRANFIELD_GRADES.keys():
        raise InputError(
            f"{location(path)}: {min(strange)} is not one of Cranfield's codes (1 to 5, and -1). "
            "Leave out --cranfield-codes."
        )
    return {
        topic: {document: _CRANFIELD_GRADES[code] for document, code in codes.items()}
        for topic, codes in qrels.items()
    }


def checked_qrels(qrels: Qrels) -> Qrels:
    """Judgments passed as a mapping, with string ids and integer grades as from a file."""
    wanted = "each topic's judgments as a mapping from id to a whole number"
    return {str(topic): by_id(grades, _grade, wanted) for topic, grades in qrels.items()}


def _grade(given: Any) -> int:
    if not (grade := float(given)).is_integer():
        raise ValueError(given)
    return int(grade)


def _beir_judgments(folder: Path, split: str) -> Path:
    """The file of a BEIR folder that holds this split's judgments."""
    splits = {file.name.partition(".")[0]: file for file in sorted(folder.glob("qrels/*.tsv*"))}
    if not splits:
        raise InputError(f"{folder}: has no qrels/{split}.tsv. Name the file of judgments.")
    if split not in splits:
        raise InputError(
            f"{folder}: has no {split} split. Give --split one of: {', '.join(splits)}."
        )
    return splits[split]


def _rows(text: str, path: str | Path) -> Iterator[Row]:
    lines = text.split("\n")
    rows = enumerate(map(str.split, lines), 1)
    spaced = ((number, cells) for number, cells in rows if cells and cells[0][0] != "#")
    if all(map(_SMART_LINE.fullmatch, filter(_HAS_DATA.match, lines))):
        # The relevant pairs alone. Some files pad the numbers, which their collections do not.
        return ((number, [n.lstrip("0") or "0" for n in cells[:2]]) for number, cells in spaced)
    sample = list(islice(filter(_HAS_DATA.match, lines), 50))
    mostly_spaced = 2 * sum(bool(_SPACED_LINE.fullmatch(line)) for line in sample) > len(sample)
    return spaced if mostly_spaced else table_rows(text, path)


def _is_header(cells: list[str]) -> bool:
    return all(columns_named(cells, names) for names in (_TOPIC_NAMES, _DOCUMENT_NAMES))


def _find_columns(header: list[str], first: Row) -> _Columns:
    """The columns by their names, or with no header, by the width of the first row."""
    line, cells = first
    width = trimmed_width(header or cells)
    if header:
        topic, document = (columns_named(header, n)[0] for n in (_TOPIC_NAMES, _DOCUMENT_NAMES))
        grade = next(iter(columns_named(header, _GRADE_NAMES)), None)
        if grade is None and width > 2:
            raise Unreadable("no column of the header is called score or relevance. Rename one.")
        return _Columns(width, topic, document, grade)
    if width == 6 and cells[1] == "Q0":
        raise Unreadable("this looks like a run. Name the judgments before the runs.", line)
    if width == 2 and " " in cells[1]:
        raise Unreadable("this looks like topics. If it is judgments, add the grades.", line)
    if columns_named(cells, _TOPIC_NAMES):
        raise Unreadable(
            "the header has no corpus-id or docid. Add that column, or rename it.", line
        )
    if width not in _HEADERLESS:
        raise Unreadable("this is not a judgment. Write `topic 0 document grade`.", line)
    return _Columns(width, *_HEADERLESS[width])


def _judgments(rows: Iterable[Row], columns: _Columns) -> dict[str, dict[str, int]]:
    width, topic, document, grade = columns
    qrels: dict[str, dict[str, int]] = defaultdict(dict)
    for line, cells in rows:
        ragged = len(cells) != width and (len(cells) < width or any(cells[width:]))
        if ragged or not (cells[topic] and cells[document]):
            raise Unreadable(
                f"{' '.join(cells)[:80]!r} does not fill the file's {width} columns, one value "
                "to each. Correct the line, or remove it.",
                line,
            )
        written = "1" if grade is None else cells[grade]
        if (number := _whole_number(written)) is None:
            raise Unreadable(f"the grade {written[:40]!r} is not a whole number. Correct it.", line)
        if (earlier := qrels[cells[topic]].setdefault(cells[document], number)) != number:
            raise Unreadable(
                f"document {cells[document]} has grade {number} for topic {cells[topic]}, "
                f"but {earlier} further up. Remove one of the lines.",
                line,
            )
    return dict(qrels)


@lru_cache
def _whole_number(text: str) -> int | None:
    with suppress(ValueError):
        # A decimal comma may also be a thousands separator, so only ",0" and ",00" pass.
        if (number := float(re.sub(r",00?$", "", text))).is_integer():
            return int(number)
    return None
