import csv
from pathlib import Path

import numpy as np
import pytest

from nearword import Index
from nearword.embeddings.vectors import WordVectors


@pytest.fixture
def mapped(cli):
    def run(*arguments):
        outcome = cli("map", *arguments, "-o", "map.csv")
        assert outcome.status == 0, outcome.err
        with Path("map.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return run


def assert_groups_lie_apart(rows):
    points = np.array([[row["x"], row["y"]] for row in rows], float)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    same = np.array([[a["group"] == b["group"] for a in rows] for b in rows])
    assert distances[same].mean() < distances[~same].mean() / 2


def test_words(mapped):
    words = ["the", "of", "and", "7", "cat", "dog", "fox", "red", "blue", "green"]
    vectors = np.eye(3)[[0] * 4 + [1] * 3 + [2] * 3] + 0.1 * np.random.default_rng(0).random(
        (10, 3)
    )
    WordVectors(words, vectors).save("v.vec")
    assert [row["label"] for row in mapped("words", "--vectors", "v.vec", "-k", 4)] == words[4:8]
    rows = mapped("words", "Cat", "red", "--vectors", "v.vec", "-k", 2, "--method", "pca")
    assert {row["label"] for row in rows if row["group"] == "Cat"} == {"cat", "dog", "fox"}
    assert_groups_lie_apart(rows)
    assert len(mapped("words", "cat", "red", "--vectors", "v.vec", "-k", 0)) == 2


def test_documents(cli, mapped):
    random = np.random.default_rng(0)
    topics = {"air": ["wing", "lift", "drag", "jet"], "sea": ["hull", "sail", "keel", "tide"]}
    records = [
        {"id": f"{kind}{n}", "text": " ".join(random.choice(words, 6)), "kind": kind}
        for kind, words in topics.items()
        for n in range(15)
    ]
    Index.build([*records, {"id": "empty", "text": ""}], ".nearword", model="lsa").close()
    rows = mapped("documents", "--colour-by", "kind")
    assert [(row["id"], row["label"], row["group"]) for row in rows] == [
        tuple(record.values()) for record in records
    ]
    assert_groups_lie_apart(rows)
    assert len(mapped("documents", "--limit", 7)) == 7
    refused = cli("map", "documents", "--colour-by", "knid", "-o", "map.csv")
    assert (refused.status, "fields are: kind" in refused.err) == (2, True)


def test_vectors(mapped):
    lines = [f"p{n},{n % 2 * 50 + n},{n % 3},{'ab'[n % 2]}" for n in range(12)]
    Path("t.csv").write_text("\n".join(["name,u,v,kind", *lines]))
    assert_groups_lie_apart(mapped("vectors", "t.csv", "--colour-by", "kind"))


def test_graph(mapped):
    cliques = [f"{side}{a} {side}{b}" for side in "xy" for a in range(6) for b in range(a)]
    Path("edges").write_text("\n".join([*cliques, "x0 y0"]))
    Path("sides").write_text("\n".join(f"{side}{n},{side}" for side in "xy" for n in range(6)))
    assert_groups_lie_apart(mapped("graph", "edges", "--groups", "sides", "-o", "map.svg"))
    assert ">x5<" in Path("map.svg").read_text()


def test_ratings(cli, mapped):
    lines = [f"u{user},i{item},{1 + 4 * ((user + item) % 2)}" for user, item in np.ndindex(30, 8)]
    Path("r.csv").write_text("\n".join(lines))
    Path("kinds").write_text("\n".join(f"i{item} {item % 2}" for item in range(8)))
    assert_groups_lie_apart(mapped("ratings", "r.csv", "--groups", "kinds"))
    assert "held-out" in cli("map", "ratings", "r.csv", "-o", "map.html").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "map.jpg"], "must end in one of"),
        (["-o", "t.csv"], "would be lost"),
        (["-o", "map.csv", "--method", "pca", "--perplexity", 5], "tsne only"),
        (["-o", "map.csv", "--colour-by", "z"], "no column 'z': x, y"),
    ],
)
def test_bad_usage_writes_nothing(cli, arguments, message):
    Path("t.csv").write_text("x,y\n1,2\n3,4\n")
    outcome = cli("map", "vectors", "t.csv", *arguments)
    assert (outcome.status, message in outcome.err) == (2, True)
    assert [path.read_text() for path in Path().iterdir()] == ["x,y\n1,2\n3,4\n"]
