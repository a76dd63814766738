"""Inputs whose cost could run away: each at one size and at ten times that, under caps.

`python -m benchmarks.runaway` runs every case; words of a case's name choose some. Linux only.
"""

import io
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from benchmarks.common import peak_megabytes, print_table

MEMORY_CAP, SECONDS_CAP = 4 * 2**30, 120
MARKS = "\u0301\u0323"  # of two combining classes, so normalising has to sort them
MB = 10**6


def prose(characters):
    generator = random.Random(0)
    words = [f"w{number}" for number in range(5000)]
    block = "".join(" ".join(generator.choices(words, k=12)) + ".\n" for _ in range(3000))
    return (block * (characters // len(block) + 1))[:characters]


def jsonl(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def parquet(column, **options):
    import pyarrow.parquet

    content = io.BytesIO()
    table = pyarrow.table({"text": column})
    pyarrow.parquet.write_table(table, content, compression="zstd", **options)
    return content.getvalue()


def repeated_text(rows, nested=False):
    import pyarrow

    texts = pyarrow.DictionaryArray.from_arrays([0] * rows, ["word " * 2000])
    return parquet(pyarrow.ListArray.from_arrays([0, rows], texts) if nested else texts)


def repeated_number(count):
    import numpy as np
    import pyarrow

    return parquet(pyarrow.ListArray.from_arrays([0, count], np.zeros(count, np.int8)))


def word_file(paragraphs=1, parts=0):
    import docx

    content = io.BytesIO()
    docx.Document().save(content)
    with zipfile.ZipFile(content) as template:
        files = {name: template.read(name) for name in template.namelist()}
    heading = b'<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>a</w:t></w:r></w:p>'
    body, links = "word/document.xml", "word/_rels/document.xml.rels"
    files[body] = files[body].replace(b"<w:body>", b"<w:body>" + heading * paragraphs)
    added = "".join(f'<Relationship Id="x{n}" Type="x" Target="{n}.xml"/>' for n in range(parts))
    files[links] = files[links].replace(b"</Rel", added.encode() + b"</Rel")
    files |= {f"word/{n}.xml": b"<a/>" for n in range(parts)}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, part in files.items():
            archive.writestr(name, part)
    return content.getvalue()


def vectors(count):
    generator = random.Random(0)
    pool = [repr(generator.random()) for _ in range(100_000)]
    rows = (",".join(generator.choices(pool, k=768)) for _ in range(count))
    return "".join(f'{{"text": "a word", "vector": [{row}]}}\n' for row in rows)


def build(path, **options):
    from nearword import Index

    Index.build(path, path.with_name("index"), model="none", **options).close()


def german(path):
    build(path, language="de")


def snippet(query):
    def show(index):
        hit = index.search(query)[0]
        assert hit.marks
        assert len(hit.snippet) < 250

    return show


def like(index):
    assert index.search(like="huge.txt").ids


def numbered(form, count):
    return "".join(form.format(number) for number in range(count))


# A name, the smaller size, a file's name, its content at a size, and what is measured.
BUILDS = [
    ("Combining marks on one word", 60_000, "a.txt", lambda n: "a" + MARKS * (n // 2), build),
    ("Letters of one German word", MB, "a.txt", lambda n: "ä" * n, german),
    ("Unclosed `<div>`", 80_000, "a.html", lambda n: "<div>a" * n, build),
    ("Unclosed `<p><b>`", 80_000, "a.html", lambda n: numbered("<p><b id={}>a", n), build),
    ("Attributes of one tag", 80_000, "a.html", lambda n: f"<a {numbered('a{}=1 ', n)}>a", build),
    ("Comments in a script", 80_000, "a.html", lambda n: "a<script>" + "<!-- " * n, build),
    ("Markdown lines, no heading", 100_000, "a.md", lambda n: "---\n" + "a\n==\n#\n" * n, build),
    (
        "Unclosed TREC titles",
        100_000,
        "a",
        lambda n: f"<DOC><DOCNO>1</DOCNO>{'<HL>a' * n}</DOC>",
        build,
    ),
    ("SMART tags in one record", 100_000, "a", lambda n: ".I 1\n" + ".W\na\n" * n, build),
    ("Word headings", 10_000, "a.docx", word_file, build),
    ("Parts of a Word file", 10_000, "a.docx", lambda n: word_file(parts=n), build),
    ("Columns of one name", 10_000, "a.csv", lambda n: f"text{',a' * n}\nword{',1' * n}", build),
    (
        "Columns, and as many short rows",
        10_000,
        "a.csv",
        lambda n: f"id,text{',a' * n}\n" + numbered("{},a\n", n),
        build,
    ),
    (
        "Distinct field names",
        30_000,
        "a.jsonl",
        lambda n: numbered('{{"text": "a", "f{}": 1}}\n', n),
        build,
    ),
    (
        "Keys in one object",
        30_000,
        "a.jsonl",
        lambda n: jsonl({"text": "a", "b": dict.fromkeys(range(n), 1)}),
        build,
    ),
    (
        "Keys under a key as long",
        30_000,
        "a.jsonl",
        lambda n: jsonl({"b" * n: dict.fromkeys(range(n), 1)}),
        build,
    ),
    ("Levels of JSON", 10_000, "a.json", lambda n: '{"text":' * n + "1" + "}" * n, build),
    (
        "Records in a wrapper as long",
        10_000,
        "a.json",
        lambda n: jsonl({"a": "b" * n, "c": [{"id": id, "text": "a"} for id in range(n)]}),
        build,
    ),
    (
        "Characters of a title, and of its text",
        MB,
        "a.jsonl",
        lambda n: jsonl({"title": prose(n), "text": prose(n), "_passages": "line"}),
        build,
    ),
    ("Parquet rows of one 10 kB text", 90_000, "a.parquet", repeated_text, build),
    ("The same in one list", 90_000, "a.parquet", lambda n: repeated_text(n, nested=True), build),
    ("Parquet zeros in one list", 10 * MB, "a.parquet", repeated_number, build),
    ("Records with 768 numbers", 3000, "a.jsonl", vectors, build),
]
SEARCHES = [
    (
        "Snippet: combining marks",
        60_000,
        "a.jsonl",
        lambda n: jsonl({"text": f"needle a{MARKS * (n // 2)}"}),
        snippet("needle"),
    ),
    (
        "Query: combining marks",
        9000,
        "a.txt",
        lambda n: "needle a" + MARKS * (n // 2),
        lambda index: index.search(index.get("a.txt").text)[0].snippet,
    ),
    (
        "Snippet: characters before the word",
        20 * MB,
        "a.jsonl",
        lambda n: jsonl({"text": prose(n) + " needle"}),
        snippet("needle"),
    ),
    (
        "Snippet: the same, with a common word",
        20 * MB,
        "a.jsonl",
        lambda n: jsonl({"text": prose(n) + " w7 needle"}),
        snippet("w7 w1 needle"),
    ),
    (
        "Snippet: Chinese characters around `ＮＨＫ`",
        500_000,
        "a.jsonl",
        lambda n: jsonl({"text": "ＮＨＫ".join(["北京电视台" * (n // 10)] * 2)}),
        snippet("NHK"),
    ),
    ("`like=`: characters of the file", 20 * MB, "huge.txt", prose, like),
]
CASES = {name: case for name, *case in BUILDS + SEARCHES}


def measure(name, folder):
    """Print the cost of one case. This runs in a process of its own."""
    from nearword import Index
    from nearword.errors import InputError

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP,) * 2)
    _, file, _, work = CASES[name]
    # Load the kernels first.
    Index.build(["a needle " * 5000], model="none").search("needle")[0].record()
    start, outcome = time.process_time(), ""
    try:
        work(folder / file if work in (build, german) else Index.open(folder / "index"))
    except InputError as error:
        outcome = "refused: "
        print(error, file=sys.stderr)
    print(f"{outcome}{time.process_time() - start:.2f} s, {peak_megabytes():,.0f} MB")


def cost(name, size):
    _, file, content, work = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        path, made = Path(folder, file), content(size)
        path.write_bytes(made.encode() if isinstance(made, str) else made)
        del made
        if work not in (build, german):
            from nearword import Index

            with Index.build(path, Path(folder, "index"), model="none") as index:
                index.add([{"id": "other", "text": "w1 w2 " + prose(2000)}] if work is like else [])
        command = [sys.executable, "-m", "benchmarks.runaway", "--measure", name, folder]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    message = run.stderr.strip().rpartition("\n")[2]
    if run.returncode:
        return f"failed: {message[:60] or f'signal {-run.returncode}'}", ""
    return run.stdout.strip(), message.partition(": ")[2].partition(". ")[0]


def rows(words):
    for name, (size, *_) in CASES.items():
        if all(word.lower() in name.lower() for word in words):
            (small, _), (large, refusal) = cost(name, size), cost(name, 10 * size)
            yield name, f"{size:,}", small, large, refusal


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2], Path(sys.argv[3]))
    else:
        print_table(["Case", "Size", "At that size", "At ten times", "Refusal"], rows(sys.argv[1:]))
