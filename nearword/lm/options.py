"""How to train a language model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from nearword.embeddings.options import LANGUAGE_MODELS, ProbabilityLoss, TrainingOptions
from nearword.errors import UsageError

PartName = Literal["ngram", "nnlm", "rnnlm"]

DEFAULT_ORDER = 3
MOST_ORDER = 5
NEURAL_VOCABULARY = 10_000
NEURAL_OPTIONS = ("loss", "dim", "window", "negative", "epochs", "rate", "seed", "threads")


@dataclass(frozen=True)
class LanguageModelOptions:
    """The choices of a training run. Several `models` make a mixture."""

    models: Sequence[PartName] = ("ngram",)
    weights: Sequence[float] | None = None  # one for each model; None fits them
    order: int | None = None
    vocabulary: int | None = None  # the most words to know
    min_count: int | None = None
    # For the neural models, as in `TrainingOptions`.
    loss: ProbabilityLoss | None = None
    dim: int | None = None
    window: int | None = None
    negative: int | None = None
    epochs: int | None = None
    rate: float | None = None
    seed: int | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        models, names = self.models, get_args(PartName)
        if not models or len(set(models) & set(names)) != len(models):
            raise UsageError(f"--model takes each of {', '.join(names)} at most once, not {models}")
        if self.weights is not None and (
            len(self.weights) != len(models) or not all(0 < w < math.inf for w in self.weights)
        ):
            raise UsageError("give one --weight, above 0, for each --model; or none, to fit them")
        if self.order is not None and "ngram" not in models:
            raise UsageError("--order is for --model ngram; the neural models take --window")
        if self.order not in (None, *range(1, MOST_ORDER + 1)):
            raise UsageError(f"--order must be from 1 to {MOST_ORDER}, not {self.order}")
        if self.vocabulary is not None and self.vocabulary < 1:
            raise UsageError(f"--vocabulary must be at least 1, not {self.vocabulary}")
        self.for_network("nnlm")  # checks their values
        for name in NEURAL_OPTIONS:
            if getattr(self, name) is not None and not self.is_neural:
                raise UsageError(f"--{name} does not apply to --model ngram; it is for nnlm, rnnlm")

    @property
    def is_neural(self) -> bool:
        """Whether a network is among the models."""
        return any(model in LANGUAGE_MODELS for model in self.models)

    def for_network(self, model: Any) -> TrainingOptions:
        """The options of one of the neural models."""
        values = {name: getattr(self, name) for name in (*NEURAL_OPTIONS, "min_count")}
        return TrainingOptions(model, **{k: v for k, v in values.items() if v is not None})
