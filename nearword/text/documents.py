"""The document: what readers give, and what the index stores and returns."""

from typing import Any, Literal

import msgspec

PAGE_BREAK = "\f"


class Document(msgspec.Struct, frozen=True, array_like=True):
    """A text with an id, and any other fields that its record had."""

    id: str
    text: str
    title: str = ""
    fields: dict[str, Any] = {}
    # A whole file is split into passages, which are placed by "line", or by "page" if
    # `PAGE_BREAK` parts its pages. A "record" stays whole.
    kind: Literal["record", "line", "page"] = "record"
    source: str = ""  # the absolute path of the file that it came from, if any
    line: int = 0  # where in that file its record starts; without a file, its position

    def record(self) -> dict[str, Any]:
        """The flat mapping that, read again, gives this document."""
        return {**self.fields, "id": self.id, "title": self.title, "text": self.text}
