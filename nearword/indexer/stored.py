"""The documents themselves, in compressed blocks; and their fields again, by name, for filters."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import zstandard

from nearword.arrays import Array, Growing, offsets_of
from nearword.store.parts import json_array
from nearword.text.documents import Document

_BLOCK_CHARACTERS = 2**15  # a hit unpacks one block


class StoredDocuments:
    """Collects the stored side of a segment."""

    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self._blocks = Growing(np.uint8)
        self._block_starts, self._block_documents = [0], [0]
        self._titles: list[str] = []
        self._fields: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        self._files: dict[str, int] = {}
        self._sources: list[int] = []

    def add(self, documents: Sequence[Document]) -> list[bytes]:
        """Take note of documents. Returns their blocks, which must go to `compress` in order."""
        blocks, first, size, number = [], 0, 0, len(self._titles)
        for at, document in enumerate(documents, 1):
            if document.fields:
                self._add_fields(document.fields, number + at - 1)
            size += len(document.text) + 100 * (1 + len(document.fields))
            if size >= _BLOCK_CHARACTERS or at == len(documents):
                blocks.append(msgspec.json.encode(documents[first:at]))
                self._block_documents.append(number + at)
                first, size = at, 0
        self._titles += [document.title for document in documents]
        self._sources += [self._files.setdefault(d.source, len(self._files)) for d in documents]
        return blocks

    def compress(self, blocks: list[Any]) -> None:
        """Store blocks. It is one call that frees the GIL, so another thread can make it."""
        frames: Any = self._compressor.multi_compress_to_buffer(blocks)
        pieces = [frames[at] for at in range(len(blocks))]
        self._block_starts += (self._blocks.size + offsets_of(list(map(len, pieces)))[1:]).tolist()
        self._blocks.extend(np.frombuffer(b"".join(pieces), np.uint8))

    def arrays(self) -> dict[str, Array]:
        """The arrays that `Segment` reads them from."""
        self._fields["title"] = list(range(len(self._titles))), self._titles
        columns = [self._compressor.compress(msgspec.json.encode(c)) for c in self._fields.values()]
        return {
            "stored": self._blocks.array,
            "stored.starts": np.array(self._block_starts, np.int64),
            "stored.documents": np.array(self._block_documents, np.int64),
            "fields": np.frombuffer(b"".join(columns), np.uint8),
            "fields.names": json_array(list(self._fields)),
            "fields.starts": offsets_of([len(column) for column in columns]),
            "sources.files": json_array(list(self._files)),
            "sources.of": np.array(self._sources, np.uint32),
        }

    def _add_fields(self, fields: Mapping[str, Any], document: int, prefix: str = "") -> None:
        for name, value in fields.items():
            self._add_value(prefix + name, value, document)

    def _add_value(self, name: str, value: Any, document: int) -> None:
        """A list has each of its values, and an object's keys are fields such as `author.name`."""
        if isinstance(value, dict):
            self._add_fields(value, document, name + ".")
            return
        documents, values = self._fields[name]
        if isinstance(value, list):
            for each in value:
                self._add_value(name, each, document)
        elif value is not None:
            documents.append(document)
            values.append(value)
