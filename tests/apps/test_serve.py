"""`nearword serve`, as a process."""

import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from nearword import Index

TOKEN = "sixteen-letters-or-more"
# In a mount namespace of its own, so that only the command sees its files read-only.
READ_ONLY = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
FREEZE = 'for f in "$1" "$2"; do mount -o bind,ro "$f" "$f"; done; shift 2; exec "$@"'


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["--host", "192.0.2.1"], 2, "needs a token"),  # reserved, so no machine can bind it
        (["--writable"], 2, "needs a token"),
        (["--workers", 2, "--cluster", "local"], 2, "scheduler"),
        (["--port", 0], 1, "there is no index"),
        (["--port", 0, "--workers", 2], 1, "there is no index"),
    ],
)
def test_mistakes_are_named(cli, arguments, status, says):
    outcome = cli("serve", *arguments)
    assert outcome.status == status and says in outcome.err


def test_a_port_in_use_is_named(cli, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "-i", folder, "--port", taken.getsockname()[1])
    assert outcome.status == 1 and "another --port" in outcome.err


def test_no_search_fails_while_another_process_writes(serving, copy):
    with serving("-i", copy) as server, httpx.Client(base_url=server.url) as client:
        listening = psutil.Process(server.pid).net_connections()
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}

        def write():
            with Index.open(copy) as index:
                for number in range(25):
                    index.update([{"id": number, "text": "quokka rose"}], [str(number - 1)])

        def read():
            counts = set()
            while not writing.done():
                hits = client.get("/search?q=quokka&ranker=bm25").raise_for_status().json()["hits"]
                client.get("/search?q=rose&explain=true").raise_for_status()
                counts.add(len(hits))
            return counts

        with ThreadPoolExecutor(5) as pool:
            writing = pool.submit(write)
            readers = [pool.submit(read) for _ in range(4)]
        writing.result()
        assert set().union(*(reader.result() for reader in readers)) - {0} == {1}
        assert client.get("/document?id=24").is_success
    assert server.status == 0 and "Traceback" not in server.log


def test_requests_made_from_the_description_cause_no_server_error(serving, copy, tmp_path):
    with serving("-i", copy, "--writable", NEARWORD_TOKEN=TOKEN) as server:
        checks = "not_a_server_error,response_schema_conformance,ignored_auth"
        options = f"--checks {checks} --phases coverage,fuzzing --max-examples 15 --seed 1".split()
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        run = subprocess.run(
            [*command, *options, "--header", f"Authorization: Bearer {TOKEN}"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0 and "Tested: 9" in run.stdout, run.stdout + run.stderr
    assert "Traceback" not in server.log


def test_it_can_search_on_a_cluster(serving, folder, index):
    with serving("-i", folder, "--cluster", "local") as server:
        hits = httpx.get(f"{server.url}/search?q=rose", timeout=60).json()["hits"]
        assert psutil.Process(server.pid).children()
    assert [hit["id"] for hit in hits] == index.search("rose").ids


def test_workers_compile_nothing_on_a_read_only_file_system(serving, copy, index, tmp_path):
    cache = tmp_path / "cache"
    environment = {"NEARWORD_CACHE": str(cache), "HOME": str(tmp_path / "no-home")}
    command = [sys.executable, "-m", "nearword", "serve", "-i", copy, "--compile-only"]
    built = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert built.returncode == 0 and "Compiling" in built.stderr
    wrapper = [*READ_ONLY, FREEZE, "sh", copy, cache]
    if not shutil.which("unshare") or subprocess.run([*wrapper, "true"]).returncode:
        wrapper = []  # the nearest thing where there are no namespaces
        for folder in (copy, cache / "kernels"):
            folder.chmod(0o555)
    else:
        assert subprocess.run([*wrapper, "touch", cache / "x"], capture_output=True).returncode
    reads = [f"/search?q=rose+tulip&explain=true&ranker={name}" for name in index.rankers]
    reads += ['/search?q="the+rose"+tul*+-keel&syntax=true', "/search?q=1&where=year>2021"]
    reads += ["/similar?id=log.txt", "/related?q=rose", "/suggest?q=tulpi", "/document?id=emoji"]
    with serving("-i", copy, "--workers", 2, wrapper=wrapper, **environment) as server:
        for read in reads:
            httpx.get(server.url + read, timeout=60).raise_for_status()
        children = psutil.Process(server.pid).children()
        assert sum("--multiprocessing-fork" in child.cmdline() for child in children) == 2
    assert server.log.splitlines() == [f"Serving at {server.url} (Ctrl-C stops)"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_writable_server_starts_with_no_index(serving, tmp_path, workers):
    path, fresh = tmp_path / "new", {"Authorization": f"Bearer {TOKEN}", "Connection": "close"}
    with (
        serving("-i", path, "--writable", "--workers", workers, NEARWORD_TOKEN=TOKEN) as server,
        httpx.Client(base_url=server.url, headers=fresh, timeout=120) as client,
    ):
        assert client.get("/").is_success and client.get("/info").json()["documents"] == 0
        for options in ("", "&syntax=true", "&explain=true", "&ranker=bm25", "&meaning=0.5"):
            assert client.get(f"/search?q=rose{options}").json()["hits"] == []
        assert client.get("/suggest?q=rose").json() == {"suggestion": None}
        assert client.get("/document?id=a").status_code == 404
        assert client.get("/similar?id=a").status_code == 404
        assert client.get("/related?q=rose").json() == []
        assert client.get("/health").json() == {"status": "ok"}
        assert client.delete("/document?id=a").json()["removed"] == 0
        client.post("/documents", json={"add": [{"id": "a", "text": "rose"}]}).raise_for_status()
        for _ in range(4 * workers):
            assert [hit["id"] for hit in client.get("/search?q=rose").json()["hits"]] == ["a"]
            assert client.get("/health").json() == {"status": "ok"}
    assert "a" in Index.open(path) and "Traceback" not in server.log
