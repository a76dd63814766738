"""Evaluation: topics, judgments and runs; trec_eval's measures; comparisons and tuning.

Importing this package loads neither numpy nor numba.
"""

from nearword.eval.comparison import Comparison, Difference, Significance, System, compare_runs
from nearword.eval.evaluation import Evaluation, evaluate
from nearword.eval.experiment import Experiment, search_topics
from nearword.eval.measures import DEFAULT_MEASURES, Measure, parse_measures
from nearword.eval.qrels import read_qrels
from nearword.eval.report import to_html, write_report
from nearword.eval.runs import format_run, read_run, write_run
from nearword.eval.tables import to_csv, to_latex, to_markdown
from nearword.eval.topics import read_topics
from nearword.eval.tuning import Tuning

__all__ = [
    "DEFAULT_MEASURES",
    "Comparison",
    "Difference",
    "Evaluation",
    "Experiment",
    "Measure",
    "Significance",
    "System",
    "Tuning",
    "compare_runs",
    "evaluate",
    "format_run",
    "parse_measures",
    "read_qrels",
    "read_run",
    "read_topics",
    "search_topics",
    "to_csv",
    "to_html",
    "to_latex",
    "to_markdown",
    "write_report",
    "write_run",
]
