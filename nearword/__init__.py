"""A search engine that learns word embeddings from your own documents."""

from nearword.errors import NearwordError

__version__ = "0.1.0"
__all__ = ["NearwordError"]
