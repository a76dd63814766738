"""Filters on numbers that a float cannot hold, against Python's own integers and decimals."""

import operator
from decimal import Decimal

import pytest

from nearword import Index
from nearword.text.sources import to_document

SIGNS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "!=": operator.ne,
}  # fmt: skip
CENTRES = [0, 2**53, -(2**63), 1_700_000_000_000_000_000, 2**64, 10**38]
INTEGERS = [centre + step for centre in CENTRES for step in (-1, 0, 1, 2)]


def passing(index, where):
    return sorted(int(id) for id in index.search("word", k=99, where=where).ids)


def index_of(values):
    records = [{"text": "word", "n": value} for value in values]
    return Index.build(records, language="en", model="none")


@pytest.mark.parametrize("stored_as", [int, str, Decimal])
def test_integers_compare_exactly(stored_as):
    with index_of(map(stored_as, INTEGERS)) as index:
        for sign, holds in SIGNS.items():
            for bound in INTEGERS:
                expected = [at for at, value in enumerate(INTEGERS) if holds(value, bound)]
                assert passing(index, f"n{sign}{bound}") == expected
                assert passing(index, {"n": {sign: bound}}) == expected


def test_a_bound_is_exact_however_it_is_spelt():
    big = 1_700_000_000_000_000_000
    with index_of([big, big + 1, 1.7e18, 1, 0.1, 1e23]) as index:
        assert passing(index, "n=1.700000000000000001e18") == [1]
        assert passing(index, "n=1.7e18") == passing(index, {"n": 1.7e18}) == [0, 2]
        assert passing(index, f"n={big}.5..{big + 1}.0") == [1]
        assert passing(index, f"n={big}.5") == []
        assert passing(index, "n<1.00000000000000000001") == [3, 4]
        assert passing(index, "n=0.1..0.1") == passing(index, "n=0.10000000000000001") == [4]
        assert passing(index, "n=1e23") == passing(index, "n>=1e23") == [5]
        assert passing(index, "n<1e-99999999999999999999") == passing(index, "n=1e999999999") == []


def test_long_decimals_compare_exactly():
    values = [Decimal("0.1"), Decimal("0.1" + "0" * 30 + "1"), Decimal("0.1" + "0" * 30 + "2")]
    with index_of(values) as index:
        for sign, holds in SIGNS.items():
            for bound in values:
                expected = [at for at, value in enumerate(values) if holds(value, bound)]
                assert passing(index, {"n": {sign: bound}}) == expected


@pytest.mark.parametrize(
    ("written", "id", "value"),
    [
        ("7", "7", 7),
        ("1.10", "1.10", 1.1),
        ("1E+3", "1000", 1000),
        ("0.12345678901234567891", "0.12345678901234567891", "0.12345678901234567891"),
        ("1E+999999999", "1E+999999999", "1E+999999999"),
    ],
)
def test_a_programs_decimals_are_exact(written, id, value):
    document = to_document({"id": Decimal(written), "text": "", "n": Decimal(written)}, 0)
    assert (document.id, repr(document.fields["n"])) == (id, repr(value))
