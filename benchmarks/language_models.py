"""Perplexity of each language model: a million words of Wikipedia, and a vocabulary of 10,000."""

import json
import time
from itertools import islice

from benchmarks.common import print_table, wikipedia
from nearword.lm.model import LanguageModel
from nearword.lm.options import LanguageModelOptions
from nearword.lm.training import train_language_model

TRAINING_PASSAGES, HELD_OUT_PASSAGES = 4000, 300
CASES = {
    **{f"{order}-gram": {"order": order} for order in range(1, 6)},
    "nnlm": {"models": ["nnlm"]},
    "rnnlm": {"models": ["rnnlm"]},
    "rnnlm, hierarchical": {"models": ["rnnlm"], "loss": "hierarchical"},
}


def rows(training, held_out):
    models = {}
    for name, settings in CASES.items():
        options = LanguageModelOptions(vocabulary=10_000, **settings)
        train_language_model("compile the kernels", options)
        start = time.process_time()
        model = models[name] = train_language_model(training, options)
        seconds = time.process_time() - start
        yield name, f"{model.perplexity(held_out).perplexity:.1f}", f"{seconds:.1f}"
    for name in ("nnlm", "rnnlm"):
        parts = [*models[name].parts, *models["3-gram"].parts]
        mixture = LanguageModel(models[name].words, parts, [1, 1])
        yield f"{name} and 3-gram, half each", f"{mixture.perplexity(held_out).perplexity:.1f}", ""


def main():
    with wikipedia().open("rb") as lines:
        training = [json.loads(line)["text"] for line in islice(lines, TRAINING_PASSAGES)]
        held_out = [json.loads(line)["text"] for line in islice(lines, HELD_OUT_PASSAGES)]
    print_table(("Model", "Perplexity", "CPU seconds to train"), rows(training, held_out))


if __name__ == "__main__":
    main()
