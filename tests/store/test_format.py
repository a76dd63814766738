"""`format-1` was written by the first release. Every later version must open it, whole.

Never write it again: a new format needs a migration, and a fixture of its own beside this one.
"""

import json
import shutil
from pathlib import Path

import pytest

from nearword import Index
from tests.samples import scored

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "format-1.json").read_text(encoding="utf-8"))


@pytest.fixture
def index(tmp_path):
    return Index.open(shutil.copytree(HERE / "format-1", tmp_path / "index"))


def test_it_is_whole(index):
    index.check()
    assert [document.record() for document in index.documents()] == EXPECTED["documents"]
    assert str(index.default_ranker) == EXPECTED["default"]
    assert index.search("quokka")[0].page == 2
    assert index.search('"mountain view" year:2004', syntax=True).ids == ["d4"]


@pytest.mark.parametrize("ranker", EXPECTED["scores"])
def test_it_ranks_as_it_did(index, ranker):
    hits = index.search(EXPECTED["query"], 100, ranker)
    assert scored(hits) == pytest.approx(EXPECTED["scores"][ranker], abs=1e-3)


def test_it_takes_changes(index):
    index.update([{"id": "new", "text": "zeppelin"}], ["d0"])
    index.rebuild()
    assert (index.search("zeppelin").ids[0], len(index)) == ("new", len(EXPECTED["documents"]))
