"""The evaluation commands: `nearword run`, `eval`, `compare` and `tune`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nearword.commands.options import DEFAULT_INDEX, AsJson, Cluster, IndexPath, Threads
from nearword.commands.output import print_json, print_line, print_notice, print_table, printable
from nearword.errors import UsageError

if TYPE_CHECKING:
    from nearword.eval import Comparison, Experiment


class TableFormat(StrEnum):
    text = "text"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


class PairedTest(StrEnum):
    t = "t"
    randomisation = "randomisation"


_QRELS_HELP = "Judgments in TREC, BEIR or SMART form, or a BEIR folder."

TopicsPath = Annotated[
    str,
    Argument(metavar="TOPICS", help="JSON Lines, TSV, CSV, TREC or SMART topics; a BEIR folder."),
]
QrelsPath = Annotated[
    str | None, Argument(metavar="QRELS", help=f"{_QRELS_HELP}  [default: the folder TOPICS]")
]
TopicFields = Annotated[
    list[str] | None,
    Option(
        "--topic-field",
        "--field",
        metavar="NAME",
        help="A part of each topic to search for: title, description, narrative. Repeatable.",
    ),
]
Split = Annotated[str, Option(metavar="NAME", help="The split of a BEIR folder.")]
ByPosition = Annotated[
    bool,
    Option("--number-by-position", help="Call the topics 1, 2, 3, as Cranfield's judgments do."),
]
CranfieldCodes = Annotated[
    bool | None,
    Option(help="Read grade 1 as best and 4 as least.  [default: if the file has that form]"),
]
SkipOwnId = Annotated[bool, Option("--skip-own-id", help="Drop a hit that has its topic's id.")]
Depth = Annotated[int, Option("-k", min=1, help="Hits for each topic.")]
MeasureNames = Annotated[
    list[str] | None,
    Option(
        "--measure",
        "-m",
        metavar="NAME",
        help="AP, nDCG, P, R, RR, Rprec, Bpref or Success, written as in nDCG@10, P(rel=2)@5 or "
        "ndcg_cut.10. Repeatable.  [default: nDCG@10, AP, P@10, R@100, RR]",
    ),
]
PerQuery = Annotated[bool, Option("--per-query", "-q", help="Also print each topic's values.")]
Test = Annotated[PairedTest, Option(help="The paired test that marks a difference.")]
Alpha = Annotated[float, Option(help="A corrected p below this is significant.")]
Format = Annotated[TableFormat, Option("--format", help="The form of the table.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", dir_okay=False, help="Also write a page with charts.")
]


def run(
    topics: TopicsPath,
    index: IndexPath = DEFAULT_INDEX,
    ranker: Annotated[str, Option(help="A name, or a weighted sum of names.")] = "default",
    k: Depth = 1000,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="Write here, not to stdout.")
    ] = None,
    tag: Annotated[str, Option(help="The run's name, in its last column.")] = "nearword",
    fields: TopicFields = None,
    split: Split = "test",
    number_by_position: ByPosition = False,
    skip_own_id: SkipOwnId = False,
    threads: Threads = None,
    cluster: Cluster = None,
) -> None:
    """Search for each topic, and write a TREC run."""
    from nearword import Index
    from nearword.eval import format_run, read_topics, search_topics, write_run

    _check_output(output, topics)
    queries = read_topics(topics, fields or (), split=split, number_by_position=number_by_position)
    with Index.open(index, cluster=cluster) as opened:
        hits = search_topics(opened, queries, ranker, k, skip_own_id=skip_own_id, threads=threads)
        if output and str(output) != "-":
            write_run(hits, output, tag)
        else:
            lines = format_run(hits, tag)
            sys.stdout.writelines(map(printable, lines) if sys.stdout.isatty() else lines)


def evaluate(
    qrels: Annotated[str, Argument(metavar="QRELS", help=_QRELS_HELP)],
    runs: Annotated[
        list[str],
        Argument(metavar="RUN...", help="TREC runs; - is stdin. The first is the baseline."),
    ],
    measures: MeasureNames = None,
    per_query: PerQuery = False,
    test: Test = PairedTest.t,
    alpha: Alpha = 0.05,
    table_format: Format = TableFormat.text,
    as_json: AsJson = False,
    report: Report = None,
    split: Split = "test",
    number_by_position: ByPosition = False,
    cranfield_codes: CranfieldCodes = None,
    skip_own_id: SkipOwnId = False,
) -> None:
    """Measure TREC runs against judgments, as trec_eval -c does. Needs no index."""
    from nearword.eval import DEFAULT_MEASURES, Significance, compare_runs, read_qrels

    _check_format(table_format, as_json)
    _check_output(report, qrels, *runs)
    comparison = compare_runs(
        read_qrels(qrels, split=split, cranfield_codes=cranfield_codes),
        runs,
        measures or DEFAULT_MEASURES,
        significance=Significance(test.value, alpha),
        number_by_position=number_by_position,
        skip_own_id=skip_own_id,
    )
    _show(comparison, per_query, table_format, as_json, report)


def compare(
    topics: TopicsPath,
    qrels: QrelsPath = None,
    indexes: Annotated[
        list[Path] | None,
        Option("--index", "-i", metavar="DIR", help="An index's folder. Repeatable."),
    ] = None,
    rankers: Annotated[
        list[str] | None,
        Option(
            "--ranker",
            metavar="RANKER",
            help="Repeatable; the first is the baseline.  [default: all]",
        ),
    ] = None,
    measures: MeasureNames = None,
    k: Depth = 1000,
    per_query: PerQuery = False,
    test: Test = PairedTest.t,
    alpha: Alpha = 0.05,
    table_format: Format = TableFormat.text,
    as_json: AsJson = False,
    report: Report = None,
    fields: TopicFields = None,
    split: Split = "test",
    number_by_position: ByPosition = False,
    cranfield_codes: CranfieldCodes = None,
    skip_own_id: SkipOwnId = False,
    threads: Threads = None,
) -> None:
    """Measure rankers side by side, and test each against a baseline."""
    import os
    from contextlib import ExitStack

    from nearword import Index
    from nearword.eval import DEFAULT_MEASURES, Significance

    _check_format(table_format, as_json)
    _check_output(report, topics, qrels)
    experiment = _experiment(
        topics, qrels, fields, split, number_by_position, cranfield_codes, k, skip_own_id, threads
    )
    # As an option's envvar, a path would be split at each ":".
    paths = indexes or [Path(os.environ.get("NEARWORD_INDEX") or DEFAULT_INDEX)]
    with ExitStack() as stack:
        comparison = experiment.compare(
            {str(path): stack.enter_context(Index.open(path)) for path in paths},
            rankers or (),
            measures or DEFAULT_MEASURES,
            significance=Significance(test.value, alpha),
            weight_curves=report is not None,
        )
    _show(comparison, per_query, table_format, as_json, report)


def tune(
    topics: TopicsPath,
    qrels: QrelsPath = None,
    index: IndexPath = DEFAULT_INDEX,
    ranker: Annotated[str, Option(help="The ranker to start from.")] = "default",
    measure: Annotated[str, Option("--measure", "-m", help="What to maximise.")] = "nDCG@10",
    folds: Annotated[int, Option(min=2, help="Parts to split the topics into.")] = 5,
    trials: Annotated[int, Option(min=2, help="The most settings to try.")] = 200,
    weights_only: Annotated[
        bool, Option("--weights-only", help="Leave the rankers' parameters as they are.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="Decides the folds and the settings tried.")] = 0,
    save: Annotated[bool, Option("--save", help="Make the result the index's default.")] = False,
    k: Depth = 1000,
    as_json: AsJson = False,
    fields: TopicFields = None,
    split: Split = "test",
    number_by_position: ByPosition = False,
    cranfield_codes: CranfieldCodes = None,
    skip_own_id: SkipOwnId = False,
    threads: Threads = None,
) -> None:
    """Fit a ranker's weights and parameters, and measure them on held-out topics."""
    from nearword import Index

    experiment = _experiment(
        topics, qrels, fields, split, number_by_position, cranfield_codes, k, skip_own_id, threads
    )
    with Index.open(index) as opened:
        tuning = experiment.tune(
            opened,
            ranker,
            measure,
            folds=folds,
            trials=trials,
            seed=seed,
            weights_only=weights_only,
        )
        if as_json:
            print_json(tuning.record())
        else:
            print_table(
                [f"{tuning.measure}, {tuning.topics} topics", "mean"],
                [
                    ["before tuning", f"{tuning.before:.4f}"],
                    [f"held out, {len(tuning.folds)} folds", f"{tuning.held_out:.4f}"],
                    ["fitted to all (too hopeful)", f"{tuning.fitted:.4f}"],
                ],
            )
            print_line(f"Best of {tuning.trials} settings: {tuning.ranker}")
        if save:
            previous = opened.default_ranker
            opened.set_default_ranker(tuning.ranker)
            print_notice(f"Saved as the default ranker of {index}, in place of {previous}")


def _experiment(
    topics: str,
    qrels: str | None,
    fields: list[str] | None,
    split: str,
    number_by_position: bool,
    cranfield_codes: bool | None,
    k: int,
    skip_own_id: bool,
    threads: int | None,
) -> "Experiment":
    from nearword.eval import Experiment, read_qrels, read_topics

    if qrels is None and Path(topics).is_file():
        raise UsageError("name the judgments after the topics, or one BEIR folder for both")
    return Experiment(
        read_topics(topics, fields or (), split=split, number_by_position=number_by_position),
        read_qrels(qrels or topics, split=split, cranfield_codes=cranfield_codes),
        k=k,
        skip_own_id=skip_own_id,
        threads=threads,
    )


def _check_format(table_format: TableFormat, as_json: bool) -> None:
    if as_json and table_format is not TableFormat.text:
        raise UsageError("choose one of --json and --format")


def _check_output(output: Path | None, *inputs: str | None) -> None:
    read = [Path(path) for path in inputs if path and Path(path).is_file()]
    if output and output.exists() and any(map(output.samefile, read)):
        raise UsageError(f"{output} is one of the inputs: write to another file")


def _show(
    comparison: "Comparison",
    per_query: bool,
    table_format: TableFormat,
    as_json: bool,
    report: Path | None,
) -> None:
    from nearword.eval import tables, write_report

    if as_json:
        for record in comparison.records(per_query):
            print_json(record)
    elif table_format is TableFormat.text:
        table = tables.tabulate(comparison, per_query)
        print_table(table.header, table.rows)
        print_line("\n".join(["", *table.notes]))
    else:
        write = {"csv": tables.to_csv, "markdown": tables.to_markdown, "latex": tables.to_latex}
        print_line(write[table_format](comparison, per_query).removesuffix("\n"))
    if report:
        write_report(comparison, report)
        print_notice(f"Wrote {report}")
