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
    from nearword.text.sources import ReadOptions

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


def as_documents(
    records: Any, reading: "ReadOptions | None" = None, after: Snapshot | None = None
) -> Iterator[Document]:
    """The records as documents. One with no id is numbered, but never as one in `after` is."""
    from nearword.text.sources import ReadOptions, to_document

    reading, spare = reading or ReadOptions(), 0
    for position, record in enumerate(several(records, "records")):
        document = to_document(record, position, reading)
        if after and after.segments and document.id == str(position):
            spare = max(spare + 1, after.numbered)
            while after.find([str(spare)])[0] >= 0:
                spare += 1
            document = replace(to_document(record, spare, reading), line=position)
        yield document
