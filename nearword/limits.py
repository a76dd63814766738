"""The largest inputs that nearword accepts. They lie well above real use."""

DOCUMENT_BYTES = 256 * 2**20
# A compressed file may unpack to the larger of these: so many bytes, or so many times its size.
UNPACKED_BYTES = 256 * 2**20
UNPACKED_RATIO = 250
JSON_DEPTH = 64
QUERY_CHARACTERS = 100_000
PDF_PAGE_SECONDS = 30.0
