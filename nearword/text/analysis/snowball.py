"""Snowball's stemmers: PyStemmer's in C, or the same in Python where that has no wheel."""

from functools import partial

try:
    import Stemmer

    VERSION: str = Stemmer.version()
    new_stemmer = partial(Stemmer.Stemmer, maxCacheSize=0)  # we stem each word once
except ImportError:
    from importlib.metadata import version

    import snowballstemmer

    VERSION, new_stemmer = version("snowballstemmer"), snowballstemmer.stemmer
