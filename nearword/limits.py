"""The largest inputs that nearword accepts. They lie well above real use."""

DOCUMENT_BYTES = 256 * 2**20
JSON_DEPTH = 64
QUERY_CHARACTERS = 100_000
