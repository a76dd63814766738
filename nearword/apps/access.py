"""Who may ask the HTTP server for what."""

import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Self

import msgspec
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearword.errors import UsageError

_TOKEN = re.compile(r"[!-~]{16,}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
NEEDS_TOKEN = (
    "needs a token. Set NEARWORD_TOKEN to 16 or more random letters and digits, "
    "such as those of `openssl rand -hex 16`."
)


@dataclass(frozen=True)
class Access:
    """By default, programs on this machine may read, and nobody may write."""

    token: str | None = field(default=None, repr=False)  # every request needs it
    public: bool = False  # only changes need it
    writable: bool = False
    hosts: Sequence[str] = ()  # the server's names, beside localhost and its address

    def __post_init__(self) -> None:
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise UsageError(f"that token is too short, or not plain ASCII. A server {NEEDS_TOKEN}")
        if self.writable and self.token is None:
            raise UsageError(f"a writable server {NEEDS_TOKEN}")
        names = [self.hosts] if isinstance(self.hosts, str) else self.hosts
        hosts = tuple(_host_name(name) for name in names)
        if "" in hosts:
            raise UsageError(f"{names[hosts.index('')]!r} is not a name such as search.example.org")
        object.__setattr__(self, "hosts", hosts)

    @classmethod
    def from_environment(cls) -> Self:
        """What `nearword serve` takes from `$NEARWORD_TOKEN` and the like."""
        return cls(
            os.environ.get("NEARWORD_TOKEN") or None,
            _switch("NEARWORD_PUBLIC"),
            _switch("NEARWORD_WRITABLE"),
            os.environ.get("NEARWORD_ALLOW_HOST", "").split(),
        )

    def refusal(self, request: HTTPConnection, is_open: bool) -> tuple[int, str] | None:
        """Why not to answer a request. One that `is_open` shows nothing of the index."""
        headers, address = request.headers, (request.scope.get("server") or [""])[0]
        host = headers.get("host", "")
        name = _host_name(host)
        # A web page can point a name of its own at this machine, but never an address.
        if not (is_loopback(name) or name in self.hosts or (name == address and _is_ip(name))):
            return 400, "this server does not go by that name; start it with --allow-host NAME"
        origin = headers.get("origin", f"://{host}").partition("://")[2]
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if origin.lower() != host.lower() or (embedded and not is_open):
            return 403, "pages from other origins may not use this server"
        if self.token is None and _is_ip(address) and not is_loopback(address):
            return 403, f"a server that other machines can reach {NEEDS_TOKEN}"
        reading = request.scope["method"] in ("GET", "HEAD", "OPTIONS")
        if not reading and not self.writable:
            return 403, "this server is read-only; start it with --writable and a token"
        if self.token is None or (reading and (is_open or self.public)):
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(
            given.encode(), self.token.encode()
        ):
            return None
        return 401, "send the server's token, as the header Authorization: Bearer TOKEN"


class Guard:
    """Middleware that refuses a request before its body is read."""

    def __init__(self, app: ASGIApp, access: Access, open_paths: Sequence[str]) -> None:
        self._app, self._access, self._open_paths = app, access, open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        path, app = scope["path"].removeprefix(scope.get("root_path", "")), self._app
        if refusal := self._access.refusal(HTTPConnection(scope), path in self._open_paths):
            status, reason = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            app = JSONResponse({"detail": reason}, status, challenge)
        return await app(scope, receive, send_with_headers)


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    return host == "localhost" or (_is_ip(host) and ip_address(host).is_loopback)


def _is_ip(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _host_name(host: str) -> str:
    """A Host header without its port, or "" if it is not one."""
    found = _HOST.fullmatch(host.lower())
    return found[1] or found[2] if found else host.lower() if _is_ip(host) else ""


def _switch(variable: str) -> bool:
    try:
        return msgspec.convert(os.environ.get(variable) or False, bool, strict=False)
    except msgspec.ValidationError:
        raise UsageError(f"set {variable} to 1 or 0, not {os.environ[variable]!r}") from None
