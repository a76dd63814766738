"""`nearword eval` against ir_measures on a million-line run, each as a new process."""

import json
import random
import subprocess
import sys

from benchmarks.common import print_table, scratch, seconds

MEASURES = ["nDCG@10", "AP", "P@10", "R@100", "RR"]


def write_files(topics: int, depth: int, judged: int) -> list[str]:
    """Seeded judgments and a run. A third of the judged documents are among the hits."""
    rng = random.Random(0)
    paths = [scratch() / f"evaluation.{kind}" for kind in ("qrels", "run")]
    with paths[0].open("w") as qrels, paths[1].open("w") as run:
        for topic in range(topics):
            documents = rng.sample(range(8_000_000), depth + judged - judged // 3)
            scores = sorted((rng.gauss(10, 2) for _ in range(depth)), reverse=True)
            for rank, (document, score) in enumerate(zip(documents, scores, strict=False), 1):
                run.write(f"{topic} Q0 D{document} {rank} {score:.4f} system\n")
            for document in rng.sample(documents[:depth], judged // 3) + documents[depth:]:
                qrels.write(f"{topic} 0 D{document} {rng.choice((0, 0, 1, 2))}\n")
    return [str(path) for path in paths]


def timed(*arguments: str) -> tuple[float, str]:
    outputs = []
    command = [sys.executable, "-m", *arguments]
    median = seconds(lambda: outputs.append(subprocess.check_output(command, text=True)), 3)
    return median, outputs[0]


def row(topics: int, depth: int, judged: int) -> list[str]:
    files = write_files(topics, depth, judged)
    ours, printed = timed("nearword", "eval", *files, "-m", " ".join(MEASURES), "--json")
    theirs, expected = timed("ir_measures", *files, *MEASURES, "--places", "9")
    means = json.loads(printed)
    gap = max(abs(means[name] - float(v)) for name, v in map(str.split, expected.splitlines()))
    shape = f"{topics:,} x {depth:,} hits, {judged} judged"
    return [shape, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x", f"{gap:.0e}"]


if __name__ == "__main__":
    shapes = [(1000, 1000, 100), (10_000, 100, 6), (50, 1000, 300)]
    header = ["Topics", "nearword", "ir_measures", "Speed", "Largest gap in a mean"]
    print_table(header, (row(*shape) for shape in shapes))
