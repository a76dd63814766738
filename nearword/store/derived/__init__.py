"""Data that is derived from a segment and stored beside it, so that it can be made again."""
