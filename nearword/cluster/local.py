"""A Dask scheduler and workers on this machine, which only the program that starts them can use.

Whoever reaches a Dask port can run code, so each asks for a certificate that is made for this
cluster alone, and none serves HTTP. A child process starts the workers, because multiprocessing
would run the program's main script again in each.
"""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
from typing import Any

from nearword.errors import NearwordError
from nearword.extras import needs

with needs("cluster", "--cluster"):
    import dask
    import distributed


class LocalCluster:
    """It runs until it is closed, or until this process ends."""

    def __init__(self, workers: int) -> None:
        with needs("cluster", "--cluster local"):
            self.security = distributed.Security.temporary()
        self._host = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import _host; _host()"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for this process, which then closes it
        )
        assert self._host.stdin and self._host.stdout
        pickle.dump((workers, self.security), self._host.stdin)
        self.address: str = self._host.stdout.readline().decode().strip()
        if not self.address:
            self.close()
            raise NearwordError("the local cluster did not start; Dask's error is above")

    def close(self) -> None:
        """Stop the scheduler and the workers."""
        if self._host.returncode is None:
            self._host.communicate(b"\n")


class _NoHTTP:
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """Dask has no option for this: it listens even with the dashboard off."""


class _Scheduler(_NoHTTP, distributed.Scheduler):  # type: ignore[misc]
    pass


class _Worker(_NoHTTP, distributed.Worker):  # type: ignore[misc]
    pass


def _host() -> None:
    """Read the settings from stdin, write the address to stdout, and run until told to stop."""
    workers, security = pickle.load(sys.stdin.buffer)
    reply = os.dup(1)
    os.dup2(2, 1)  # nobody reads the pipe after the address, so what jobs print must not fill it
    private = {"protocol": "tls://", "host": "127.0.0.1", "security": security}
    worker = private | {
        "worker_class": _Worker,
        "nthreads": 1,
        "memory_limit": 0,  # it would count mapped files, which the system can drop
        "silence_logs": logging.ERROR,
    }
    with (
        tempfile.TemporaryDirectory() as scratch,  # workers import from it, so it is not shared
        dask.config.set(temporary_directory=scratch),
        distributed.SpecCluster(
            {number: {"cls": distributed.Nanny, "options": worker} for number in range(workers)},
            {"cls": _Scheduler, "options": private},
            security=security,
            silence_logs=logging.ERROR,
        ) as cluster,
    ):
        os.write(reply, f"{cluster.scheduler_address}\n".encode())
        sys.stdin.buffer.read(1)
