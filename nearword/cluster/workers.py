"""Which worker runs each job, and what happens when it is lost. All on the client's event loop."""

import asyncio
import math
import pickle
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from nearword.cluster.actor import Request, ShardActor, UnknownCommitError
from nearword.extras import needs

with needs("cluster", "--cluster"):
    import distributed

WAIT_SECONDS = 60  # for the scheduler's reply, for a worker while there is none, and for an actor
POLL_SECONDS = 1  # for which the list of workers is believed
ATTEMPTS = 4  # or a job that crashes its worker would go on to crash them all


class LostWorkerError(ConnectionError):
    """The worker died, or cannot be reached."""


class Workers:
    """The workers of one Dask client."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads: dict[str, int] = {}  # of each live worker, by its address
        self._listed_at = -math.inf
        self._homes: dict[int, str] = {}  # each shard's worker
        self._actors: dict[str, Any] = {}  # as futures, which keep them alive
        self._building: Counter[str] = Counter()
        self._next_to_build = asyncio.Lock()

    async def search(self, requests: Sequence[Request]) -> list[bytes]:
        """Each request's answer, from the actor on its shard's worker."""
        shards = {request.shard for request in requests}

        async def attempt(request: Request) -> Any:
            threads = await self._live()
            if not shards <= self._homes.keys():
                self._homes = place(shards | self._homes.keys(), sorted(threads), self._homes)
            worker = self._homes[request.shard]
            return await self._unless_lost(worker, self._ask(worker, threads[worker], request))

        return await _run_all(attempt, requests)

    async def build(self, jobs: Sequence[bytes]) -> list[Any]:
        """Each pickled job's result, from a task on the first worker that has a thread for it."""

        async def attempt(job: bytes) -> Any:
            worker = await self._free_worker()
            task = self._client.submit(_build, job, workers=[worker], pure=False)
            self._building[worker] += 1
            try:
                return await self._unless_lost(worker, task.result())
            finally:
                self._building[worker] -= 1
                task.release()

        return await _run_all(attempt, jobs)

    async def _live(self) -> dict[str, int]:
        """The workers' threads, once there are any workers."""
        if time.monotonic() - self._listed_at > POLL_SECONDS:
            async with _waiting_for("a worker"):
                while not (threads := await self._client.scheduler.ncores()):
                    await asyncio.sleep(0.1)
            if threads != self._threads:
                self._homes = place(set(self._homes), sorted(threads), self._homes)
                self._actors = {at: actor for at, actor in self._actors.items() if at in threads}
            self._threads, self._listed_at = threads, time.monotonic()
        return self._threads

    async def _free_worker(self) -> str:
        async with self._next_to_build:
            while True:
                threads = await self._live()
                load, worker = min((self._building[at] / threads[at], at) for at in threads)
                if load < 1:
                    return worker
                await asyncio.sleep(0.01)

    async def _unless_lost(self, worker: str, call: Awaitable[Any]) -> Any:
        """Wait for a call for as long as the scheduler lists its worker."""
        reply = asyncio.ensure_future(call)
        try:
            while not (await asyncio.wait([reply], timeout=POLL_SECONDS))[0]:
                if worker not in await self._live():
                    raise LostWorkerError(f"the worker at {worker} was lost")
            return reply.result()
        finally:
            reply.cancel()

    async def _ask(self, worker: str, threads: int, request: Request) -> Any:
        actor = self._actors.get(worker)
        if actor is None or actor.status not in ("pending", "finished"):
            actor = self._actors[worker] = self._client.submit(
                ShardActor, threads, actor=True, workers=[worker], pure=False, priority=1
            )
        if not actor.done():
            async with _waiting_for(f"the worker at {worker} to finish its other tasks"):
                if error := await actor.exception():
                    raise LostWorkerError(f"the worker at {worker} started no actor: {error}")
        with suppress(UnknownCommitError):
            return await self._call(worker, actor.key, request._replace(commit=None))
        return await self._call(worker, actor.key, request)

    async def _call(self, worker: str, key: str, request: Request) -> Any:
        # What `distributed.Actor` sends. That class works only with the process's default client.
        send = self._client.rpc(worker).actor_execute
        try:
            reply = await send(actor=key, function="search", args=tuple(request))
        except (OSError, KeyError) as error:  # the latter from a new worker at the same address
            self._listed_at = -math.inf
            raise LostWorkerError(f"cannot reach the worker at {worker}: {error}") from error
        if reply["status"] != "OK":
            raise reply["exception"]
        return reply["result"]


def place(shards: set[int], workers: Sequence[str], before: dict[int, str]) -> dict[int, str]:
    """A worker for each shard: the one it had before, unless that is gone or has over its share."""
    share, load, homes = math.ceil(len(shards) / len(workers)), dict.fromkeys(workers, 0), {}
    for shard, worker in before.items():
        if load.get(worker, share) < share:
            homes[shard] = worker
            load[worker] += 1
    for shard in sorted(shards - homes.keys()):
        homes[shard] = worker = min(load, key=load.__getitem__)
        load[worker] += 1
    return homes


async def _run_all(
    attempt: Callable[[Any], Coroutine[Any, Any, Any]], jobs: Sequence[Any]
) -> list[Any]:
    """Every job's result, or the first error; never a part. A lost worker's jobs run again."""

    async def run(job: Any) -> Any:
        for _ in range(ATTEMPTS - 1):
            with suppress(LostWorkerError):
                return await attempt(job)
        return await attempt(job)

    running = [asyncio.create_task(run(job)) for job in jobs]
    try:
        return await asyncio.gather(*running)
    finally:
        for each in running:
            each.cancel()


@asynccontextmanager
async def _waiting_for(what: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            yield
    except TimeoutError:
        raise TimeoutError(f"waited {WAIT_SECONDS} s for {what}") from None


def _build(job: bytes) -> Any:
    distributed.secede()  # an actor starts as a task, which must not queue behind a long job
    function, arguments = pickle.loads(job)
    return function(*arguments)
