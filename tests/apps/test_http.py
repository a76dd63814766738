import asyncio
import json
import shutil
import threading

import httpx
import pytest
from fastapi.testclient import TestClient

from nearword import Index
from nearword.apps import http
from nearword.apps.access import Access
from nearword.apps.service import Service

TOKEN = "sixteen-letters-or-more"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
URL = "http://localhost"


@pytest.fixture(scope="module")
def client(index):
    return TestClient(http.create_app(index), URL)


@pytest.fixture
def writer(copy):
    with TestClient(http.create_app(copy, Access(TOKEN, writable=True)), URL, headers=BEARER) as c:
        yield c


def ids(response):
    assert response.status_code == 200, response.text
    return [hit["id"] for hit in response.json()["hits"]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 3, "ranker": "0.6*bm25(k1=0.9) + 0.4*cosine"},
        {"where": ["topic=sailing,baking", "year>=2023"]},
        {"syntax": True},
    ],
)
def test_search_gives_the_hits_of_the_index(client, index, options):
    query = "anchor -rudder"
    found = client.get("/search", params={"q": query, "explain": True, **options}).json()
    expected = [hit.record(explain=True) for hit in index.search(query, **options)]
    assert found["hits"] == expected != []


def test_every_ranker_that_info_offers_can_be_chosen(client, index):
    info = client.get("/info").json()
    assert info["documents"] == len(index) and {"topic", "year"} <= set(info["fields"])
    for ranker in info["rankers"]:
        found = client.get("/search", params={"q": "oven", "ranker": ranker})
        assert ids(found) == index.search("oven", ranker=ranker).ids


def test_meaning_runs_from_bm25_through_the_default_to_cosine(client, index):
    usual = client.get("/info").json()["meaning"]
    for meaning, ranker in [(0, "bm25"), (usual, "default"), (1, "cosine")]:
        found = client.get("/search", params={"q": "oven crust", "meaning": meaning})
        assert ids(found) == index.search("oven crust", ranker=ranker).ids
        assert found.json()["ranker"].removeprefix("1*") == str(index.ranker(ranker))


def test_similar_is_like(client, index, markup):
    for id in ("baking/2", markup):
        found = client.get("/similar", params={"id": id, "where": "year!=2021"})
        assert ids(found) == index.search(like=id, where="year!=2021").ids


def test_document_related_and_suggest(client, index):
    assert client.get("/document?id=garden/0").json() == {
        "id": "garden/0",
        "title": "",
        "text": index.get("garden/0").text,
        "fields": {"topic": "garden", "year": 2020},
    }
    related = client.get("/related?q=rose&k=3").json()
    assert related == [found._asdict() for found in index.related("rose", 3)] != []
    assert client.get("/search?q=harbuor").json()["unknown_words"] == ["harbuor"]
    assert client.get("/suggest?q=harbuor").json() == {"suggestion": "harbour"}


@pytest.mark.parametrize(
    ("parameters", "status", "says"),
    [
        ({"k": 101}, 422, "100"),
        ({"q": "x" * 1001}, 422, "1000"),
        ({"filter": "topic=garden"}, 422, "filter"),
        ({"where": ["year=1"] * 17}, 422, "16"),
        ({"where": "colour=red"}, 400, "colour"),
        ({"meaning": "nan"}, 422, "meaning"),
        ({"meaning": 0.5, "ranker": "bm25"}, 400, "not both"),
        ({"ranker": "bm52"}, 400, "bm25"),
        ({"ranker": "+".join(["default"] * 5)}, 400, "8 parts"),
        ({"ranker": "feedback(" * 9 + "bm25" + ")" * 9}, 400, "8 parts"),
        ({"ranker": "translation + translation(mu=9)"}, 400, "8 parts"),
        ({"ranker": "bm25 + feedback(kl(temperature=0.123))"}, 400, "every document"),
        ({"ranker": "cosine(average=mean)"}, 400, "every document"),
        ({"q": "rose " * 33, "explain": True}, 400, "32 words"),
        ({"q": "rose " * 33, "syntax": True}, 400, "32 words"),
    ],
)
def test_a_bad_or_costly_search_is_refused(client, parameters, status, says):
    response = client.get("/search", params={"q": "rose"} | parameters)
    assert response.status_code == status and says in response.json()["detail"]


@pytest.mark.parametrize(
    ("method", "url", "body"),
    [
        ("GET", "/search?q=rose", None),
        ("GET", "/similar?id=emoji", None),
        ("GET", "/document?id=emoji", None),
        ("GET", "/related?q=rose", None),
        ("GET", "/suggest?q=rose", None),
        ("GET", "/info?", None),
        ("DELETE", "/document?id=emoji", None),
        ("POST", "/documents?", {"delete": ["emoji"]}),
    ],
)
def test_no_part_of_a_request_is_ignored(writer, method, url, body):
    mistakes = [(f"{url}&filter=year=1", body, "filter")]
    mistakes.append((url, {"where": ["year=1"]}, "where" if body else "no body"))
    if parameter := url.partition("?")[2]:
        mistakes.append((f"{url}&{parameter}", body, "only once"))
    for wrong_url, wrong_body, says in mistakes:
        response = writer.request(method, wrong_url, json=wrong_body)
        assert response.status_code == 422 and says in response.json()["detail"]
    assert writer.get("/document?id=emoji").is_success
    assert writer.request(method, url, json=body).is_success


def test_an_empty_filter_is_not_no_filter(client):
    assert client.get("/search?q=rose&where=").status_code == 400


def test_the_owners_default_ranker_may_cost_what_it_likes(copy):
    with Index.open(copy) as index:
        index.set_default_ranker("softmax(temperature=0.123) + translation + translation(mu=9)")
        client = TestClient(http.create_app(index), URL)
        assert ids(client.get("/search?q=rose")) == index.search("rose").ids
        assert ids(client.get("/search?q=rose&meaning=1")) == index.search("rose", 10, "cosine").ids


@pytest.mark.parametrize("records", [[], ["one text"]])
def test_an_index_with_no_vectors(records):
    client = TestClient(http.create_app(Index.build(records, model="none")), URL)
    assert client.get("/info").json()["meaning"] is None
    assert len(ids(client.get("/search?q=text"))) == len(records)
    assert "word vectors" in client.get("/related?q=text").json()["detail"]


def test_no_request_names_a_file(client, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("swordfish")
    for name in (str(secret), "../" * 12 + str(secret), "..%2fhttp.py", "nearword.json"):
        for url in (f"{URL}/{name}", f"{URL}/page.js/{name}", f"/document?id={name}"):
            assert client.get(url).status_code == 404


def test_no_answer_has_a_path_of_the_server(client, tmp_path_factory):
    for url in ("/info", "/search?q=albatross", "/document?id=log.txt", "/openapi.json"):
        response = client.get(url)
        assert response.is_success and tmp_path_factory.getbasetemp().name not in response.text


def test_changes_are_durable_and_seen_at_once(writer, copy, index):
    change = {"add": [{"id": 7, "text": "quokka", "kind": "x"}], "delete": ["emoji", "absent"]}
    assert writer.get("/info").json()["documents"] == len(index)
    changed = writer.post("/documents", json=change).json()
    assert changed == {"added": 1, "replaced": 0, "removed": 1}
    assert ids(writer.get("/search?q=quokka")) == ["7"] and "7" in Index.open(copy)
    assert "kind" in writer.get("/info").json()["fields"]
    assert writer.delete("/document?id=7").json()["removed"] == 1
    assert writer.get("/document?id=7").status_code == 404


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"add": [{"id": "a"}, {"id": "a"}], "delete": ["emoji"]}', 400),
        ('{"add": [{"id": ""}]}', 400),
        ('{"add": [{"x": ' + "[" * 99 + "]" * 99 + "}]}", 400),
        ("[" * 100_000, 400),
        ('{"documents": [{"text": "x"}]}', 422),
        ('{"add": [{"text": "x"}], "add": [{"text": "y"}]}', 422),
        ('{"\\ud800": 1}', 422),
        ('{"add": [', 422),
        (" " * (http.MOST_BODY_BYTES + 1), 413),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_change_changes_nothing(writer, copy, body, status):
    before = (copy / "nearword.json").read_bytes()
    for content in (body, iter([body.encode()])):  # with its length, and in chunks without
        headers = {"Content-Type": "application/json"}
        assert writer.post("/documents", content=content, headers=headers).status_code == status
    assert (copy / "nearword.json").read_bytes() == before


def test_broken_json_is_placed(writer):
    headers = {"Content-Type": "application/json"}
    response = writer.post("/documents", content='{"add": ?}', headers=headers)
    assert "not JSON at character 8" in response.json()["detail"]


def test_odd_values_come_back_as_json(writer):
    body = '{"add": [{"id": "a", "text": "quokka \\ud800", "n": NaN, "big": 1' + "0" * 30 + "}]}"
    writer.post("/documents", content=body, headers={"Content-Type": "application/json"})
    (hit,) = json.loads(writer.get("/search?q=quokka").text)["hits"]
    assert hit["fields"] == {"n": None, "big": 10**30}


def test_another_writers_commits_are_picked_up(writer, copy, index):
    assert writer.get("/info").json()["documents"] == len(index)
    Index.open(copy).add([{"id": "new", "text": "quokka"}])
    assert ids(writer.get("/search?q=quokka")) == ["new"]
    assert writer.get("/info").json()["documents"] == len(index) + 1


def test_suggestions_follow_each_commit(writer):
    def suggestion():
        return writer.get("/suggest?q=quokak").json()["suggestion"]

    assert suggestion() is None
    writer.post("/documents", json={"add": [{"id": "new", "text": "quokka"}]})
    assert suggestion() == "quokka"
    writer.delete("/document?id=new")
    assert suggestion() is None


def test_a_damaged_commit_leaves_the_last_one_answering(writer, copy, folder, caplog):
    (copy / "nearword.json").write_text("{")
    assert ids(writer.get("/search?q=confetti"))[0] == "emoji"
    assert writer.get("/health").json() == {"status": "stale"}
    failed = writer.delete("/document?id=emoji")
    assert failed.status_code == 503 and str(copy) not in failed.text and str(copy) in caplog.text
    shutil.copy(folder / "nearword.json", copy)
    assert writer.get("/health").json() == {"status": "ok"}


def test_costly_requests_queue_apart_and_the_queue_has_an_end(index, monkeypatch):
    app, release, similar = http.create_app(index), threading.Event(), Service.similar

    def held_up(self, request):
        release.wait(60)
        return similar(self, request)

    async def flood():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=URL) as client:
            asks = [client.get("/similar?id=emoji&k=1") for _ in range(http.MOST_WAITING + 2)]
            done, waiting = await asyncio.wait(
                map(asyncio.create_task, asks), return_when="FIRST_COMPLETED"
            )
            assert [task.result().status_code for task in done] == [503]
            assert ids(await client.get("/search?q=rose")) and not any(t.done() for t in waiting)
            release.set()
            assert {each.status_code for each in await asyncio.gather(*waiting)} == {200}

    monkeypatch.setattr(Service, "similar", held_up)
    try:
        asyncio.run(flood())
    finally:
        release.set()
