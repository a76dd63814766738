import datetime
import gzip

import pytest

from nearword import limits
from nearword.errors import InputError
from tests.text.readers.samples import parquet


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
