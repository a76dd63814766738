"""Model files that commit fd3ea19 wrote from made-up text, and its answers. Never remake them."""

import json
from pathlib import Path

import numpy as np
import pytest

from nearword.lm.model import LanguageModel

FOLDER = Path(__file__).with_name("format-1")
ANSWERS = json.loads(FOLDER.with_suffix(".json").read_text("utf-8"))


@pytest.mark.parametrize("kind", ANSWERS)
def test_a_released_file_answers_as_it_did(kind):
    model = LanguageModel.load(FOLDER / f"{kind}.lm")
    answers = {
        "score": model.score("The cat drinks cold tea in the café."),
        "next_words": model.next_words("the dog drinks", 3),
    }
    for question, predictions in answers.items():
        expected = ANSWERS[kind][question]
        assert predictions == [(word, pytest.approx(p, rel=1e-4)) for word, p in expected]


@pytest.mark.parametrize("kind", ANSWERS)
def test_saving_it_again_writes_the_same_arrays(kind, tmp_path):
    LanguageModel.load(FOLDER / f"{kind}.lm").save(tmp_path / "again.lm")
    with np.load(FOLDER / f"{kind}.lm") as released, np.load(tmp_path / "again.lm") as again:
        assert set(again) == set(released)
        for name in released:
            np.testing.assert_array_equal(again[name], released[name], name, strict=True)
