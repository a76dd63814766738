"""What programs hand to an index: records, or paths."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from nearword.arguments import several
from nearword.errors import UsageError
from nearword.store.snapshot import Snapshot
from nearword.text.documents import Document

if TYPE_CHECKING:
    from nearword.text.sources.records import ReadOptions

Source = str | os.PathLike[str]
Record = Mapping[str, Any] | str | Document


def listed(names: Sequence[Any]) -> tuple[Any, ...]:
    """Several names, where one alone may stand for a list of one."""
    return (names,) if isinstance(names, str | os.PathLike) else tuple(names)


def as_id(id: object) -> str:
    """An id as it is stored. A hit or a document would silently match nothing."""
    if hasattr(id, "id"):
        raise UsageError(f"give an id, not a {type(id).__name__}")
    return str(id)


def as_paths(source: Any) -> list[Source]:
    """The paths that a source names, if it is a path or a list of `Path`s. Strings are texts."""
    if isinstance(source, str | os.PathLike):
        return [source]
    paths = isinstance(source, list | tuple) and all(isinstance(s, os.PathLike) for s in source)
    return list(source) if paths else []


class Numbering:
    """Reads a program's records. One with no id gets a number that none has been given before."""

    def __init__(self, snapshot: Snapshot) -> None:
        assert snapshot.manifest.next_id is not None  # a write records it first
        self._snapshot, self.next_id = snapshot, snapshot.manifest.next_id

    def documents(self, records: Any, reading: "ReadOptions | None" = None) -> Iterator[Document]:
        """The records as documents. In an empty index, their numbers are their positions."""
        from nearword.text.sources.reader import to_document
        from nearword.text.sources.records import ReadOptions

        reading, is_empty = reading or ReadOptions(), not (self._snapshot.segments or self.next_id)
        given: set[str] = set()
        for position, record in enumerate(several(records, "records")):
            document = to_document(record, position, reading)
            if document.id == str(position):  # it was numbered, or else keeps this id below
                number = position if is_empty else self._unused(given)
                if number != position:
                    document = replace(to_document(record, number, reading), line=position)
                self.next_id = number + 1
            if not is_empty:
                given.add(document.id)
            yield document

    def _unused(self, given: set[str]) -> int:
        """The next number that is no id. It gallops, as a collection's own ids may be numbers."""
        number, step = self.next_id, 1
        while str(number) in given or self._snapshot.find([str(number)])[0] >= 0:
            number, step = number + step, 2 * step
        return number


def after_numbered_ids(snapshot: Snapshot) -> int:
    """For a manifest that does not say which numbers were given: the next after any stored id."""
    numbers = (int(id) for id in snapshot.ids if id.isdecimal() and len(id) < 10)
    return max(numbers, default=-1) + 1
