"""How to train a language model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Annotated, Any, Literal, get_args

from nearword.embeddings.options import (
    LANGUAGE_MODELS,
    TRAINING_FIELDS,
    Bounds,
    ProbabilityLoss,
    Spec,
    TrainingOptions,
    spec_of,
)
from nearword.errors import UsageError

SubmodelName = Literal["ngram", "nnlm", "rnnlm"]

DEFAULT_ORDER = 3
MAX_ORDER = 5
NEURAL_VOCABULARY = 10_000

_ORDER = Spec(
    f"ngram: its length, 1 to {MAX_ORDER}.  [default: {DEFAULT_ORDER}]",
    Bounds(f"from 1 to {MAX_ORDER}", lambda x: x in range(1, MAX_ORDER + 1)),
)
_VOCABULARY = Spec(
    f"The most words to know.  [default: all; {NEURAL_VOCABULARY} with a network]",
    Bounds("at least 1 and a whole number", lambda x: isinstance(x, Integral) and int(x) >= 1),
)


@dataclass(frozen=True)
class LanguageModelOptions:
    """The choices of a training run. Several `models` make a linear interpolation."""

    models: Sequence[SubmodelName] = ("ngram",)
    weights: Sequence[float] | None = None  # one for each model; None fits them
    order: Annotated[int | None, _ORDER] = None
    vocabulary: Annotated[int | None, _VOCABULARY] = None
    # The rest take their bounds and help from `TrainingOptions`.
    min_count: int | None = None
    loss: ProbabilityLoss | None = None
    dim: int | None = None
    window: int | None = None
    negative: int | None = None
    epochs: int | None = None
    rate: float | None = None
    seed: int | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        models, names = self.models, get_args(SubmodelName)
        if not models or len(set(models) & set(names)) != len(models):
            raise UsageError(f"--model takes each of {', '.join(names)} at most once, not {models}")
        if self.weights is not None and (
            len(self.weights) != len(models) or not all(0 < w < math.inf for w in self.weights)
        ):
            raise UsageError("give one --weight, above 0, for each --model; or none, to fit them")
        if self.order is not None and "ngram" not in models:
            raise UsageError("--order is for --model ngram; the neural models take --window")
        given = self._given()
        for name, value in given.items():
            spec_of(LM_FIELDS[name]).bounds.check(name, value)
        self.for_network("nnlm")  # checks that they fit together
        for name in given:
            if name in TRAINING_FIELDS and name != "min_count" and not self.is_neural:
                raise UsageError(f"--{name} does not apply to --model ngram; it is for nnlm, rnnlm")

    @property
    def is_neural(self) -> bool:
        """Whether a network is among the models."""
        return any(model in LANGUAGE_MODELS for model in self.models)

    def for_network(self, model: Any) -> TrainingOptions:
        """The options of one of the neural models."""
        shared = {name: value for name, value in self._given().items() if name in TRAINING_FIELDS}
        return TrainingOptions(model, **shared)

    def _given(self) -> dict[str, Any]:
        return {name: value for name in LM_FIELDS if (value := getattr(self, name)) is not None}


# The field that declares each option, but for the two lists.
LM_FIELDS = {
    field.name: TRAINING_FIELDS.get(field.name, field)
    for field in fields(LanguageModelOptions)
    if field.name not in ("models", "weights")
}
