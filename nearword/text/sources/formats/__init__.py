"""A reader for each file format, and how one is chosen."""
