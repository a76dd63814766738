import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nearword import limits
from nearword.errors import InputError
from tests.text.sources.samples import pdf


def test_pages_keep_their_numbers(read):
    [document] = read("a.pdf", pdf(["Café\nheat shiel-\nding", "", "third"], title="Report"))
    assert (document.title, document.kind) == ("Report", "page")
    assert document.text == "Café\nheat shielding\f\fthird"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pdf([""]), "a scan"),
        (pdf(["x"], encrypted=True), "encrypted"),
        (pdf(["x"])[:60], "damaged"),
    ],
)
def test_an_unreadable_pdf_is_named_with_the_reason(read, content, cause):
    with pytest.raises(InputError, match=f"a.pdf: .*{cause}"):
        read("a.pdf", content)


def test_reading_goes_on_after_the_time_limit(read, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="took over the limit"):
        patch.setattr(limits, "PDF_SECONDS", 0.001)
        read("slow.pdf", pdf(["many words\n" * 50] * 500))
    assert read("next.pdf", pdf(["fine"]))[0].text == "fine"


def test_threads_get_their_own_files(read):
    words = [f"word{number}" for number in range(20)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda word: read(f"{word}.pdf", pdf([word]))[0].text, words)) == words


SCRIPT = """
import os, sys
from nearword.text.sources import read_documents

sys.addaudithook(lambda event, _: event == "subprocess.Popen" and print("start", flush=True))
def read():
    print(*(document.text for document in read_documents(["a.pdf"] * 2)), flush=True)
read()
if os.fork():
    os.wait()
read()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_script_with_no_main_guard_starts_one_worker_a_process(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf(["x"]))
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (b"start\nx x\nstart\nx x\nx x\n", b"")
