"""Relevance judgments, in the forms of TREC, BEIR and SMART."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from nearword.errors import InputError
from nearword.eval.columns import TOPIC_ID_NAMES, column, split_header, table_rows
from nearword.progress import log
from nearword.text.files import place, read_text
from nearword.text.readers.base import Unreadable, naming
from nearword.text.readers.tables import Row

Qrels = Mapping[str, Mapping[str, int]]

_TOPIC_NAMES = (*TOPIC_ID_NAMES, "query")
_DOCUMENT_NAMES = ("corpusid", "docid", "docno", "documentid", "pid", "document", "doc")
_GRADE_NAMES = ("score", "relevance", "rel", "grade", "label", "judgment", "judgement", "relevant")
# By the number of columns: where the topic, the document and the grade stand.
_LAYOUTS = {2: (0, 1, None), 3: (0, 1, 2), 4: (0, 2, 3)}
_GRADE = re.compile(r"([-+]?\d{1,9})([.,]0*)?")
_SMART_LINE = re.compile(r"\s*\d+\s+\d+\s+0\s+0(\.0+)?\s*")
# No sign of a table, or else TREC's four columns, however they are spaced.
_SPACED_LINE = re.compile(
    r'[^\t,;|"]*|(?!([^\t]*\t){2}[^\t]*$)\s*\S+\s+(Q0|[\d.]+)\s+\S+\s+-?\d+\s*'
)
_CRANFIELD_GRADES = {1: 4, 2: 3, 3: 2, 4: 1, 5: 0, -1: 0}


def read_qrels(
    path: str | Path, *, split: str = "test", cranfield_codes: bool | None = None
) -> dict[str, dict[str, int]]:
    """The grade of each judged document for each topic, from a file or a BEIR folder's split.

    With `cranfield_codes`, 1 is best and 4 least, and they become grades 4 to 1. By default that
    is so for three columns with no header that hold just these codes and Cranfield's -1.
    """
    if Path(path).is_dir():
        path = beir_judgments(Path(path), split)
    header, rows = split_header(_rows(read_text(path), path), _TOPIC_NAMES, _DOCUMENT_NAMES)
    qrels: dict[str, dict[str, int]] = {}
    with naming(path):
        if not rows:
            raise Unreadable("there are no judgments in it. Name another file.")
        for line, topic, document, grade in _judgments(header, rows):
            if (earlier := qrels.setdefault(topic, {}).setdefault(document, grade)) != grade:
                first = next(j[0] for j in _judgments(header, rows) if j[1:3] == (topic, document))
                raise Unreadable(
                    f"document {document} has grade {grade} for topic {topic}, but {earlier} on "
                    f"line {first}. Remove one of the lines.",
                    line,
                )
    grades = {grade for judged in qrels.values() for grade in judged.values()}
    if cranfield_codes is None and not header and len(rows[0][1]) == 3:
        cranfield_codes = {-1, 4} <= grades <= _CRANFIELD_GRADES.keys()
        if cranfield_codes:
            log.info(
                f"{place(path)} has Cranfield's codes, so 1 is read as best and 4 as least. "
                "To take them as grades, pass --no-cranfield-codes."
            )
    if not cranfield_codes:
        return qrels
    if strange := grades - _CRANFIELD_GRADES.keys():
        raise InputError(
            f"{place(path)}: {min(strange)} is not one of Cranfield's codes (1 to 5, and -1). "
            "Leave out --cranfield-codes."
        )
    return {
        topic: {document: _CRANFIELD_GRADES[code] for document, code in codes.items()}
        for topic, codes in qrels.items()
    }


def beir_judgments(folder: Path, split: str) -> Path:
    """The file of a BEIR folder that holds this split's judgments."""
    splits = {file.name.partition(".")[0]: file for file in sorted(folder.glob("qrels/*.tsv*"))}
    if not splits:
        raise InputError(f"{folder}: has no qrels/{split}.tsv. Name the file of judgments.")
    if split not in splits:
        raise InputError(
            f"{folder}: has no {split} split. Give --split one of: {', '.join(splits)}."
        )
    return splits[split]


def _rows(text: str, path: str | Path) -> list[Row]:
    lines = [
        (number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    if all(_SMART_LINE.fullmatch(line) for _, line in lines):
        # The relevant pairs alone. Some files pad the numbers, which their collections do not.
        return [
            (number, [n.lstrip("0") or "0" for n in line.split()[:2]]) for number, line in lines
        ]
    sample = lines[:50]
    if 2 * sum(bool(_SPACED_LINE.fullmatch(line)) for _, line in sample) > len(sample):
        return [(number, line.split()) for number, line in lines]
    return table_rows(text, path)


def _judgments(header: list[str], rows: list[Row]) -> Iterator[tuple[int, str, str, int]]:
    width = _width(header or rows[0][1])
    topic, document, grade = _layout(header, width, rows[0])
    numbers: dict[str, int] = {}
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]) or not (cells[topic] and cells[document]):
            raise Unreadable(
                f"{' '.join(cells)[:80]!r} does not fill the file's {width} columns, one value "
                "to each. Correct the line, or remove it.",
                line,
            )
        written = "1" if grade is None else cells[grade]
        if written not in numbers:
            if not (number := _GRADE.fullmatch(written)):
                raise Unreadable(
                    f"the grade {written[:40]!r} is not a whole number. Correct it.", line
                )
            numbers[written] = int(number[1])
        yield line, cells[topic], cells[document], numbers[written]


def _layout(header: list[str], width: int, first: Row) -> tuple[int, int, int | None]:
    topic, document = column(header, _TOPIC_NAMES), column(header, _DOCUMENT_NAMES)
    if topic is not None and document is not None:
        grade = column(header, _GRADE_NAMES)
        if grade is None and width > 2:
            raise Unreadable("no column of the header is called score or relevance. Rename one.")
        return topic, document, grade
    line, cells = first
    if width == 6 and cells[1] == "Q0":
        raise Unreadable("this looks like a run. Name the judgments before the runs.", line)
    if width == 2 and " " in cells[1]:
        raise Unreadable("this looks like topics. If it is judgments, add the grades.", line)
    if width not in _LAYOUTS:
        raise Unreadable("this is not a judgment. Write `topic 0 document grade`.", line)
    return _LAYOUTS[width]


def _width(cells: list[str]) -> int:
    """Spreadsheets leave empty columns on the right."""
    return max(position for position, cell in enumerate(cells, 1) if cell)
