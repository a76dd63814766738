import datetime
import gzip
import io
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from nearword import limits
from nearword.errors import InputError
from nearword.text.sources import read_documents
from tests.text.sources.samples import parquet


def test_rows_are_records_with_json_fields(records):
    row = {"text": "café", "day": datetime.date(2024, 2, 1), "scores": [1.5, float("nan")]}
    content = parquet([{"id": number, **row} for number in range(2500)], row_group_size=1000)
    plain = {"title": "", "text": "café", "day": "2024-02-01", "scores": [1.5, None]}
    expected = [{"id": str(number), **plain} for number in range(2500)]
    assert records("a.parquet", content) == expected
    assert records("part-0.gz", gzip.compress(content)) == expected


def test_an_inflated_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="times its size"):
        read("a.parquet", parquet([{"text": "a" * 10**6}], compression="zstd"))


def written(columns, **options):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), content, compression="zstd", **options)
    return content.getvalue()


def repeated(value, count=1000):
    return pyarrow.array([value]).take(pyarrow.array([0] * count))


LONG = "word " * 2000
DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
MAP = pyarrow.map_(pyarrow.string(), pyarrow.string())
EXPANDING = {
    "dictionary": lambda: written({"text": repeated(LONG)}),
    "row groups": lambda: written({"text": repeated(LONG)}, row_group_size=400),
    "shared prefixes": lambda: written({"text": repeated(LONG)}, **DELTA),
    "categories": lambda: written({"text": repeated(LONG).dictionary_encode()}),
    "large strings": lambda: written({"text": repeated(LONG).cast(pyarrow.large_string())}),
    "string views": lambda: written({"text": repeated(LONG).cast(pyarrow.string_view())}),
    "JSON": lambda: written({"text": repeated(LONG).cast(pyarrow.json_())}),
    "fixed width": lambda: written({"a": repeated(LONG.encode()).cast(pyarrow.binary(10_000))}),
    "one list": lambda: written({"a": [[LONG] * 1000]}),
    "structs": lambda: written({"a": repeated({"n": 1, "b": [{"c": LONG}]})}),
    "maps": lambda: written({"a": pyarrow.array([[("k", LONG)]] * 1000, MAP)}),
    "run lengths": lambda: written({"a": [[0] * 300_000]}),
    "nulls": lambda: written({"a": pyarrow.nulls(300_000, pyarrow.int8())}),
    "a long name": lambda: written({LONG: repeated(1, 10_000)}, store_schema=False),
}


@pytest.mark.parametrize("case", EXPANDING)
def test_what_an_encoding_repeats_counts_toward_the_limit(tmp_path, monkeypatch, case):
    path = tmp_path / "a.parquet"
    path.write_bytes(EXPANDING[case]())
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**28)
    assert next(read_documents([path])).id == "a.parquet:1"
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="250 times its size"):
        next(read_documents([path]))


def test_the_limit_goes_by_the_size_of_the_compressed_file(read, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    content = parquet([{"text": "a" * 100_000}] * 100, compression="none")
    assert len(read("a.parquet", content)) == 100
    with pytest.raises(InputError, match="250 times its size"):
        read("a.parquet.gz", gzip.compress(content))


def test_no_damage_to_the_footer_ends_the_process(read):
    content, refused = parquet([{"text": "a", "n": [1.5]}], store_schema=False), 0
    for at in range(len(content)):
        try:
            read("a.parquet", content[:at] + bytes([content[at] ^ 16]) + content[at + 1 :])
        except InputError:
            refused += 1
    assert 0 < refused < len(content)


def test_decimals_are_exact(records):
    ids = ["7", "1" + "0" * 36 + "1", "1" + "0" * 36 + "2"]
    prices = ["9.99", "12345678901234567890.12", "12345678901234567891.00"]
    rows = [
        {"id": Decimal(id), "price": Decimal(price)} for id, price in zip(ids, prices, strict=True)
    ]
    found = [(each["id"], each["price"]) for each in records("a.parquet", parquet(rows))]
    assert found == list(zip(ids, [9.99, prices[1], 12345678901234567891], strict=True))
