"""The document: what readers give, and what the index stores and returns."""

from typing import Any, Literal

import msgspec

PAGE_BREAK = "\f"
KIND_KEY = "_passages"  # in an export, the key that marks a document as one to split
SPLIT_KINDS = ("line", "page")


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
        """The fields, the id, the title and the text, as one flat mapping."""
        return {**self.fields, "id": self.id, "title": self.title, "text": self.text}

    def exported(self) -> dict[str, Any]:
        """The mapping that, read again, gives this document, with the same passages."""
        kind = {} if self.kind == "record" else {KIND_KEY: self.kind}
        # A reader knows an export by its first keys, whatever the file is called.
        return {"id": self.id, "title": self.title, **self.record(), **kind}
