"""Every request here goes straight to the app, in this process: no address is dialled."""

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from nearword import UsageError
from nearword.apps.access import Access
from nearword.apps.http import create_app

TOKEN = "sixteen-letters-or-more"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
OUTSIDE = "http://192.0.2.1"  # reserved for documentation


@pytest.fixture
def client(copy):
    return lambda access=None, url="http://localhost": TestClient(create_app(copy, access), url)


def test_only_the_servers_own_names_are_answered(client):
    served = client(Access(hosts=["Search.example.org:443"]))

    def status(host):
        return served.get("/info", headers={"Host": host}).status_code

    for host in ("localhost:8000", "127.0.0.1", "[::1]:80", "search.example.org"):
        assert status(host) == 200
    for host in ("other.example", "localhost.other.example", "other.example@localhost", ""):
        assert status(host) == 400


def test_no_other_origin_is_answered(client):
    served = client()
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        for method in ("GET", "OPTIONS"):
            response = served.request(method, "/search?q=rose", headers=headers)
            assert response.status_code == 403
            assert "access-control-allow-origin" not in response.headers
    assert served.get("/search?q=rose", headers={"Origin": "http://localhost"}).is_success
    assert served.get("/", headers={"Sec-Fetch-Site": "cross-site"}).is_success  # a link to it


@pytest.mark.parametrize("access", [Access(), Access(TOKEN)])
def test_it_is_read_only_unless_told(client, access):
    served = client(access)
    assert served.post("/documents", json={"delete": ["emoji"]}, headers=BEARER).status_code == 403
    assert served.delete("/document?id=emoji", headers=BEARER).status_code == 403
    assert served.get("/document?id=emoji", headers=BEARER).is_success


@pytest.mark.parametrize("public", [False, True])
def test_the_token_guards_every_operation(client, public):
    served = client(Access(TOKEN, public=public, writable=True))
    paths = served.get("/openapi.json").json()["paths"]
    for method, path in [(method, name) for name in paths for method in paths[name]]:
        guarded = path != "/health" and not (public and method == "get")
        assert ("security" in paths[path][method]) == guarded
        for given in (b"", b"Bearer", b"Bearer \xe9", f"Bearer {TOKEN}x", f"Basic {TOKEN}"):
            response = served.request(method, path, headers={"Authorization": given})
            assert (response.status_code == 401) == guarded
        assert served.request(method, path, headers=BEARER).status_code in (200, 422)


def test_an_app_that_is_reached_from_outside_needs_a_token(client):
    assert client(url=OUTSIDE).get("/info").status_code == 403
    assert client(url=OUTSIDE).get("/info", headers={"Host": "localhost"}).status_code == 403
    assert client(Access(TOKEN), OUTSIDE).get("/info", headers=BEARER).is_success


def test_it_can_be_mounted_in_another_app(index):
    outer = FastAPI()
    outer.mount("/find", create_app(index, Access(TOKEN)))
    served = TestClient(outer, "http://localhost")
    assert served.get("/find/").is_success and served.get("/find/page.js").is_success
    assert served.get("/find/info").status_code == 401
    assert served.get("/find/info", headers=BEARER).is_success


def test_the_factory_reads_the_environment(copy, monkeypatch):
    variables = {
        "INDEX": copy,
        "TOKEN": TOKEN,
        "WRITABLE": 1,
        "PUBLIC": "false",
        "ALLOW_HOST": "a b",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"NEARWORD_{name}", str(value))
    served = TestClient(create_app(), "http://b")
    assert served.get("/info").status_code == 401
    assert served.delete("/document?id=emoji", headers=BEARER).json()["removed"] == 1
    monkeypatch.setenv("NEARWORD_PUBLIC", "perhaps")
    with pytest.raises(UsageError, match="NEARWORD_PUBLIC"):
        create_app()


@pytest.mark.parametrize(
    "settings", [{"writable": True}, {"token": ""}, {"token": "short"}, {"hosts": ["http://a"]}]
)
def test_unsafe_or_senseless_settings_are_refused(settings):
    with pytest.raises(UsageError):
        Access(**settings)
