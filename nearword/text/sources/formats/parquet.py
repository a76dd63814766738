"""Parquet files, read by pyarrow once their decoded size is known to be within the limit."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, BinaryIO

from nearword import limits
from nearword.extras import needs
from nearword.text.sources.base import Record, Unreadable
from nearword.text.sources.files import seekable_with_size
from nearword.text.sources.records import cleaned

_BATCH_ROWS = 1024
_MEASURED_ROWS = 2**16
_VALUE_BYTES = 8  # the least that a value or a null takes, once decoded
_REPEATING = {"PLAIN_DICTIONARY", "RLE_DICTIONARY", "DELTA_BYTE_ARRAY"}
_TOO_PACKED = (
    f"decodes to over {limits.UNPACKED_RATIO} times its size, which is the limit. "
    "If you trust the file, export it as JSON Lines."
)


def read_parquet(stream: BinaryIO) -> Iterator[Record]:
    """A record for each row. A row's number stands in for its line."""
    with needs("documents", "Reading Parquet"):
        import pyarrow
        import pyarrow.parquet

    stream, size = seekable_with_size(stream)  # the table of contents is at the end
    limit = limits.most_unpacked(size)
    try:
        table = pyarrow.parquet.ParquetFile(stream)
        if any(total > limit for total in accumulate(_decoded_sizes(stream, table, limit))):
            raise Unreadable(_TOO_PACKED)
        batches = table.iter_batches(_BATCH_ROWS, use_threads=False)
        yield from enumerate((cleaned(row) for batch in batches for row in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise Unreadable(f"cannot be read as Parquet ({error}). Export it again.") from error


def _decoded_sizes(stream: BinaryIO, table: Any, limit: int) -> Iterator[int]:
    """The bytes that the records will take, a piece at a time, with the cheapest to find first.

    The footer counts the values, but not the text that dictionaries and shared prefixes repeat.
    """
    from pyarrow.parquet import ParquetFile

    metadata, repeating = table.metadata, []
    for group in range(metadata.num_row_groups):
        # Reading no rows raises for a damaged footer, on which `column` would abort the process.
        next(table.reader.iter_batches(0, [group], use_threads=False), None)
        for number in range(metadata.num_columns):
            column, chunk = table.schema.column(number), metadata.row_group(group).column(number)
            value_bytes = len(column.path) + max(column.length, _VALUE_BYTES)
            yield max(chunk.num_values * value_bytes, chunk.total_uncompressed_size)
            if column.physical_type == "BYTE_ARRAY" and _REPEATING.intersection(chunk.encodings):
                repeating.append((group, number, chunk))
    numbers = list({number for _, number, _ in repeating})
    encoded = ParquetFile(stream, metadata=metadata, read_dictionary=numbers)
    for group, number, chunk in repeating:
        file, rows = encoded, _MEASURED_ROWS
        if "DELTA_BYTE_ARRAY" in chunk.encodings:
            # Arrow can only decode these, but no value is longer than its chunk.
            file, rows = table, min(max(limit // max(chunk.total_uncompressed_size, 1), 1), rows)
        for batch in file.reader.iter_batches(rows, [group], [number], use_threads=False):
            yield _text_bytes(batch.column(0))


def _text_bytes(array: Any) -> int:
    """The length of all the strings in one leaf column, with no dictionary decoded."""
    import pyarrow
    import pyarrow.compute

    if isinstance(array, pyarrow.ExtensionArray):
        return _text_bytes(array.storage)
    if isinstance(array, pyarrow.StructArray):
        return sum(map(_text_bytes, array.flatten()))
    if isinstance(array, pyarrow.DictionaryArray):
        lengths = pyarrow.compute.binary_length(array.dictionary).take(array.indices)
        return int(lengths.sum().as_py() or 0)
    return _text_bytes(array.values) if hasattr(array, "values") else int(array.nbytes)
