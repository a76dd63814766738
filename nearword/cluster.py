"""A Dask cluster as an executor: the same jobs as on one machine, run on its workers."""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

from nearword.core.threads import thread_count
from nearword.errors import NearwordError
from nearword.extras import needs
from nearword.local_cluster import LocalCluster

with needs("cluster", "--cluster"):
    import cloudpickle
    import distributed
    from distributed.client import ClosedClientError

LOCAL = "local"
WAIT_SECONDS = 60  # for the scheduler's reply, and for a worker while there is none
CONNECT_SECONDS = 30
RECONNECT_SECONDS = 5


class ClusterError(NearwordError):
    """The cluster cannot be reached, or could not finish a job."""


class _Client(distributed.Client):  # type: ignore[misc]
    async def _reconnect(self) -> None:
        """`Cluster` reconnects. Dask's attempt soon gives up, and logs a traceback if closed."""
        await self._close()


class Cluster:
    """Job `i` goes to worker `i` while that lives, so each keeps its own shard's files warm."""

    def __init__(self, address: str) -> None:
        self._local = LocalCluster(thread_count()) if address == LOCAL else None
        self._address = self._local.address if self._local else address
        self._security = self._local.security if self._local else None
        self._reconnecting = threading.Lock()
        self._client = self._connect(CONNECT_SECONDS)

    def __call__(self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Every job's result, or an error; never a part. Dask runs a dead worker's jobs again."""
        with self._connected() as client, ExitStack() as unfinished:

            def submit(job: tuple[Any, ...], **placement: Any) -> Any:
                # As bytes, or the scheduler would unpickle the job and open the index itself.
                pickled = cloudpickle.dumps((function, job))
                future = client.submit(_run, pickled, pure=False, **placement)
                unfinished.callback(future.release)
                return future

            workers = _workers(client)
            preferred = [workers[number % len(workers)] for number in range(len(jobs))]
            futures = [
                submit(job, workers=[worker], allow_other_workers=True)
                for job, worker in zip(jobs, preferred, strict=True)
            ]
            results = []
            for job, worker, future in zip(jobs, preferred, futures, strict=True):
                if not _wait(client, future, worker):
                    future.release()
                    _wait(client, future := submit(job))
                results.append(future.result(timeout=WAIT_SECONDS))
            return results

    def check(self) -> None:
        """Raise a `ClusterError` unless the scheduler answers and has a worker: one round trip."""
        with self._connected() as client:
            if not client.nthreads(callback_timeout=RECONNECT_SECONDS):
                raise ClusterError(f"the Dask scheduler at {self._address} has no workers")

    def close(self) -> None:
        """Disconnect, and stop a local cluster."""
        self._client.close()
        if self._local:
            self._local.close()

    def _connect(self, seconds: float) -> Any:
        try:
            return _Client(
                self._address, timeout=seconds, security=self._security, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"cannot reach a Dask scheduler at {self._address}: {error}"
            ) from error

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        """A client, which is a new one if the last has lost its scheduler."""
        with self._reconnecting:
            stream = self._client.scheduler_comm
            if self._client.status != "running" or not stream or stream.closed():
                self._client.close()
                self._client = self._connect(RECONNECT_SECONDS)
            client = self._client
        try:
            yield client
        except Exception as error:
            failures = distributed.KilledWorker, CancelledError, ClosedClientError, OSError
            if client.status == "running" and not isinstance(error, failures):
                raise
            raise ClusterError(
                f"the cluster could not finish ({type(error).__name__}: {error}). Check that its "
                "scheduler and workers are up, and see the index and the sources at the same "
                "paths as here."
            ) from error


def _workers(client: Any) -> list[str]:
    """The workers' addresses, once there are any."""
    while not (workers := client.nthreads(callback_timeout=WAIT_SECONDS)):
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    return sorted(workers)


def _wait(client: Any, future: Any, preferred: str | None = None) -> bool:
    """Wait for a job, and return whether it ended.

    It never will if its preferred worker was the last to die: Dask keeps it for that worker alone.
    """
    while not future.done():
        try:
            future.exception(timeout=1)
        except TimeoutError:
            if preferred not in (*_workers(client), None):
                running = client.processing().values()
                if future.key not in chain(*running):
                    return bool(future.done())
    return True


def _run(job: bytes) -> Any:
    function, arguments = pickle.loads(job)
    return function(*arguments)
