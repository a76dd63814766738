"""A small store for what is costly to work out and follows from something that never changes."""

from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """Threads may share it: at worst, two of them work out the same value."""

    def __init__(self, most: int = 48) -> None:
        self._values: dict[Any, Any] = {}
        self._most = most

    def get(self, key: Any, make: Callable[..., Value], *arguments: Any) -> Value:
        """The value kept under `key`, which `make(*arguments)` gives the first time."""
        value: Value | None = self._values.get(key)
        if value is None:
            value = make(*arguments)
            if len(self._values) >= self._most:  # keys hold users' parameters, which have no end
                self._values = {}
            self._values[key] = value
        return value
