import csv
import io
import random
from html.parser import HTMLParser

import pytest
from scipy import stats

from nearword.errors import UsageError
from nearword.eval import (
    Comparison,
    Significance,
    System,
    compare_runs,
    evaluate,
    to_csv,
    to_html,
    to_latex,
    to_markdown,
)

QRELS = {str(topic): {"right": 1} for topic in range(40)}
HOSTILE = '=cmd()|<script>"a_b"</script>\n& 5%'


def run_with(ranks):
    """A run that puts each topic's relevant document at these ranks."""
    return {
        topic: {"right": 0.0} | {f"wrong{n}": 1.0 for n in range(1, rank)}
        for topic, rank in zip(QRELS, ranks, strict=True)
    }


@pytest.fixture(scope="module")
def comparison():
    runs = {"base": [2] * 40, "better": [1] * 30 + [2] * 6 + [4] * 4, HOSTILE: [5, 4] * 20}
    return compare_runs(QRELS, {name: run_with(ranks) for name, ranks in runs.items()}, "RR P@1")


def test_wins_ties_and_losses(comparison):
    better, worse = (each["RR"] for each in comparison.differences.values())
    assert (better.wins, better.ties, better.losses, better.significant) == (30, 6, 4, True)
    assert (worse.wins, worse.ties, worse.losses, worse.significant) == (0, 0, 40, True)
    assert better.difference == pytest.approx(0.35)


def test_p_values_are_corrected_for_the_number_of_systems():
    rng = random.Random(1)
    first, second = ([rng.randint(1, most) for _ in QRELS] for most in (9, 3))
    runs = {"base": run_with(first), "other": run_with(second), "same": run_with(first)}
    differences = compare_runs(QRELS, runs, "RR").differences
    alone = stats.ttest_rel([1 / rank for rank in first], [1 / rank for rank in second]).pvalue
    assert differences["other"]["RR"].p_t == pytest.approx(2 * alone, abs=0, rel=1e-9)
    same = differences["same"]["RR"]
    assert (same.p_t, same.p_randomisation, same.ties, same.significant) == (1, 1, 40, False)


@pytest.mark.parametrize(("test", "significant"), [("t", True), ("randomisation", False)])
def test_the_chosen_test_decides(test, significant):
    runs = {"base": run_with([2] * 40), "other": run_with([1] * 5 + [2] * 35)}
    comparison = compare_runs(QRELS, runs, "RR", significance=Significance(test))
    assert comparison.differences["other"]["RR"].significant is significant


def test_systems_must_share_their_topics():
    one, other = (evaluate({topic: {"a": 1}}, {topic: {"a": 1}}) for topic in "12")
    with pytest.raises(UsageError, match="other topics"):
        Comparison([System("one", one), System("other", other)])


def test_csv_has_plain_numbers_and_no_formula(comparison):
    _, better, worse = csv.DictReader(io.StringIO(to_csv(comparison)))
    assert (float(better["RR"]), better["versus.RR.wins"]) == (0.85, "30")
    assert worse["run"] == "'" + HOSTILE
    assert float(worse["versus.RR.difference"]) == pytest.approx(-0.275)


def test_markdown(comparison):
    lines = to_markdown(comparison).splitlines()
    assert lines[0] == "| run | RR | P@1 | win/tie/loss | p |"
    assert lines[3] == r"| better | ▲ 0.8500 | ▲ 0.7500 | 30/6/4 | \<0.001 |"
    assert lines[4].startswith(r'| =cmd()\|\<script\>"a\_b"\</script\> \& 5% | ▼ 0.2250 | 0.0000 |')
    assert "40 topics scored." in lines


def test_latex(comparison):
    latex = to_latex(comparison)
    assert r"better & $\uparrow$ 0.8500 & $\uparrow$ 0.7500 & 30/6/4 & \textless{}0.001 \\" in latex
    assert r'"a\_b"\textless{}/script\textgreater{} \& 5\% & $\downarrow$ 0.2250' in latex


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_is_self_contained_and_names_stay_text(comparison):
    page = Page(to_html(comparison))
    assert "script" not in page.tags
    assert not page.attributes & {"src", "href"}
    assert page.texts.count(HOSTILE) == 3  # the table, the legend, its chart of topics
    assert page.tags.count("polyline") == 3
    assert page.tags.count("rect") == 34 + 40


def test_the_report_of_one_run_that_found_nothing():
    page = Page(to_html(compare_runs(QRELS, {"empty": {}})))
    assert page.tags.count("polyline") == 1
    assert "0.0000" in page.texts
