"""The largest inputs that nearword accepts. They lie well above real use."""

DOCUMENT_BYTES = 256 * 2**20
UNPACKED_BYTES = 64 * 2**20
UNPACKED_RATIO = 250
JSON_DEPTH = 64
FIELD_PATH_CHARACTERS = 1000
WORD_FILE_PARTS = 20_000
COMBINING_MARKS = 30
QUERY_CHARACTERS = 100_000
PDF_SECONDS = 120.0
PDF_MEMORY_BYTES = 4 * 2**30


def most_unpacked(packed_bytes: int) -> int:
    """What a compressed file may unpack to. Text shrinks about fivefold; a bomb far more."""
    return max(UNPACKED_BYTES, UNPACKED_RATIO * packed_bytes)
