"""Idle and slow clients of a real `nearword serve`, which may open 256 files."""

import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from nearword import Index
from nearword.apps.connections import LEAST_BYTES, WAIT_SECONDS

TOKEN = "sixteen-letters-or-more"
FEW_FILES = ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh"]
HEADERS = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
LONG = f"GET /document?id=long {HEADERS}\r\n"
POST = f"POST /documents {HEADERS}Content-Type: application/json\r\nContent-Length: 99999\r\n\r\n"
UNFINISHED = ["", f"GET /info {HEADERS}X-Slow: ", POST, f"GET /info {HEADERS}\r\nGET /"]


@pytest.fixture(scope="module")
def servers(serving, tmp_path_factory):
    """With one worker, and with two."""
    path = tmp_path_factory.mktemp("connections") / "index"
    Index.build(["rose", {"id": "long", "text": "tulip " * 2**21}], path, model="none").close()
    with ExitStack() as stack:
        options = {"wrapper": FEW_FILES, "NEARWORD_TOKEN": TOKEN}
        arguments = "-i", path, "--writable", "--public", "--workers"
        servers = [stack.enter_context(serving(*arguments, n, **options)) for n in (1, 2)]
        for server in servers:
            httpx.get(f"{server.url}/health", timeout=120).raise_for_status()
        yield servers
    assert [server.log.partition("(Ctrl-C stops)\n")[2] for server in servers] == ["", ""]


def connect(server, text):
    client = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=30)
    client.sendall(text.encode())
    return client


def clients_of(server):
    """The ports of the clients whose connections it holds."""
    family = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
    return {each.raddr.port for one in family for each in one.net_connections() if each.raddr}


def test_a_client_is_answered_while_more_pile_up_than_the_server_has_files(servers):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 1024:
        pytest.skip("needs to open 600 sockets")
    for server in servers:
        with ExitStack() as stack:
            connect(server, "not HTTP\r\n\r\n").close()
            for number in range(600):
                stack.enter_context(connect(server, UNFINISHED[number % len(UNFINISHED)]))
            found = httpx.get(f"{server.url}/search?q=rose", timeout=WAIT_SECONDS / 2)
            assert [hit["id"] for hit in found.json()["hits"]] == ["0"]


def test_slow_clients_are_dropped_and_a_steady_one_is_not(servers):
    def check(server):
        with ExitStack() as stack:
            slow = [stack.enter_context(connect(server, t)) for t in (*UNFINISHED, LONG, LONG * 2)]
            ports = {client.getsockname()[1] for client in slow}
            pieces = 2 * WAIT_SECONDS + 2
            length = str(pieces * LEAST_BYTES + 2)
            steady = stack.enter_context(connect(server, POST.replace("99999", length)))
            httpx.get(f"{server.url}/health").raise_for_status()
            for turn in range(8 * WAIT_SECONDS):
                time.sleep(0.5)
                if turn == 2:
                    assert ports <= clients_of(server)
                for client in slow[1 : len(UNFINISHED)]:
                    with suppress(ConnectionError):
                        client.sendall(b"x")
                if turn < pieces:
                    steady.sendall(b" " * LEAST_BYTES)
                elif turn == pieces:
                    steady.sendall(b"{}")
                    assert steady.recv(12) == b"HTTP/1.1 200"
                elif ports.isdisjoint(clients_of(server)):
                    break
            assert ports.isdisjoint(clients_of(server))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, servers))
