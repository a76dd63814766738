"""Skip-gram, CBOW and hierarchical softmax beside gensim's `corpus_file` mode, on Wikipedia.

Both sides get the same tokens and settings, and are timed from a known vocabulary to vectors.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from gensim.models import Word2Vec

from benchmarks.common import data, print_table, records, wikipedia
from nearword.core.threads import thread_count
from nearword.embeddings.evaluation import evaluate
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.training import train
from nearword.embeddings.vectors import WordVectors
from nearword.text.analysis.tokeniser import tokenise

# Our options, and gensim's. Its CBOW gets the word2vec tool's rate; ours keeps its default.
CASES = {
    "skipgram": ({}, {"sg": 1}),
    "cbow": ({"model": "cbow"}, {"sg": 0, "alpha": 0.05}),
    "hierarchical": ({"loss": "hierarchical"}, {"sg": 1, "hs": 1, "negative": 0}),
}


def ours(stream, options):
    start = time.perf_counter()
    vectors = train(stream, options).vectors
    return time.perf_counter() - start, vectors


def gensim(stream, corpus, epochs, settings):
    model = Word2Vec(vector_size=100, window=5, workers=thread_count(), **settings)
    model.build_vocab_from_freq(dict(zip(stream.vocabulary, stream.counts.tolist(), strict=True)))
    start = time.perf_counter()
    model.train(corpus_file=str(corpus), total_words=len(stream.tokens), epochs=epochs)
    return time.perf_counter() - start, model.wv[stream.vocabulary]


def compare(name, stream, corpus, epochs):
    def accuracy(vectors):
        scores = evaluate(WordVectors(stream.vocabulary, vectors), questions)
        return f"{scores[-1].value:.3f}"

    questions, (settings, peer_settings) = data() / "words/questions-words.txt", CASES[name]
    options = TrainingOptions(dim=100, window=5, epochs=epochs, threads=thread_count(), **settings)
    train(tokenise(["compile the kernels"]), options)
    single, _ = ours(stream, replace(options, threads=1))
    seconds, vectors = ours(stream, options)
    peer_seconds, peer_vectors = gensim(stream, corpus, epochs, peer_settings)
    millions = epochs * len(stream.tokens) / 1e6
    speeds = f"{millions / seconds:.2f}", f"{millions / peer_seconds:.2f}"
    ratios = f"{peer_seconds / seconds:.1f}x", f"{single / seconds:.2f}x"
    return name, *speeds, *ratios, accuracy(vectors), accuracy(peer_vectors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--passages", type=int, help="default: all")
    arguments = parser.parse_args()
    passages = records(wikipedia())[: arguments.passages]
    stream = tokenise(f"{each['title']} {each['text']}" for each in passages).frequent(5)
    print(f"{len(stream.tokens):,} words, {thread_count()} threads")
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        with corpus.open("w", encoding="utf-8") as file:
            for start, stop in zip(stream.starts, stream.starts[1:], strict=False):
                words = map(stream.vocabulary.__getitem__, stream.tokens[start:stop].tolist())
                print(" ".join(words), file=file)
        header = "Model", "M words/s", "gensim", "Ratio", "Over one thread", "Analogies", "gensim"
        cases = arguments.case or CASES
        print_table(header, (compare(name, stream, corpus, arguments.epochs) for name in cases))


if __name__ == "__main__":
    main()
