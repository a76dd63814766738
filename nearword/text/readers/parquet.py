"""Parquet."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from nearword.extras import needs
from nearword.text.readers.base import Record, Unreadable, check_unpacked
from nearword.text.readers.records import cleaned

_BATCH_ROWS = 1024


def read_parquet(stream: BinaryIO) -> Iterator[Record]:
    """A record a row. A row's number stands in for its line."""
    with needs("documents", "Reading Parquet"):
        import pyarrow
        import pyarrow.parquet

    if not stream.seekable():  # the table of contents is at the end
        stream = io.BytesIO(stream.read())
    try:
        table = pyarrow.parquet.ParquetFile(stream)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        check_unpacked(sum(group.total_byte_size for group in groups), stream.seek(0, io.SEEK_END))
        batches = table.iter_batches(_BATCH_ROWS, use_threads=False)
        yield from enumerate((cleaned(row) for batch in batches for row in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise Unreadable(f"cannot be read as Parquet ({error}). Export it again.") from error
