"""`nearword lm`."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option, Typer

from nearword.commands.options import AsJson, IdField, TextFields
from nearword.commands.output import print_json, print_line, print_notice, print_table
from nearword.commands.train import TextSources, check_output, read_texts
from nearword.commands.training_options import with_training_options
from nearword.embeddings.options import ProbabilityLoss
from nearword.lm.options import LM_FIELDS, LanguageModelOptions, SubmodelName

if TYPE_CHECKING:
    from nearword.lm.model import LanguageModel, Prediction

app = Typer(no_args_is_help=True, help="Train and ask next-word language models.")

# typer takes a list of an enum, but not of a Literal.
_Model = StrEnum("_Model", get_args(SubmodelName))  # type: ignore[misc]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from `lm train`.")]


@app.command()
@with_training_options(
    LM_FIELDS,
    loss=Annotated[ProbabilityLoss | None, Option(help="What a network minimises.")],
    min_count=Annotated[int | None, Option(help="Words seen less often become <unk>.")],
)
def train(
    sources: TextSources,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model's file.")],
    training: dict[str, Any],
    models: Annotated[
        list[_Model] | None, Option("--model", help="Repeat it to mix models.  [default: ngram]")
    ] = None,
    weights: Annotated[
        list[float] | None, Option("--weight", help="One for each model.  [default: fitted]")
    ] = None,
    id_field: IdField = None,
    text_fields: TextFields = None,
) -> None:
    """Train a Kneser-Ney model, a neural one, or a mixture."""
    names: Any = [str(model) for model in models or ()] or ["ngram"]
    options = LanguageModelOptions(names, weights or None, **training)
    check_output(output, sources)
    from nearword.lm.training import train_language_model

    model = train_language_model(read_texts(sources, text_fields, id_field), options)
    model.save(output)
    mixture = " + ".join(f"{w:.2f}*{name}" for w, name in zip(model.weights, names, strict=True))
    described = mixture if len(names) > 1 else names[0]
    print_notice(f"Wrote {described}, over {len(model.words):,} words, to {output}.")


@app.command()
def perplexity(
    model: ModelFile,
    sources: TextSources,
    id_field: IdField = None,
    text_fields: TextFields = None,
    as_json: AsJson = False,
) -> None:
    """Measure how well a model predicts held-out text. Lower is better."""
    result = _load(model).perplexity(read_texts(sources, text_fields, id_field))
    if as_json:
        print_json(result._asdict())
    else:
        print_line(
            f"Perplexity {result.perplexity:.1f} on {result.words:,} words in "
            f"{result.sentences:,} sentences; {result.unknown / result.words:.1%} unknown."
        )


@app.command()
def score(
    model: ModelFile,
    text: Annotated[str, Argument(help="A sentence, or several.")],
    as_json: AsJson = False,
) -> None:
    """Show a sentence's probability, word by word."""
    predictions = _load(model).score(text)
    log10 = sum(math.log10(each.probability) for each in predictions)
    if as_json:
        words = [each._asdict() for each in predictions]
        print_json({"text": text, "log10_probability": log10, "words": words})
    else:
        _print_predictions(predictions)
        print_line(f"\nlog10 probability: {log10:.3f}")


@app.command("next")
def next_words(
    model: ModelFile,
    text: Annotated[str, Argument(help="The start of a sentence.")] = "",
    k: Annotated[int, Option("-k", min=1, help="How many words to show.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show the likeliest next words."""
    predictions = _load(model).next_words(text, k)
    if as_json:
        for prediction in predictions:
            print_json(prediction._asdict())
    else:
        _print_predictions(predictions)


def _load(path: Path) -> "LanguageModel":
    from nearword.lm.model import LanguageModel

    return LanguageModel.load(path)


def _print_predictions(predictions: "list[Prediction]") -> None:
    print_table(["word", "probability"], [(word, f"{p:#.3g}") for word, p in predictions])
