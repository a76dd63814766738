import gzip
import sys
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword.errors import InputError
from tests.text.sources import samples

RECORD = b'{"id": 1.10, "title": "caf\xc3\xa9", "text": "a \\ud83d\\ude00", "n": [1, {"b": null}]}'
SAMPLES = {
    "a.jsonl": RECORD + b"\n" + RECORD,
    "a.json": b"[" + RECORD + b",\n" + RECORD + b"]",
    "object.json": b'{"data": [' + RECORD + b'], "b": 1}',
    "a.jsonl.gz": gzip.compress(RECORD, mtime=0),
    "a.csv": b'Title\nid,text,\n1,"a, ""b""\nc",\n2,d,e\n',
    "a.tsv": b'1\t"a\n2\tb"\n',
    "a.md": "---\ntitle: é\n---\n```\n# a\n```\n# b\n".encode("utf-16"),
    "a.html": b"<title>a</title><svg><title>b</title></svg><table><td>&#xD800;<p>c</table>",
    "a.trec": b"<DOC>\n<DOCNO>1</DOCNO><HL>a &#xD800;</HL>b</DOC>\n",
    "a.all": b".I 1\n.T\na\n.W\nb\n.I 2\n",
    "a.pdf": samples.pdf(["a", "b"], title="c"),
    "a.docx": samples.word(["a"]),
    "a.parquet": samples.parquet([{"id": 1, "text": "a", "n": [1.5]}]),
}
insertions = st.binary(max_size=3) | st.text('"\\{}[],;\t\r\n<>/.\0 1', max_size=3).map(str.encode)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), insertions), max_size=4)


@pytest.mark.parametrize("name", SAMPLES)
@given(edits)
def test_a_damaged_file_gives_storable_documents_or_our_error(read, name, edits):
    content = bytearray(SAMPLES[name])
    for where, removed, inserted in edits:
        start = int(where * len(content))
        content[start : start + removed] = inserted
    with suppress(*[InputError] if edits else []):
        for document in read(name, content):
            stored = msgspec.json.encode(document)
            assert msgspec.json.decode(stored, type=type(document)) == document


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("a.pdf", "pypdfium2"),
        ("a.docx", "docx"),
        ("a.parquet", "pyarrow"),
    ],
)
def test_a_missing_extra_is_one_files_error(read, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"{name}: .*pip install"):
        read(name, SAMPLES[name])
