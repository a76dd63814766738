from dataclasses import fields
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from nearword.commands.training_options import ModelOrNone, with_training_options
from nearword.embeddings.options import TrainingOptions, flag

TEXT = "Cats chase mice in the café. " * 50


@pytest.fixture
def text(cli):
    Path("text.txt").write_text(TEXT, "utf-8")
    return "text.txt"


@pytest.mark.parametrize("output", ["out.bin", "out.txt", "out.vec"])
def test_gensim_reads_the_vectors(gensim, cli, text, output):
    done = cli("train", text, "-o", output, "--model", "cbow", "--dim", 6, "--epochs", 3)
    assert (done.status, done.out) == (0, "")
    assert len(done.err.split("Loss of cbow by epoch:")[1].splitlines()[0].split()) == 3
    read = gensim.KeyedVectors.load_word2vec_format(output, binary=output == "out.bin")
    assert {"cats", "the", "café"} <= set(read.index_to_key)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-o", "old.bin", "--model", "lsa", "--window", 3], 2, "--window does not apply"),
        (["-o", "old.bin", "--rate", 1000, "--sample", 0], 1, "diverged"),
        (["-o", "old.bin", "--min-count", 1000], 1, "no word occurs 1000 times"),
        (["missing.txt", "-o", "old.bin"], 1, "missing.txt"),
        (["-o", "text.txt"], 2, "also a source"),
        (["-o", "nowhere/out.bin"], 2, "nowhere is not a folder"),
        (["-o", "."], 2, "is a folder"),
    ],
)
def test_a_failure_is_one_message_and_loses_nothing(cli, text, arguments, status, message):
    Path("old.bin").write_text("old")
    done = cli("train", text, *arguments)
    assert done.status == status and message in done.err.splitlines()[-1]
    assert Path("old.bin").read_text() == "old" and Path(text).read_text("utf-8") == TEXT


@pytest.mark.parametrize("command", ["train", "index"])
def test_help_offers_every_option_and_states_defaults(cli, command):
    shown = " ".join(cli(command, "--help").out.split())
    assert all(f"{flag(field.name)} " in shown for field in fields(TrainingOptions))
    assert "The word model. [default: skipgram]" in shown and "start. [default: 1]" in shown


def test_only_the_given_options_arrive():
    app, received = typer.Typer(), []

    @app.command()
    @with_training_options(model=ModelOrNone)
    def command(name: str, training: dict) -> None:
        received.append((name, training))

    CliRunner().invoke(app, ["a"])
    CliRunner().invoke(app, ["b", "--model", "none", "--seed", "0", "--no-phrases"])
    assert received == [("a", {}), ("b", {"model": "none", "seed": 0, "phrases": False})]
