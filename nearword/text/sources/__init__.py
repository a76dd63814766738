"""From files, folders and a program's records to documents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearword.text.sources.reader import read_documents, read_file, to_document
    from nearword.text.sources.records import ReadOptions
    from nearword.text.sources.walk import SourceFile, list_files

__all__ = ["ReadOptions", "SourceFile", "list_files", "read_documents", "read_file", "to_document"]


def __getattr__(name: str) -> Any:
    """Import the readers on first use, so that a search starts without them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.reader"), name)
