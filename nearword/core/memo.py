"""A cache for what is costly to work out and follows from something that never changes."""

from collections.abc import Callable
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """Holds up to `most` values, and drops the least recently used.

    Threads may share it with no lock: at worst, two of them work out the same value.
    """

    def __init__(self, most: int = 48) -> None:
        self._entries: dict[Any, list[Any]] = {}  # the time of its last use, and the value
        self._most, self._clock = most, count()

    @cached_property
    def variants(self) -> "Memo":
        """A second cache for keys that hold users' parameters, so that they evict nothing here."""
        return Memo()

    def get(self, key: Any, make: Callable[..., Value], *arguments: Any) -> Value:
        """The value kept under `key`, which `make(*arguments)` gives the first time."""
        entry = self._entries.get(key)  # a ranker is slow to hash, so a hit does that only once
        if entry is None:
            self._entries[key] = entry = [next(self._clock), make(*arguments)]
            if len(self._entries) > self._most:
                oldest, _ = min(self._entries.copy().items(), key=lambda item: item[1][0])
                self._entries.pop(oldest, None)
        entry[0] = next(self._clock)
        value: Value = entry[1]
        return value
