"""A sparse matrix as CSR blocks of whole rows, which spill to disk rather than outgrow memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import IO, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints, offsets_of
from nearword.errors import NearwordError

BLOCK_CELLS = 2**20
MEMORY_BYTES = 256 * 2**20


class Block(NamedTuple):
    """Row `rows[i]` of the matrix holds the cells `offsets[i]:offsets[i + 1]`."""

    rows: Ints
    offsets: Ints
    columns: Ids
    values: Floats

    def cell_rows(self) -> Ints:
        """The row of each cell."""
        return np.repeat(self.rows, np.diff(self.offsets))

    def with_values(self, values: Array) -> "Block":
        """The same cells with other values, less those that are not above zero."""
        kept = values > 0
        offsets = offsets_of(kept)[self.offsets]
        return Block(self.rows, offsets, self.columns[kept], values[kept].astype(np.float32))


class BlockMatrix:
    """Blocks to read again and again, from any thread. Those past `MEMORY_BYTES` are in a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self.cells = 0
        self._file, self._lock = file, Lock()
        self._blocks: list[Block | int] = []  # an int is an offset in the file
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._blocks)

    def __iter__(self) -> Iterator[Block]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> Block:
        block = self._blocks[number]
        if isinstance(block, Block):
            return block
        with self._lock:
            self._file.seek(block)
            return Block._make(np.load(self._file) for _ in Block._fields)

    def append(self, block: Block) -> None:
        """Add a block: in memory while it fits, and else at the end of the file."""
        self.cells += len(block.values)
        self._bytes += sum(array.nbytes for array in block)
        if self._bytes <= MEMORY_BYTES:
            self._blocks.append(block)
            return
        try:
            self._blocks.append(self._file.seek(0, 2))
            for array in block:
                np.save(self._file, array)
        except OSError as error:
            raise NearwordError(
                f"the counts do not fit in {tempfile.gettempdir()} ({error}). "
                "Set TMPDIR to a folder with more space, or raise --min-count."
            ) from error


@contextmanager
def stored(blocks: Iterable[Block]) -> Iterator[BlockMatrix]:
    """Store blocks as a matrix. Its file has no name, so even a killed process leaves nothing."""
    with tempfile.TemporaryFile(buffering=0) as file:
        matrix = BlockMatrix(file)
        for block in blocks:
            matrix.append(block)
        yield matrix
