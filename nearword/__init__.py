"""A search engine that learns word embeddings from your own documents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearword.errors import InputError, NearwordError, StoreError, UnknownDocumentError, UsageError

if TYPE_CHECKING:
    from nearword.embeddings.vectors import WordVectors
    from nearword.engine.index import Index
    from nearword.engine.reader import View
    from nearword.retrieval.results.hits import Hit, Hits
    from nearword.text.documents import Document

__version__ = "0.1.0"
__all__ = [
    "Document",
    "Hit",
    "Hits",
    "Index",
    "InputError",
    "NearwordError",
    "StoreError",
    "UnknownDocumentError",
    "UsageError",
    "View",
    "WordVectors",
]

# Imported on first use, so that `import nearword` loads no numba.
_HOMES = {
    "Document": "text.documents",
    "Hit": "retrieval.results.hits",
    "Hits": "retrieval.results.hits",
    "Index": "engine.index",
    "View": "engine.reader",
    "WordVectors": "embeddings.vectors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nearword' has no attribute {name!r}")
    return getattr(import_module(f"nearword.{_HOMES[name]}"), name)
