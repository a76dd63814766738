"""How fast each reader turns a file into documents, against the bare parser that users know."""

import csv
import gzip
import html
import json
import tempfile
import textwrap
from pathlib import Path

import docx
import msgspec
import pyarrow.parquet
import pypdfium2
from selectolax.lexbor import LexborHTMLParser

from benchmarks.common import print_table, records, seconds, wikipedia
from nearword.text.sources import list_files, read_documents
from tests.text.sources import samples


def drain(items) -> None:
    for _ in items:
        pass


def json_lines(path, opener=open):
    with opener(path, "rb") as lines:
        drain(map(msgspec.json.Decoder().decode, lines))


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as lines:
        drain(csv.DictReader(lines))


def pdf_pages(path):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]


def each_file(parse):
    return lambda folder: drain(map(parse, folder.iterdir()))


def cases(folder: Path):
    """The format, a source in it, the peer's name, and the peer."""

    def save(name, content):
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def save_each(suffix, contents):
        paths = [save(f"{suffix}/{number}.{suffix}", each) for number, each in enumerate(contents)]
        return paths[0].parent

    yield "JSON Lines", wikipedia(), "msgspec", json_lines
    rows = records(wikipedia())[:10_000]
    texts = [row["text"] for row in rows]
    chapters = [texts[start : start + 20] for start in range(0, 1000, 20)]

    path = save("a.jsonl.gz", gzip.compress(msgspec.json.Encoder().encode_lines(rows), 1))
    yield "JSON Lines, gzip", path, "gzip, msgspec", lambda path: json_lines(path, gzip.open)
    path = save("a.json", json.dumps(rows))
    yield "JSON array", path, "msgspec, whole", lambda path: msgspec.json.decode(path.read_bytes())
    with (folder / "a.csv").open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows([rows[0], *(row.values() for row in rows)])
    yield "CSV", folder / "a.csv", "csv", csv_rows
    path = save("a.parquet", samples.parquet(rows))
    yield "Parquet", path, "pyarrow", lambda path: pyarrow.parquet.read_table(path).to_pylist()
    trec = "<DOC>\n<DOCNO>{_id}</DOCNO>\n<HL>{title}</HL>\n<TEXT>\n{text}\n</TEXT>\n</DOC>\n"
    yield "TREC", save("a.trec", "".join(map(trec.format_map, rows))), "", None
    smart = ".I {_id}\n.T\n{title}\n.W\n{text}\n"
    yield "SMART", save("a.all", "".join(map(smart.format_map, rows))), "", None
    path = save_each("md", texts)
    yield "Markdown, 10,000 files", path, "read_text", each_file(lambda p: p.read_text("utf-8"))
    path = save_each("html", ("<p>".join(map(html.escape, each)) for each in chapters * 10))
    yield "HTML", path, "selectolax", each_file(lambda p: LexborHTMLParser(p.read_bytes()).text())
    path = save_each("docx", map(samples.word, chapters))
    peer = each_file(lambda path: [each.text for each in docx.Document(path).paragraphs])
    yield "Word", path, "python-docx", peer
    unescaped = str.maketrans("", "", "()\\")
    pages = ([textwrap.fill(text.translate(unescaped)) for text in each] for each in chapters)
    yield "PDF", save_each("pdf", map(samples.pdf, pages)), "pypdfium2", each_file(pdf_pages)


def measure(name, source, peer_name, peer):
    megabytes = sum(len(document.text.encode()) for document in read_documents([source])) / 1e6
    ours = seconds(lambda: drain(read_documents([source])), 3)
    ratio = f"{seconds(lambda: peer(source), 3) / ours:.2f}x" if peer else ""
    return name, f"{megabytes:.1f}", f"{ours:.3f}", f"{megabytes / ours:.0f}", peer_name, ratio


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["Format", "MB of text", "Seconds", "MB/s", "Bare parser", "Speed against it"]
        print_table(header, (measure(*case) for case in cases(Path(folder))))
        listing = seconds(lambda: list_files(Path(folder, "md")), 3)
        print(f"\nListing the 10,000 files: {listing:.3f} s")


if __name__ == "__main__":
    main()
