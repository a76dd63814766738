"""A real scheduler and two worker processes, on loopback."""

import asyncio
import gc
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import distributed
import psutil
import pytest

from nearword import Index, InputError, NearwordError, cluster
from nearword.cluster import workers as scheduling
from tests.samples import topical, write_lines

RANKERS = ["tfidf", "bm25", "ql", "cosine", "softmax", "translation", "kl", "default",
           "0.2*ql + 0.3*kl + 0.5*raw(tfidf + cosine)", "feedback(default)"]  # fmt: skip


def start(workers, **options):
    """A cluster that is known by its address, as a user's own is."""
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        memory_limit=0,
        **options,
    )


@pytest.fixture(scope="module")
def client():
    with (
        start(2) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def path(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    source = write_lines(folder / "docs.jsonl", topical(200))
    with Index.build(
        source, folder / "index", cluster=client.scheduler.address, shards=3, dim=16
    ) as index:
        index.update(topical(7, seed=5), ["d50"])
    return folder / "index"


@pytest.fixture
def executor(client):
    client.wait_for_workers(2)
    with closing(cluster.Cluster(client.scheduler.address)) as executor:
        yield executor


def snapshot_of(path):
    return Index.open(path)._searcher().snapshot


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def mapped_segments(client, folder):
    """The names of the index's segments that each worker has open."""
    client.run(gc.collect)
    maps = (psutil.Process(pid).memory_maps() for pid in client.run(os.getpid).values())
    files = ({Path(each.path) for each in own} for own in maps)
    return [{file.name for file in own if file.match(f"{folder}/segment-*")} for own in files]


def assert_same(remote, local):
    assert remote.ids == local.ids
    assert remote.scores == pytest.approx(local.scores, abs=1e-5)


def kill_a_busy_worker(client):
    """Start a thread that kills the first worker that it sees at work."""
    client.wait_for_workers(2)
    pids, killed = client.run(os.getpid), []

    def watch():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            killed.extend(pids[worker] for worker, tasks in client.processing().items() if tasks)
        os.kill(killed[0], signal.SIGKILL)

    killer = threading.Thread(target=watch)
    killer.start()
    return killer, killed


@pytest.mark.parametrize("ranker", RANKERS)
def test_a_cluster_gives_the_local_hits(client, path, ranker):
    with Index.open(path, cluster=client.scheduler.address) as remote:
        for options in ({"query": "rocket fuel tax"}, {"like": "d3", "where": "year>2010"}):
            assert_same(
                *(
                    index.search(k=40, ranker=ranker, **options)
                    for index in (remote, Index.open(path))
                )
            )
        hit = remote.search("rocket fuel", 1, ranker)[0]
        assert sum(share.value for share in hit.explanation) == pytest.approx(hit.score, abs=1e-4)


@pytest.mark.parametrize("shared", [False, True])
def test_a_view_on_a_cluster_gives_the_local_hits(client, path, shared):
    with Index.open(path, cluster=client.scheduler.address) as remote:
        views = [index.view("year>2010", shared) for index in (remote, Index.open(path))]
        for ranker in ("default", "0.5*tfidf + 0.5*ql + pairs"):
            assert_same(*(view.search("rocket fuel tax", 40, ranker) for view in views))


def test_a_cluster_follows_the_commits_of_other_processes(client, path, tmp_path):
    copy = shutil.copytree(path, tmp_path / "index")
    with Index.open(copy, cluster=client.scheduler.address) as remote:
        Index.open(copy).rebuild(stem=False)  # which removes every file at once
        assert_same(remote.search("rocket fuel"), Index.open(copy).search("rocket fuel"))


def test_shards_share_the_documents(path):
    snapshot = snapshot_of(path)
    assert [60 < snapshot.only(shard).documents < 75 for shard in range(3)] == [True] * 3


def test_shards_train_the_model_that_one_machine_would(tmp_path):
    source = write_lines(tmp_path / "docs.jsonl", topical(50))
    one, three = (Index.build(source, shards=n, dim=16).word_vectors() for n in (1, 3))
    assert (one.vectors == three.vectors).all()


def test_an_id_in_two_shards_is_an_error(client, tmp_path):
    source = write_lines(tmp_path / "docs.jsonl", [*topical(3), topical(1)[0]])
    with pytest.raises(InputError, match="twice"):
        Index.build(source, tmp_path / "index", cluster=client.scheduler.address, shards=2)


def test_a_build_outlives_a_killed_worker(client, tmp_path):
    source = write_lines(tmp_path / "docs.jsonl", topical(3000))
    killer, killed = kill_a_busy_worker(client)
    Index.build(
        source, tmp_path / "index", cluster=client.scheduler.address, shards=4, dim=16
    ).close()
    killer.join()
    built, local = Index.open(tmp_path / "index"), Index.build(source, shards=4, dim=16)
    built.check()
    assert killed
    assert_same(built.search("rocket tax", 3000), local.search("rocket tax", 3000))


def test_searches_in_many_threads_outlive_a_killed_worker(client, path):
    queries = ["rocket tax", "fuel", "rocket fuel", "tax"] * 25
    client.wait_for_workers(2)
    victim = min(client.run(os.getpid).values())
    with (
        Index.open(path, cluster=client.scheduler.address) as remote,
        ThreadPoolExecutor(8) as pool,
    ):
        remote.search("rocket")
        found = pool.map(lambda query: remote.search(query, 200), queries)
        os.kill(victim, signal.SIGKILL)
        local = Index.open(path)
        for query, hits in zip(queries, found, strict=True):
            assert_same(hits, local.search(query, 200))


def test_a_shard_stays_on_its_worker_and_a_new_worker_takes_its_share(client, executor, path):
    def pids(*shards):
        return executor.search(lambda *_: os.getpid(), snapshot_of(path), shards)

    kept, lost = pids(0, 1)
    assert kept != lost
    assert pids(1) == [lost]
    os.kill(lost, signal.SIGKILL)
    until(lambda: len(set(pids(0, 1)) - {lost}) == 2)
    assert pids(0) == [kept]


def test_placement_is_even_and_moves_only_the_shards_that_it_must():
    chance, shards, before = random.Random(1), set(range(12)), {}
    for _ in range(200):
        workers = chance.sample("abcdefg", chance.randint(1, 7))
        after, share = scheduling.place(shards, workers, before), -(-12 // len(workers))
        assert after.keys() == shards and set(after.values()) <= set(workers)
        assert max(Counter(after.values()).values()) == share
        had = Counter(before.values())
        stayed = after.items() & before.items()
        assert len(stayed) == sum(min(had[worker], share) for worker in workers)
        before = after


def test_a_worker_opens_only_its_own_shards_and_lets_go_on_close(client, path, tmp_path):
    copy = shutil.copytree(path, tmp_path / "index")
    entries = snapshot_of(copy).manifest.segments
    expected = [{entry.part for entry in entries if entry.shard % 2 == odd} for odd in (0, 1)]
    client.wait_for_workers(2)
    with Index.open(copy, cluster=client.scheduler.address) as remote:
        assert remote.search("rocket")[0].explanation
        assert remote.view("year>2010").search("rocket")
        assert mapped_segments(client, copy) in (expected, expected[::-1])
    until(lambda: not any(mapped_segments(client, copy)))
    assert not any(client.run(lambda dask_worker: len(dask_worker.state.actors)).values())


def test_a_worker_keeps_what_it_worked_out_for_each_commit_in_use(executor, path, tmp_path):
    def worked_out(snapshot, shard):
        return snapshot.only(shard).memo.get("test", os.urandom, 8)

    changed = Index.open(shutil.copytree(path, tmp_path / "index"))
    snapshots = [snapshot_of(path), changed._searcher().snapshot]
    changed.delete(["d0", "d1", "d2"])
    snapshots.append(changed._searcher().snapshot)
    first, again = ([executor.search(worked_out, one, [0])[0] for one in snapshots] for _ in "12")
    assert first == again
    assert len(set(first)) == 3


def test_a_search_does_not_wait_for_a_build(client, executor, path, tmp_path):
    def job(number):
        (tmp_path / f"started-{number}").touch()
        until((tmp_path / "searched").exists)
        return number

    with ThreadPoolExecutor(1) as pool:
        built = pool.submit(executor.build, job, [(number,) for number in range(5)])
        until(lambda: len(list(tmp_path.iterdir())) >= 2)
        with Index.open(path, cluster=client.scheduler.address) as remote:
            assert_same(remote.search("rocket"), Index.open(path).search("rocket"))
        assert len(list(tmp_path.iterdir())) == 2  # a worker's one thread builds one at a time
        (tmp_path / "searched").touch()
        assert built.result() == list(range(5))


@pytest.mark.parametrize("kind", [InputError, KeyError])
def test_an_error_on_one_shard_reaches_the_caller_as_itself(executor, path, kind):
    def job(_, shard):
        if shard == 1:
            raise kind("of shard 1")

    with pytest.raises(kind, match="of shard 1"):
        executor.search(job, snapshot_of(path), [0, 1, 2])


def test_a_search_that_crashes_its_workers_is_an_error(executor, path, monkeypatch):
    monkeypatch.setattr(scheduling, "ATTEMPTS", 2)
    with pytest.raises(cluster.ClusterError, match="the worker at"):
        executor.search(lambda *_: os._exit(1), snapshot_of(path), [0])


def test_closing_ends_the_wait_of_other_threads(executor, path, tmp_path):
    def job(*_):
        (tmp_path / "started").touch()
        until((tmp_path / "ended").exists)

    with ThreadPoolExecutor(1) as pool:
        search = pool.submit(executor.search, job, snapshot_of(path), [0])
        until((tmp_path / "started").exists)
        executor.close()
        assert isinstance(search.exception(30), cluster.ClusterError)
    (tmp_path / "ended").touch()


def test_no_workers_is_an_error_not_a_wait(path, monkeypatch):
    monkeypatch.setattr(scheduling, "WAIT_SECONDS", 0.2)
    with (
        start(0) as idle,
        Index.open(path, cluster=idle.scheduler_address) as remote,
        pytest.raises(NearwordError, match="workers are up"),
    ):
        remote.search("rocket")


def test_a_search_outlives_the_only_worker(path):
    with (
        ThreadPoolExecutor(1) as pool,
        start(1) as local,
        Index.open(path, cluster=local.scheduler_address) as remote,
    ):
        (nanny,) = local.workers.values()
        os.kill(pid := nanny.pid, signal.SIGSTOP)  # so that it dies with the job in hand
        search = pool.submit(remote.search, "rocket")
        until(lambda: local.scheduler.tasks)
        os.kill(pid, signal.SIGKILL)
        assert_same(search.result(timeout=60), Index.open(path).search("rocket"))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_the_client_reconnects_to_a_scheduler_that_starts_again(path, monkeypatch, stop):
    monkeypatch.setattr(cluster.client, "RECONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"-m dask scheduler --host 127.0.0.1 --port {port} --dashboard-address 127.0.0.1:0"
    with subprocess.Popen([sys.executable, *command.split()]) as scheduler:
        try:
            executor = cluster.Cluster(f"tcp://127.0.0.1:{port}")
            with pytest.raises(cluster.ClusterError, match="no workers"):
                executor.check()
        finally:
            scheduler.send_signal(stop)
    for attempt in (executor.check, lambda: executor.build(pow, [(2, 3)])):
        with pytest.raises(cluster.ClusterError, match="scheduler"):
            attempt()
    with start(1, scheduler_port=port, processes=False, protocol="tcp://"):
        executor.check()
        assert executor.build(pow, [(2, 3), (3, 2)]) == [8, 9]
        assert executor.search(lambda _, shard: shard, snapshot_of(path), [0, 2]) == [0, 2]
        executor.close()


def test_a_local_cluster_needs_no_main_guard(path, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from nearword import Index\n"
        "print('once')\n"
        f"print(Index.open({str(path)!r}, cluster='local').search('rocket').ids)\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert run.stdout.splitlines() == ["once", str(Index.open(path).search("rocket").ids)]
    assert (run.returncode, run.stderr) == (0, "")


def test_a_local_cluster_serves_only_its_own_client_on_loopback(path):
    def family():
        return {psutil.Process(), *psutil.Process().children(recursive=True)}

    def listening():
        sockets = [each for process in family() for each in process.net_connections()]
        return {each.laddr for each in sockets if each.status == "LISTEN"}

    async def ask(address, security):
        options = {"connection_args": security.get_connection_args("client"), "timeout": 0.2}
        async with distributed.rpc(address, **options) as server:
            return await server.identity()

    others, processes = listening(), family()
    with Index.open(path, cluster="local") as index:
        assert_same(index.search("rocket"), Index.open(path).search("rocket"))
        own, stranger = index._commits.cluster._security, distributed.Security.temporary()
        stranger.tls_ca_file = own.tls_ca_file
        addresses = listening() - others
        assert {address.ip for address in addresses} == {"127.0.0.1"}
        for address in (f"tls://{ip}:{port}" for ip, port in addresses):
            assert asyncio.run(ask(address, own))["type"]  # so it is no HTTP port
            with pytest.raises(OSError):
                asyncio.run(ask(address, stranger))
    assert family() <= processes
