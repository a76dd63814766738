"""A Dask cluster as an executor: the same jobs as on one machine, run on its workers.

Anyone who can reach a scheduler can run code on it, so a local one listens on loopback alone.
"""

import logging
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from nearword.core.threads import thread_count
from nearword.errors import NearwordError
from nearword.extras import needs

with needs("cluster", "--cluster"):
    import cloudpickle
    import distributed

LOCAL = "local"
WAIT_SECONDS = 60  # for a scheduler, and for a worker while there is none


class ClusterError(NearwordError):
    """The cluster cannot be reached, or could not finish a job."""


def local_cluster(workers: int) -> Any:
    """A scheduler and worker processes on this machine."""
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        memory_limit=0,  # it would count mapped files, which the system can drop
        silence_logs=logging.ERROR,
    )


class Cluster:
    """Job `i` goes to worker `i` while that lives, so each keeps its own shard's files warm."""

    def __init__(self, address: str) -> None:
        self._local = None
        if address == LOCAL:
            self._local = local_cluster(thread_count())
        try:
            self._client = distributed.Client(self._local or address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(f"cannot reach a Dask scheduler at {address}: {error}") from error

    def __call__(self, function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Every job's result, or an error; never a part. Dask runs a dead worker's jobs again."""
        try:
            workers = self._workers()
            futures = [
                # As bytes, or the scheduler would unpickle the job and open the index itself.
                self._client.submit(
                    _run,
                    cloudpickle.dumps((function, job)),
                    workers=[workers[number % len(workers)]],
                    allow_other_workers=True,
                    pure=False,
                )
                for number, job in enumerate(jobs)
            ]
            try:
                return self._gather(futures)
            finally:
                self._client.cancel([future for future in futures if not future.done()])
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise ClusterError(
                f"the cluster could not finish ({type(error).__name__}: {error}). Check that its "
                "workers are up, and see the index and the sources at the same paths as here."
            ) from error

    def close(self) -> None:
        """Disconnect, and stop a local cluster."""
        self._client.close()
        if self._local:
            self._local.close()

    def _workers(self) -> list[str]:
        if not (workers := self._client.nthreads()):
            self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
            workers = self._client.nthreads()
        return sorted(workers)

    def _gather(self, futures: list[Any]) -> list[Any]:
        results = []
        for future in futures:
            while not future.done():
                try:
                    future.exception(timeout=1)
                except TimeoutError:
                    self._workers()  # with none left, the job would wait for ever
            results.append(future.result())
        return results


def _run(job: bytes) -> Any:
    function, arguments = pickle.loads(job)
    return function(*arguments)
