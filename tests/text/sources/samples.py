"""Small files in the binary formats."""

import io

import docx
import pyarrow
import pyarrow.parquet


def pdf(pages, title="", encrypted=False):
    """A PDF with each page's lines in Helvetica."""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        f"<</Title({title})>>",
    ]
    for page in pages:
        shown = "BT /F 12 Tf 14 TL 72 720 Td " + "".join(f"({x})' " for x in page.splitlines())
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(shown) + 2}>>stream\n{shown}ET\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"
    size = len(objects) + 1
    return (
        f"{body}xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R/Info 4 0 R"
        f"{lock if encrypted else ''}>>\nstartxref\n{len(body)}\n%%EOF\n"
    ).encode("cp1252", "replace")


def saved(word_document):
    content = io.BytesIO()
    word_document.save(content)
    return content.getvalue()


def word(paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return saved(document)


def parquet(rows, **options):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), content, **options)
    return content.getvalue()
