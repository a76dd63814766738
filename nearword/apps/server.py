"""Running the HTTP app on uvicorn."""

import gc
import socket
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from nearword.apps.http import create_app
from nearword.engine.index import Index
from nearword.engine.inputs import Source
from nearword.errors import NearwordError, UsageError
from nearword.extras import needs
from nearword.progress import log

with needs("serve", "The HTTP server"):
    import uvicorn
    from fastapi import FastAPI
    from uvicorn.supervisors import Multiprocess

    from nearword.apps.access import NEEDS_TOKEN, Access, is_loopback
    from nearword.apps.connections import Connection
    from nearword.apps.service import Service

_BACKLOG = 2048
_ACCEPTED_AT_ONCE = 16
_WORKER_LOG = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"]},
    "loggers": {"nearword": {"level": "INFO", "handlers": ["stderr"], "propagate": False}},
}


def compile_kernels(path: Source, create: bool = False) -> None:
    """Fill the kernel cache with all that a server's reads of this index can call."""
    with Index.open(path, create=create) as index:
        Service(index).warm()


def serve(
    path: Source,
    access: Access | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    cluster: str | None = None,
) -> None:
    """Serve an index until Ctrl-C. Port 0 takes any free one."""
    access = access or Access()
    if access.token is None and not is_loopback(host):
        raise UsageError(f"other machines could reach {host!r}, so serving there {NEEDS_TOKEN}")
    if workers > 1 and cluster == "local":
        raise UsageError("each worker would start a cluster; give a scheduler's address instead")
    factory = partial(_worker_app, path, replace(access, hosts=(*access.hosts, host)), cluster)
    with _listening(host, port) as listener, suppress(KeyboardInterrupt):
        options: dict[str, Any] = {
            "log_level": "error",  # any client can cause a warning
            "access_log": False,
            "ws": "none",
            "http": Connection,
            "backlog": _ACCEPTED_AT_ONCE,
            "callback_notify": partial(_restore_backlog, listener),
        }
        if workers == 1:
            server = uvicorn.Server(uvicorn.Config(factory(), log_config=None, **options))
            _announce(listener)
            server.run([listener])
            return
        compile_kernels(path, access.writable)  # once, and not in every worker
        config = uvicorn.Config(
            factory,
            factory=True,
            workers=workers,
            log_config=_WORKER_LOG,
            timeout_worker_healthcheck=60,
            **options,
        )
        _announce(listener)
        Multiprocess(config, [listener]).run()


def _worker_app(path: Source, access: Access, cluster: str | None) -> FastAPI:
    app = create_app(path, access, cluster)
    threadpool_limits(1, "blas")  # between requests, its idle threads would spin on the other cores
    # Full collections are rare beside so many lasting objects, and old commits wait for them.
    gc.freeze()
    gc.collect()
    return app


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise NearwordError(
            f"cannot listen on port {port} of {host}: {error.strerror}. "
            "Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, each response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _restore_backlog(listener: socket.socket) -> None:
    """Lengthen the system's queue of connections, once a worker has started.

    asyncio takes one `backlog` for that queue and for how many connections it accepts at once.
    The second must be small, or a burst would use up the file descriptors before any eviction.
    """
    listener.listen(_BACKLOG)


def _announce(listener: socket.socket) -> None:
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    log.info("Serving at http://%s:%d (Ctrl-C stops)", f"[{host}]" if ":" in host else host, port)
