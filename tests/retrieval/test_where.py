import enum
from datetime import date

import numpy as np
import pytest

from nearword import Index, UsageError

RECORDS = [
    {
        "id": "a",
        "n": 7,
        "day": "2024-05-31T23:00:00",
        "tags": ["x", "y"],
        "ok": True,
        "by": {"name": "Ada"},
    },
    {"id": "b", "n": "007", "day": "2024-06-01", "tags": ["y"], "ok": 1, "by": {"name": "Li, W"}},
    {"id": "c", "n": "7", "day": "2023-01-15", "tags": [], "ok": False},
    {"id": "d", "n": 12.5, "day": None, "big": 2**53 + 1},
]


@pytest.fixture(scope="module")
def index():
    return Index.build([record | {"text": "word"} for record in RECORDS], model="none")


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"n": 7}, "ac"),
        ("n=7", "ac"),
        ({"n": "007"}, "b"),
        ("n=12.50", "d"),
        ({"big": 2**53}, ""),
        ({"ok": True}, "a"),
        ("ok=false", "c"),
        ({"tags": "x"}, "a"),
        ({"tags": ["x", "y"]}, "ab"),
        ({"tags": []}, ""),
        ({"tags": "x,y"}, ""),
        ("id=a,d", "ad"),
        (["id=a", "id=d", "n>10"], "d"),
        ("tags!=x", "bcd"),
        ("by.name=Li, W", "b"),
        ({"n": {">": 7, "<=": 13}}, "d"),
        ("n=1..7", "abc"),
        ("day<=2024-05-31", "ac"),
        ("day>2024-05", "b"),
        ("day=2024..", "ab"),
        ({"day": {">=": date(2024, 6, 1)}}, "b"),
    ],
)
def test_filters(index, where, ids):
    assert sorted(index.search("word", where=where).ids) == list(ids)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"colour": "red"}, "no document has the field 'colour'"),
        ({"n": None}, "no value"),
        ({"n": [1, None]}, "no value"),
        ({"n": {}}, "no value"),
        ({"n": {">": None}}, "no value"),
        ("n=null", "no value"),
        ("n=", "cannot read"),
        ("", "cannot read"),
        ("n>big", "neither a number nor a date"),
        ("tags>3", "no value of 'tags' compares"),
        ({"n": {"~": 1}}, "cannot compare"),
    ],
)
def test_a_doubtful_filter_is_an_error(index, where, message):
    with pytest.raises(UsageError, match=message):
        index.search("word", where=where)


class Tier(enum.Enum):
    GOLD = "gold"


@pytest.mark.parametrize("value", [Tier.GOLD, np.datetime64("2024-05-31T12", "ns"), b"raw"])
def test_a_value_finds_the_document_that_was_given_it(value):
    index = Index.build([{"text": "heat", "tag": value}, {"text": "heat"}], model="none")
    assert index.search("heat", where={"tag": value}).ids == ["0"]
    assert index.search("heat", where={"tag": {value: 1}.keys()}).ids == ["0"]
