"""Where the engine finds `BM25`."""

from nearword.retrieval.retrievers.bm25 import BM25

__all__ = ["BM25"]
