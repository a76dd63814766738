"""Dropping idle and slow clients (Slowloris). uvicorn times out only the pause between requests."""

import asyncio
import os
import sys
from collections import OrderedDict
from typing import ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol

# A minimum data rate, as in Apache's mod_reqtimeout.
WAIT_SECONDS = 10
LEAST_BYTES = 10_000
# The other half of the file descriptors is left for the index.
MOST_CONNECTIONS = 256 if sys.platform == "win32" else os.sysconf("SC_OPEN_MAX") // 2


class Connection(H11Protocol):
    """An HTTP connection that is dropped when its client keeps the server waiting.

    At the limit of connections, a new one evicts the one that has been waited for longest.
    """

    _timers: ClassVar[OrderedDict["Connection", asyncio.TimerHandle]] = OrderedDict()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()
        if len(self._timers) > MOST_CONNECTIONS:
            next(each for each in self._timers if each._waits_for_client())._drop()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self._received >= LEAST_BYTES:
            self._restart_timer()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._restart_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _waits_for_client(self) -> bool:
        """Whether a request has yet to arrive in full, or a response to be read."""
        answering = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        return not answering or self.transport.get_write_buffer_size() > 0

    def _restart_timer(self) -> None:
        self._stop_timer()
        self._received, self._unsent = 0, self.transport.get_write_buffer_size()
        self._timers[self] = self.loop.call_later(WAIT_SECONDS, self._on_timeout)

    def _stop_timer(self) -> None:
        if timer := self._timers.pop(self, None):
            timer.cancel()

    def _on_timeout(self) -> None:
        sent = self._unsent - self.transport.get_write_buffer_size()
        if sent < LEAST_BYTES and self._waits_for_client():
            self._drop()
        else:
            self._restart_timer()

    def _drop(self) -> None:
        self._stop_timer()
        self.transport.abort()  # `close` would wait for the client to read
