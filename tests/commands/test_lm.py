import math
from pathlib import Path

import pytest


@pytest.fixture
def text(cli):
    Path("text.txt").write_text("The cat drinks milk.\nThe dog barks.\n" * 100)
    return "text.txt"


def test_train_then_ask(cli, text):
    mixture = ["--model", "ngram", "--weight", 3, "--model", "rnnlm", "--weight", 1]
    done = cli("lm", "train", text, "-o", "model", *mixture, "--dim", 8, "--order", 2)
    assert done.status == 0
    assert "Loss of rnnlm by epoch" in done.err and "0.75*ngram + 0.25*rnnlm" in done.err

    best, _ = cli("lm", "next", "model", "the cat", "-k", 2, "--json").records
    assert best["word"] == "drinks" and best["probability"] > 0.7
    assert cli("lm", "next", "model", "the cat").out.splitlines()[1].split()[0] == "drinks"

    (scored,) = cli("lm", "score", "model", "The dog barks", "--json").records
    product = math.prod(each["probability"] for each in scored["words"])
    assert scored["log10_probability"] == pytest.approx(math.log10(product))
    assert f"{math.log10(product):.3f}" in cli("lm", "score", "model", "The dog barks").out

    (measured,) = cli("lm", "perplexity", "model", text, "--json").records
    assert measured["perplexity"] < 2 and measured["sentences"] == 200
    assert "700 words in 200 sentences" in cli("lm", "perplexity", "model", text).out


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["next", "text.txt"], 1, "text.txt is not a language model"),
        (["next", "missing"], 1, "missing: cannot be read"),
        (["train", "text.txt", "-o", "model", "--epochs", 2], 2, "does not apply"),
    ],
)
def test_mistakes_get_one_message(cli, text, arguments, status, message):
    done = cli("lm", *arguments)
    assert (done.status, done.out) == (status, "") and message in done.err
