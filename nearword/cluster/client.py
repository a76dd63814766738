"""The connection to a Dask scheduler, for any number of threads."""

import asyncio
import pickle
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from nearword.cluster.actor import requests_for
from nearword.cluster.local import LocalCluster
from nearword.cluster.workers import POLL_SECONDS, Workers
from nearword.core.threads import thread_count
from nearword.errors import NearwordError
from nearword.extras import needs
from nearword.store.snapshot import Snapshot

with needs("cluster", "--cluster"):
    import cloudpickle
    import distributed
    from distributed.client import ClosedClientError

LOCAL = "local"
CONNECT_SECONDS = 30
RECONNECT_SECONDS = 5


class ClusterError(NearwordError):
    """The cluster cannot be reached, or could not finish a job."""


class _Client(distributed.Client):  # type: ignore[misc]
    @cached_property
    def workers(self) -> Workers:
        """Their actors last as long as this client."""
        return Workers(self)

    def run_on_loop(self, work: Coroutine[Any, Any, list[Any]]) -> list[Any]:
        """Like `sync`, but that waits for ever if another thread closes the client."""
        future = asyncio.run_coroutine_threadsafe(work, self.loop.asyncio_loop)
        try:
            while not wait([future], POLL_SECONDS).done:
                if self.status != "running":
                    raise ClosedClientError("the connection to the scheduler was closed")
            return future.result()
        finally:
            future.cancel()

    async def _reconnect(self) -> None:
        """`Cluster` reconnects. Dask's attempt soon gives up, and logs a traceback if closed."""
        await self._close()


class Cluster:
    """Runs searches and builds on workers. A call gives every job's result, or an error."""

    def __init__(self, address: str) -> None:
        self._local = LocalCluster(thread_count()) if address == LOCAL else None
        self._address = self._local.address if self._local else address
        self._security = self._local.security if self._local else None
        self._reconnecting = threading.Lock()
        self._client = self._connect(CONNECT_SECONDS)

    def search(
        self,
        function: Callable[..., Any],
        snapshot: Snapshot,
        shards: Sequence[int],
        *arguments: Any,
    ) -> list[Any]:
        """`function(snapshot, shard, *arguments)` for each shard, on the actor that has it open."""
        requests = requests_for(function, snapshot, shards, *arguments)
        with self._connected() as client:
            answers = client.run_on_loop(client.workers.search(requests))
        return [pickle.loads(answer) for answer in answers]

    def build(self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
        """An executor of long jobs. They are tasks, so the scheduler knows that it is not idle."""
        # As bytes, or the scheduler would unpickle the job and open the index itself.
        pickled = [cloudpickle.dumps((function, job)) for job in jobs]
        with self._connected() as client:
            return client.run_on_loop(client.workers.build(pickled))

    def check(self) -> None:
        """Raise a `ClusterError` unless the scheduler answers and has a worker: one round trip."""
        with self._connected() as client:
            if not client.nthreads(callback_timeout=RECONNECT_SECONDS):
                raise ClusterError(f"the Dask scheduler at {self._address} has no workers")

    def close(self) -> None:
        """Disconnect, which releases the actors, and stop a local cluster."""
        self._client.close()
        if self._local:
            self._local.close()

    def _connect(self, seconds: float) -> _Client:
        try:
            return _Client(
                self._address, timeout=seconds, security=self._security, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"cannot reach a Dask scheduler at {self._address}: {error}"
            ) from error

    @contextmanager
    def _connected(self) -> Iterator[_Client]:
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
                "scheduler and workers are up, can be reached from here, and see the index and "
                "the sources at the same paths as here."
            ) from error
