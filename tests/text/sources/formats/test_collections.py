"""TREC's and SMART's formats."""

import gzip

import pytest

from nearword.errors import InputError
from nearword.text.sources import read_documents
from nearword.text.sources.formats.smart import smart_records

TREC = """<DOC>
<DOCNO> FT911-1 </DOCNO>
<HEADLINE><P>Heat
shields</P></HEADLINE>
<TEXT>
AT&T &amp; re&hyph;entry <!-- PJG 12 -->
if a < b
</TEXT>
</DOC>
<doc><docno>WT-2</docno><DOCHDR>HTTP/1.0 200</DOCHDR><script>x()</script><b>web</b></doc>
"""


def test_trec_documents(read):
    documents = read("ft911_1.gz", gzip.compress(TREC.encode() * 1000))
    assert [(each.id, each.title, each.text) for each in documents] == [
        ("FT911-1", "Heat shields", "AT&T & re-entry\nif a < b"),
        ("WT-2", "", "web"),
    ] * 1000
    assert [each.line for each in documents[-2:]] == [9991, 10000]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("<DOC><DOCNO>3</DOCNO>cut", "no </DOC>"),
        ("<DOC>x</DOC>", "one <DOCNO>"),
        ("<DOC><DOCNO>3</DOCNO><DOC><DOCNO>4</DOCNO></DOC>", "one <DOCNO>"),
    ],
)
def test_a_broken_trec_document_is_named(read, ending, cause):
    with pytest.raises(InputError, match=f"line 11: .*{cause}"):
        read("a.sgml", TREC + ending)


def test_smart_records():
    text = ".I 001\n.T \nWings\n.A\nOne\n.A\nTwo\n.W\n.5 of it\n.I 2\n"
    assert list(smart_records(text.splitlines(keepends=True))) == [
        (1, "001", {"T": "Wings", "A": "One\nTwo", "W": ".5 of it"}),
        (10, "2", {}),
    ]


@pytest.mark.parametrize("original", ["cranfield/cran.all.1400", "cisi/CISI.ALL"])
def test_published_collections_equal_their_converted_forms(data, original):
    def words(source):
        return [(each.id, each.title, each.text.split()) for each in read_documents([source])]

    converted = data / "collections" / original.split("/")[0]
    assert words(data / "original" / original) == words(converted)
