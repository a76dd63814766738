"""Cells of the CSV files that nearword writes."""

import re

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@－＋＝＠]")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


def safe_cell(text: str) -> str:
    """Text that a spreadsheet will only show: a would-be formula gets a leading apostrophe."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
