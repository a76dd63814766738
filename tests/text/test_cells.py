import pytest

from nearword.text.cells import safe_cell


@pytest.mark.parametrize("text", ["=cmd()", "+A1", "-2+3", "@SUM(A1)", "\t1", " \n=1", "＝1"])
def test_a_formula_becomes_text(text):
    assert safe_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["", "wing", "a=b", "-0.25", "+3", "-1e-05", "0.6*bm25 + 0.4*ql"])
def test_words_and_numbers_stay_as_they_are(text):
    assert safe_cell(text) == text
