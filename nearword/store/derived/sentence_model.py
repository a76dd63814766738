"""A pretrained sentence model, from a folder or by its name on the Hugging Face hub."""

import os
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from nearword.errors import NearwordError
from nearword.extras import needs

_Version = frozenset[tuple[Path, int, int]]


class Loaded(NamedTuple):
    """A model in memory."""

    transformer: Any
    dim: int
    checked: dict[str, bool]  # by a part's name: whether this model made its vectors


class SentenceModel:
    """An encoder that is loaded when first used, as its folder is then, and kept by the process."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, texts: list[str]) -> Any:
        return self.loaded.transformer.encode(texts, show_progress_bar=False)

    @property
    def loaded(self) -> Loaded:
        """The model. It is no attribute, so that only its name is sent to a cluster's workers."""
        return _load(self.name, self._version)

    @cached_property
    def _version(self) -> _Version:
        files = {file: file.stat() for file in Path(self.name).rglob("*") if file.is_file()}
        return frozenset((file, each.st_size, each.st_ctime_ns) for file, each in files.items())


@lru_cache(maxsize=4)
def _load(name: str, version: _Version) -> Loaded:
    with needs("encoder", "--encoder"):
        from sentence_transformers import SentenceTransformer
    transformer = None
    if _is_cached(name):
        with suppress(Exception):  # a download that was cut short fails in many ways
            transformer = SentenceTransformer(name, local_files_only=True)
    try:
        transformer = transformer or SentenceTransformer(name)
    except Exception as error:  # each of the libraries under it has errors of its own
        raise NearwordError(
            f"cannot load the encoder {name!r}: {error}\n"
            "To give an index another, or one that has moved, use --rebuild --encoder NAME."
        ) from error
    return Loaded(transformer, len(transformer.encode("a", show_progress_bar=False)), {})


def _is_cached(name: str) -> bool:
    """Whether the hub has been asked how this model pools its tokens' vectors.

    Weights that another library has cached are not enough: they would load with mean pooling.
    """
    from huggingface_hub import try_to_load_from_cache

    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    with suppress(ValueError):  # a path, and no name of the hub's
        return any(
            try_to_load_from_cache(repository, "modules.json", cache)
            for repository in (name, f"sentence-transformers/{name}")
        )
    return False
