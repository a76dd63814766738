"""What each feature takes: `python -m benchmarks.features [TABLE ...]`."""

import itertools
import shutil
import time
from collections import deque

import numpy as np

from benchmarks.common import print_table, records, run_tables, scratch, seconds
from benchmarks.peers import emptied
from benchmarks.quality import judged
from benchmarks.workloads import corpus, index_path, queries
from nearword import Index
from nearword.eval import Experiment
from nearword.store.derived.embeddings import DocumentEmbeddings
from nearword.store.derived.graph import COUNT, NeighbourGraph

SIZES = "small", "large"


def each_ms(work, inputs) -> str:
    """Mean milliseconds a call, after one that loads what it needs."""
    work(inputs[-1])
    took = seconds(lambda: deque(map(work, inputs), 0))  # hits that were kept would keep commits
    return f"{1000 * took / len(inputs):.2f}"


def read_cases(index: Index, texts: list[str]) -> dict:
    ids = [hits.ids[0] for hits in index.search_many(texts, 1) if hits]
    plain = [" ".join(filter(str.isalpha, text.split())) or "none" for text in texts]
    view, shared = (index.view({"id": ids}, shared) for shared in (False, True))
    cases = {
        f"`{ranker}`": (lambda text, ranker=ranker: index.search(text, 10, ranker), texts)
        for ranker in index.rankers
    }
    return cases | {
        "`like`": (lambda id: index.search(like=id), ids[:20]),
        "`where`, a new one each time": (
            lambda text: index.search(text, where={"title": text}),
            texts,
        ),
        "In a view": (view.search, texts),
        "In a shared view": (shared.search, texts),
        "A phrase": (lambda text: index.search(f'"{text}"', syntax=True), plain),
        "A prefix": (
            lambda text: index.search(f"{text[-12:].split()[0][:4]}*", syntax=True),
            plain,
        ),
        "With ten snippets": (lambda text: [hit.snippet for hit in index.search(text)], texts),
        "With ten explanations": (lambda text: [h.explanation for h in index.search(text)], texts),
        "`get`": (index.get, ids),
        "`related`": (index.related, texts),
        "`suggest`": (lambda text: index.suggest(f"{text} reserach"), texts[:20]),
    }


def reads() -> None:
    small, large = (read_cases(Index.open(index_path(size)), queries(size)[:100]) for size in SIZES)
    rows = ((case, each_ms(*small[case]), each_ms(*large[case])) for case in small)
    print_table(["Read, in ms", *SIZES], rows)


def write_times(size: str) -> dict[str, str]:
    shutil.rmtree(scratch() / "copy", ignore_errors=True)
    index = Index.open(shutil.copytree(index_path(size), scratch() / "copy"))
    documents, texts = records(corpus(size)), queries(size)[:50]
    new = [record | {"_id": f"new {n}"} for n, record in enumerate(documents[:20])]
    times = {
        "A search": each_ms(index.search, texts),
        "Add one document": each_ms(lambda record: index.add([record]), new),
        "Delete one document": each_ms(
            lambda record: index.delete([record["_id"]]), documents[:20]
        ),
        "Add one, then search": each_ms(lambda r: (index.add([r]), index.search(texts[0])), new),
    }
    chance, disk = np.random.default_rng(1), [index.info()["bytes"]]
    for _ in range(200 if size == "small" else 0):
        index.add(
            documents[at] for at in chance.choice(len(documents), len(documents) // 100, False)
        )
        disk.append(sum(file.stat().st_size for file in index.path.iterdir()))
    if len(disk) > 1:
        times["A search, after 200 rounds of replacing 1%"] = each_ms(index.search, texts)
        times["Most disk space in those rounds"] = f"{max(disk) / disk[0]:.2f}x"
    return times


def writes() -> None:
    small, large = map(write_times, SIZES)
    print_table(
        ["Write, in ms", *SIZES], ((case, small[case], large.get(case, "")) for case in small)
    )
    folder = emptied(scratch() / "files")
    for number, record in enumerate(itertools.islice(records(corpus("large")), 10_000)):
        (folder / f"{number}.txt").write_text(record["text"])
    time.sleep(0.1)
    rows = []
    for model in ("skipgram", "none"):
        path = emptied(scratch() / "copy")
        first = seconds(lambda: Index.build(folder, path, model=model))  # noqa: B023
        again = seconds(lambda: Index.open(path).sync(folder), 3)  # noqa: B023
        rows.append((f"`--model {model}`", f"{first:.2f}", f"{again:.2f}", f"{again / first:.1%}"))
    print_table(["10,000 files", "First build, s", "Unchanged sync, s", "Share"], rows)


def experiments() -> None:
    """SciFact's topics, with all cores."""
    index, experiment = Index.open(index_path("small")), Experiment(*judged("scifact"))
    cases = {
        "`compare`, every ranker": lambda: experiment.compare(index),
        "`tune`, 200 settings of the default": lambda: experiment.tune(index),
        "`tune`, 200 settings of `bm25 + cosine`": lambda: experiment.tune(index, "bm25 + cosine"),
    }
    rows = ((case, f"{seconds(work, 3):.1f}") for case, work in cases.items())
    print_table(["Experiment on small", "Seconds"], rows)


def graph() -> None:
    """The share of a thousand rows' true neighbours that the large index's graph has."""
    snapshot = Index.open(index_path("large"))._searcher().snapshot
    (reader,) = snapshot.segments
    vectors = DocumentEmbeddings().of(snapshot, reader).directions.floats(slice(snapshot.passages))
    targets, rows = NeighbourGraph().of(snapshot, reader).targets, range(0, snapshot.passages, 100)
    true = (np.argpartition(-(vectors @ vectors[row]), COUNT + 1)[: COUNT + 1] for row in rows)
    shared = [len({*targets[row]} & {*near}) for row, near in zip(rows, true, strict=True)]
    print(f"\nRecall of the neighbour graph: {np.mean(shared) / COUNT:.2f}")


if __name__ == "__main__":
    run_tables(reads, writes, experiments, graph)
