"""Progress and notices. The library only reports them; the CLI chooses to show them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

log = logging.getLogger("nearword")
_display: ContextVar[Display | None] = ContextVar("display", default=None)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """A stretch of long work. Call what it yields, from any thread, with each amount done."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda amount: None)


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    """Send the tasks that start inside the block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
