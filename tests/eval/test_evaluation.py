import pytest

from nearword.errors import InputError
from nearword.eval import evaluate


def judged(*topics):
    return {str(topic): {"a": 1} for topic in topics}


def answered(*topics):
    return {str(topic): {"a": 1.0} for topic in topics}


def test_topic_ids_that_differ_by_leading_zeros_match(caplog):
    evaluation = evaluate(judged(1, "02"), answered("001", 2), "AP")
    assert evaluation.per_topic == {"AP": {"1": 1, "02": 1}}
    assert not caplog.text


def test_an_exact_id_comes_first_and_an_ambiguous_one_is_not_guessed():
    evaluation = evaluate(judged(1, "01", 2), answered("01", "02", "002"), "AP")
    assert evaluation.per_topic == {"AP": {"1": 0, "01": 1, "2": 0}}


def test_a_judged_topic_with_no_hits_counts_as_zero(caplog):
    assert evaluate(judged(1, 2, 3, 4), answered(1) | {"2": {}}, "AP").means == {"AP": 0.25}
    assert "count as 0: 3, 4" in caplog.text


def test_a_few_strays_on_both_sides_are_named_with_the_remedy(caplog):
    assert evaluate(judged(1, 2), answered(1, 4), "AP").means == {"AP": 0.5}
    assert "Only in the run: 4. Only in the judgments: 2." in caplog.text
    assert "--number-by-position" in caplog.text


@pytest.mark.parametrize("topics", [["x"], range(1, 80, 2)])
def test_files_that_do_not_belong_together_fail(topics):
    with pytest.raises(InputError, match=r"do not belong together.*--number-by-position"):
        evaluate(judged(*range(1, 41)), answered(*topics))


def test_numbering_a_run_by_position_needs_all_of_its_topics():
    assert evaluate(judged(1, 2), answered(4, 8), "AP", number_by_position=True).means == {"AP": 1}
    with pytest.raises(InputError, match="positions"):
        evaluate(judged(1, 2, 3), answered(4, 8), number_by_position=True)


def test_document_ids_that_never_match_are_not_a_silent_zero(caplog):
    assert evaluate({"1": {"7": 1}}, {"1": {"007": 1.0}}, "AP").means == {"AP": 0}
    assert "Hits: 007. Judged: 7." in caplog.text


def test_ids_that_are_numbers_count_as_their_text():
    tied = {1: {9: 1.0, 10: 1.0}}  # as text, 9 is the greater, and so ranks first
    assert evaluate({"1": {9: 1}}, tied, "RR").means == {"RR": 1}
    assert evaluate({1: {"10": 1}}, tied, "RR").means == {"RR": 0.5}


@pytest.mark.parametrize(
    ("grades", "hits"),
    [({"a": 0.5}, {"a": 1}), ({"a"}, {"a": 1}), ({"a": 1}, ["a"]), ({1: 1, "1": 0}, {"1": 1})],
)
def test_mappings_of_another_shape_are_refused(grades, hits):
    with pytest.raises(InputError, match=r"as a mapping|both as a number"):
        evaluate({"1": grades}, {"1": hits})


def test_a_score_of_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        evaluate(judged(1), {"1": {"a": float("nan")}})


def test_a_query_that_is_a_document_can_skip_itself():
    qrels, run = {"q": {"a": 1}}, {"q": {"q": 2.0, "a": 1.0}}
    assert evaluate(qrels, run, "RR").means == {"RR": 0.5}
    assert evaluate(qrels, run, "RR", skip_own_id=True).means == {"RR": 1}
