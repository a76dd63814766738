"""Text, Markdown, HTML and Word."""

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from nearword import limits
from nearword.errors import InputError
from tests.text.sources import samples


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("may.2024.txt", "# no heading\nTitle, text\n", "may.2024"),
        ("a.txt", "Title, text and more\nare, of course, words\n", "a"),
        ("a.txt", '{"a": 1}\nis an example\n', "a"),
        ("a.md", "```sh\n# comment\n```\n#tag\n## C#  notes ##\n", "C# notes"),
        ("a.md", "Underlined\n=====\n", "Underlined"),
        ("a.md", "---\ntitle: 'Front'\n---\n# Heading\n", "Front"),
        ("a.md", "---\ndate: today\n---\nwords\n", "a"),
    ],
)
def test_text_is_kept_as_written(read, name, text, title):
    [document] = read(name, text.replace("\n", "\r\n"))
    assert (document.id, document.title, document.text, document.kind) == (
        name,
        title,
        text,
        "line",
    )


def test_a_long_file_is_whole_up_to_the_limit(read, monkeypatch):
    text = "word " * 1_000_000 + "last"
    assert read("a.txt", text)[0].text == text
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 2**20)
    with pytest.raises(InputError, match=r"a.txt: .*limit of 1 MiB"):
        read("a.txt", text)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_html_gives_what_a_browser_shows(read, encoding):
    page = """<meta charset=iso-8859-1><title>Café &amp; bar</title><style>p {}</style>
        <h1>Menu</h1><p>un<b>broken</b>&nbsp;crème<br>next<script>hidden()</script><!-- no -->
        <table><tr><td>one<td>two</table>&lt;b&gt;"""
    [document] = read("a.html", page.encode(encoding))
    assert document.title == "Café & bar"
    assert document.text == "Menu\nunbroken crème\nnext\none\ntwo\n<b>"


def test_all_of_a_word_files_text_is_found(read):
    def paragraph(inner):
        return f"<w:p {nsdecls('w')}>{inner}</w:p>"

    def run(text):
        return f"<w:r><w:t>{text}</w:t></w:r>"

    document = docx.Document()
    document.add_heading("Report")
    document.add_comment(document.add_paragraph("a\tb").runs, "remark")
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "left", "right"
    document.sections[0].header.paragraphs[0].text = "letterhead"
    box = f"<w:r><w:txbxContent>{paragraph(run('boxed'))}</w:txbxContent></w:r>"
    tracked = f"{run('in')}<w:ins>{run('serted')}</w:ins><w:moveFrom>{run('moved')}</w:moveFrom>"
    deleted = "<w:del><w:r><w:delText>gone</w:delText></w:r></w:del>"
    document.element.body.append(parse_xml(paragraph(tracked + deleted + box)))
    note = f"<w:footnote>{paragraph(run('note'))}</w:footnote>"
    notes = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>"
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode())
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)

    [found] = read("a.docx", samples.saved(document))
    assert found.title == "Report"
    assert found.text == "Report\na\tb\nleft\nright\ninserted\nboxed\nnote\nremark\nletterhead"


def test_a_broken_or_inflated_word_file_is_refused(read, monkeypatch):
    content = samples.word(["words"])
    with pytest.raises(InputError, match=r"a.docx: is damaged"):
        read("a.docx", content[:-100])
    with pytest.raises(InputError, match=r"a.xlsx: .*save it as CSV"):
        read("a.xlsx", content)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 0)
    monkeypatch.setattr(limits, "UNPACKED_RATIO", 2)
    with pytest.raises(InputError, match="times its size"):
        read("a.docx", content)
