"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import threading
import time

import distributed
import pytest

from nearword import Index, InputError, NearwordError, cluster
from tests.samples import topical, write_lines

RANKERS = ["tfidf", "bm25", "ql", "cosine", "softmax", "translation", "kl", "default",
           "0.2*ql + 0.3*kl + 0.5*raw(tfidf + cosine)", "feedback(default)"]  # fmt: skip


@pytest.fixture(scope="module")
def client():
    with (
        cluster.local_cluster(2) as local,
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


def test_shards_share_the_documents(path):
    snapshot = Index.open(path)._setting().snapshot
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


def test_a_search_outlives_a_killed_worker(client, path):
    expected = Index.open(path).search("rocket tax", 200)
    with Index.open(path, cluster=client.scheduler.address) as remote:
        killer, killed = kill_a_busy_worker(client)
        while killer.is_alive():
            assert_same(remote.search("rocket tax", 200), expected)
        assert_same(remote.search("rocket tax", 200), expected)
    assert killed


def test_no_workers_is_an_error_not_a_wait(path, monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 0.2)
    with (
        cluster.local_cluster(0) as idle,
        Index.open(path, cluster=idle.scheduler_address) as remote,
        pytest.raises(NearwordError, match="workers are up"),
    ):
        remote.search("rocket")


def test_a_local_cluster_listens_on_loopback_alone(path):
    import psutil

    with Index.open(path, cluster="local") as index:
        assert_same(index.search("rocket"), Index.open(path).search("rocket"))
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in family for socket in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
