"""Stored fields, as compressed blocks of documents; and doc values, by field, for filters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import zstandard

from nearword.arrays import Array, Growing, offsets_of
from nearword.store.parts import json_array
from nearword.text.documents import Document

_BLOCK_CHARACTERS = 2**15  # a hit unpacks one block
_OVERHEAD = 100  # what a document or a field's name costs apart from its contents, in characters


def size_of(document: Document) -> int:
    """About how many characters a document takes."""
    size = len(document.id) + len(document.title) + len(document.text) + _OVERHEAD
    return size + len(msgspec.json.encode(document.fields)) if document.fields else size


class StoredDocuments:
    """Collects a segment's stored documents and doc values."""

    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self._blocks = Growing(np.uint8)
        self._block_starts, self._block_documents = [0], [0]
        self._titles: list[str] = []
        self._fields = _DocValues()
        self._files: dict[str, int] = {}
        self._sources: list[int] = []

    @property
    def field_bytes(self) -> int:
        """About what the fields take, compressed: once in the blocks, and once by name."""
        return 2 * self._fields.size

    def add(self, documents: Sequence[Document], sizes: Sequence[int]) -> list[bytes]:
        """Take note of documents. Returns their blocks, which must go to `compress` in order."""
        blocks, first, size, number = [], 0, 0, len(self._titles)
        for at, document in enumerate(documents, 1):
            if document.fields:
                self._fields.add(document.fields, number + at - 1)
            size += sizes[at - 1]
            if size >= _BLOCK_CHARACTERS or at == len(documents):
                blocks.append(msgspec.json.encode(documents[first:at]))
                self._block_documents.append(number + at)
                first, size = at, 0
        self._fields.pack()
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
        names, columns, starts = [], bytearray(), [0]
        titles = msgspec.json.encode([list(range(len(self._titles))), self._titles])
        for name, column in chain(
            self._fields.drain(), [("title", self._compressor.compress(titles))]
        ):
            names.append(name)
            columns += column
            starts.append(len(columns))
        return {
            "stored": self._blocks.array,
            "stored.starts": np.array(self._block_starts, np.int64),
            "stored.documents": np.array(self._block_documents, np.int64),
            "fields": np.frombuffer(columns, np.uint8),
            "fields.names": json_array(names),
            "fields.starts": np.array(starts, np.int64),
            "sources.files": json_array(list(self._files)),
            "sources.of": np.array(self._sources, np.uint32),
        }


class _DocValues:
    """Each field's documents and values. They wait compressed, at a fraction of their size."""

    def __init__(self) -> None:
        self.size = 0
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self._fresh: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        self._packed: dict[str, list[bytes]] = {}  # frames of documents and of values, in turn

    def add(self, fields: Mapping[str, Any], document: int, prefix: str = "") -> None:
        for name, value in fields.items():
            self._add_value(prefix + name, value, document)

    def pack(self) -> None:
        """Compress what was added, as the items of JSON arrays."""
        for name, lists in self._fresh.items():
            if name not in self._packed:
                self._packed[name] = []
                self.size += len(name) + _OVERHEAD
            frames = self._packed[name]
            comma = b"," if frames else b""
            for items in filter(None, lists):
                frame = self._compressor.compress(comma + msgspec.json.encode(items)[1:-1])
                frames.append(bytes(memoryview(frame)))  # the original keeps its worst-case buffer
                self.size += len(frame)
        self._fresh.clear()

    def drain(self) -> Iterator[tuple[str, bytes]]:
        """Each name, with one frame of the JSON `[[documents], [values]]`."""
        unpack = zstandard.ZstdDecompressor().decompress
        for name in list(self._packed):
            frames = self._packed.pop(name)
            size = sum(map(zstandard.frame_content_size, frames)) + len("[[],[]]")
            documents, values = map(unpack, frames[::2]), map(unpack, frames[1::2])
            stream = self._compressor.compressobj(size)
            pieces = chain([b"[["], documents, [b"],["], values, [b"]]"])
            yield name, b"".join([*map(stream.compress, pieces), stream.flush()])

    def _add_value(self, name: str, value: Any, document: int) -> None:
        """A list has each of its values, and an object's keys are fields such as `author.name`."""
        if isinstance(value, dict):
            self.add(value, document, name + ".")
            return
        documents, values = self._fresh[name]
        if isinstance(value, list):
            for each in value:
                self._add_value(name, each, document)
        elif value is not None:
            documents.append(document)
            values.append(value)
