"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from nearword.errors import NearwordError


class MissingExtraError(NearwordError, ImportError):
    """A feature whose optional dependencies are not installed."""


@contextmanager
def needs(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the block into one line with the install command."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra ({error}). "
            f"In nearword's source folder, run: pip install '.[{extra}]'"
        ) from error
