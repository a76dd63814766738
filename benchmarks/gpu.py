"""Training on a GPU beside training on all of its host's cores, on Wikipedia.

Each is timed from a token stream in the host's memory to vectors there, with its kernels compiled.
"""

import statistics
import time
from dataclasses import replace

from benchmarks.common import data, print_table, records, wikipedia
from nearword.core.threads import thread_count
from nearword.embeddings.evaluation import evaluate
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.training import train
from nearword.embeddings.vectors import WordVectors
from nearword.text.analysis.tokeniser import tokenise

SEEDS = 1, 2, 3
EPOCHS = 5


def measure(stream, options):
    """The median speed in millions of words a second, and the mean analogy accuracy."""
    train(tokenise(["compile the kernels"]), options)
    speeds, accuracies = [], []
    for seed in SEEDS:
        start = time.perf_counter()
        vectors = train(stream, replace(options, seed=seed)).vectors
        speeds.append(EPOCHS * len(stream.tokens) / (time.perf_counter() - start) / 1e6)
        questions = data() / "words/questions-words.txt"
        accuracies.append(evaluate(WordVectors(stream.vocabulary, vectors), questions)[-1].value)
    return statistics.median(speeds), statistics.mean(accuracies)


def compare(stream, model, dim):
    options = TrainingOptions(model, dim=dim, window=5, negative=5, epochs=EPOCHS)
    gpu, gpu_accuracy = measure(stream, replace(options, device="cuda"))
    cpu, cpu_accuracy = measure(stream, replace(options, threads=thread_count()))
    speeds = f"{gpu:.0f}", f"{cpu:.1f}", f"{gpu / cpu:.1f}x"
    return model, dim, *speeds, f"{gpu_accuracy:.3f}", f"{cpu_accuracy:.3f}"


def main():
    passages = records(wikipedia())
    stream = tokenise(f"{each['title']} {each['text']}" for each in passages).frequent(5)
    print(f"{len(stream.tokens):,} words, {thread_count()} threads")
    header = "Model", "Dimensions", "GPU, M words/s", "CPU", "Ratio", "Analogies, GPU", "CPU"
    cases = ("skipgram", 128), ("cbow", 128), ("skipgram", 512)
    print_table(header, (compare(stream, *case) for case in cases))


if __name__ == "__main__":
    main()
