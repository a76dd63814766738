"""Every word model and loss in one table; with --full, GloVe and SVD on all of Wikipedia.

Each row trains in a process of its own, so that its peak memory is its own. The full softmax
is only timed, on 40 passages, unless --slow.
"""

import argparse
import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import islice
from multiprocessing import get_context
from statistics import fmean

from benchmarks.common import data, print_table, wikipedia
from nearword import Index
from nearword.core.threads import thread_count
from nearword.embeddings import evaluation
from nearword.embeddings.options import PROBABILITY_LOSSES, TrainingOptions
from nearword.embeddings.training import train
from nearword.embeddings.vectors import WordVectors
from nearword.eval.evaluation import evaluate
from nearword.eval.topics import read_topics
from nearword.text.analysis.tokeniser import tokenise

PASSAGES, VOCABULARY = 10_000, 10_000
COLLECTIONS = "cranfield", "med"
LOSSES = "negative", "hierarchical", "nce", "hinge", "softmax"
ROWS = {
    **{f"{m}/{loss}": {"model": m, "loss": loss} for m in ("skipgram", "cbow") for loss in LOSSES},
    "glove": {"model": "glove"},
    **{f"svd/{w}": {"model": "svd", "weighting": w} for w in ("ppmi", "coals", "log", "raw")},
    "lsa": {"model": "lsa"},
    **{
        f"{m}/{loss}": {"model": m, "loss": loss, "epochs": 2}
        for m in ("nnlm", "rnnlm")
        for loss in PROBABILITY_LOSSES
    },
}
WORD_TESTS = "questions-words.txt", "wordsim353.tsv", "simlex999.txt"


def on_wikipedia(settings, passages, vocabulary, brief):
    """Analogy and similarity scores, epochs, words a second in each, and peak megabytes."""
    options = TrainingOptions(threads=thread_count(), **settings)
    train(tokenise(["compile the kernels"]), options)
    with wikipedia().open("rb") as lines:
        records = map(json.loads, islice(lines, passages))
        stream = tokenise(f"{each['title']} {each['text']}" for each in records)
    stream = stream.frequent(5, vocabulary)
    if brief:
        stream = replace(
            stream, tokens=stream.tokens[: stream.starts[40]], starts=stream.starts[:41]
        )
        options = replace(options, epochs=1)
    start = time.perf_counter()
    weights = train(stream, options)
    seconds, epochs = time.perf_counter() - start, len(weights.losses) or 1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 976.6
    )
    vectors = WordVectors(stream.vocabulary, weights.vectors)
    scores = (evaluation.evaluate(vectors, data() / "words" / name)[-1] for name in WORD_TESTS)
    return (
        *("-" if brief else f"{score.value:.3f}" for score in scores),
        epochs,
        f"{epochs * len(stream.tokens) / seconds:,.0f}",
        f"{seconds:.1f}",
        f"{peak:,.0f}",
    )


def retrieval(settings):
    """The mean nDCG@10 of `cosine` with the model's own vectors, unrefined."""
    scores = []
    for name in COLLECTIONS:
        folder = data() / "collections" / name
        topics = read_topics(folder)
        with Index.build(folder / "corpus.jsonl", refine=False, **settings) as index:
            found = index.search_many(topics.values(), ranker="cosine")
            hits = (dict(zip(each.ids, map(float, each.scores), strict=True)) for each in found)
            run = dict(zip(topics, hits, strict=True))
        scores.append(evaluate(folder, run, "nDCG@10").means["nDCG@10"])
    return f"{fmean(scores):.3f}"


def row(name, full, slow):
    sizes = (None, None) if full else (PASSAGES, VOCABULARY)
    brief = name.endswith("softmax") and not slow
    # The indexes are built there too: a child's peak starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        cells = [*process.submit(on_wikipedia, ROWS[name], *sizes, brief).result()]
        if not full:
            cells.append("-" if brief else process.submit(retrieval, ROWS[name]).result())
    return f"`{name}`", *cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--row", action="append", choices=ROWS, help="default: all")
    parser.add_argument("--full", action="store_true", help="all passages and words")
    parser.add_argument("--slow", action="store_true", help="train the full softmax too: hours")
    arguments = parser.parse_args()
    names = arguments.row or (["glove", "svd/ppmi"] if arguments.full else ROWS)
    header = ["Model", "Analogies", "WordSim", "SimLex", "Epochs", "Words/s", "Seconds", "MB"]
    rows = (row(name, arguments.full, arguments.slow) for name in names)
    print_table(header + ([] if arguments.full else ["nDCG@10"]), rows)


if __name__ == "__main__":
    main()
