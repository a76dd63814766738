"""The globs of `--exclude` and `--include`, matched one name at a time as a walk descends."""

import glob
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePath

from nearword.errors import UsageError

_ANY_DEPTH = "**"
_Glob = tuple[str, ...]  # a pattern for each name that is still to match


class Globs(frozenset[_Glob]):
    """What is left of some globs at one path in the tree: the states of their NFA."""

    @classmethod
    def of(cls, source: str, patterns: Iterable[str]) -> "Globs":
        """The patterns given for the source at this absolute path, anchored above the root."""
        return cls(_anchored(PurePath(source), pattern) for pattern in patterns)

    def below(self, name: str) -> "Globs":
        """The states after one more name of a path."""
        return Globs(rest for each in self for rest in _advance(each, name)) if self else self

    def at(self, path: str) -> "Globs":
        """The states after a whole absolute path. A folder's match holds for its contents."""
        globs = self
        for name in PurePath(path).parts:
            globs = Globs(globs.below(name) | (globs & {()}))
        return globs

    @property
    def matched(self) -> bool:
        """Whether a glob ends here."""
        return () in self

    def names_exactly(self, name: str) -> bool:
        """Whether a glob ends with this very name, and not with a wildcard that fits it."""
        return (name,) in self or (_ANY_DEPTH, name) in self


def from_source(source: str, patterns: Iterable[str]) -> set[str]:
    """Patterns in a form that does not depend on where the source is.

    People also write a path as its id has it, as the shell completes it, or in full.
    """
    found, root = set(), PurePath(source).parts
    for pattern in patterns:
        if not pattern.strip() or pattern.startswith("!"):
            raise UsageError(f"{pattern!r} is no glob. Give one like '*.log' or 'docs/old'.")
        found.add(pattern)
        parts = PurePath(pattern).parts
        for length in range(1, len(parts)):
            if parts[:length] == root[-length:]:
                found.add("/".join(["", *parts[length:]]))
    return found


def _anchored(source: PurePath, pattern: str) -> _Glob:
    root, written = tuple(map(glob.escape, source.parts)), PurePath(pattern)
    parts = written.parts[1:] if written.anchor else written.parts
    while parts and not parts[-1].strip("*"):  # all that is in a folder is that folder
        parts = parts[:-1]
    is_name = len(written.parts) == 1 and "/" not in pattern.rstrip("/")
    return (*root, _ANY_DEPTH, *parts) if parts and is_name else root + parts


def _advance(pattern: _Glob, name: str) -> Iterator[_Glob]:
    if pattern and pattern[0] == _ANY_DEPTH:
        yield pattern
        yield from _advance(pattern[1:], name)
    elif pattern and (name == pattern[0] or fnmatchcase(name, pattern[0])):
        yield pattern[1:]
