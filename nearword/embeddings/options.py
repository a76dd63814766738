"""How to train word vectors."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

from nearword.errors import UsageError

ModelName = Literal["skipgram", "cbow", "glove", "svd", "lsa", "nnlm", "rnnlm"]
LossName = Literal["negative", "hierarchical", "nce", "hinge", "softmax"]
ProbabilityLoss = Literal["nce", "hierarchical", "softmax"]
Device = Literal["cpu", "cuda"]
Weighting = Literal["raw", "log", "ppmi", "coals"]

LANGUAGE_MODELS = ("nnlm", "rnnlm")
PROBABILITY_LOSSES = get_args(ProbabilityLoss)
SAMPLING_LOSSES = ("negative", "nce", "hinge")
DEFAULT_DIM = 100
DEFAULT_WINDOW = 5
GLOVE_WINDOW = 10
CUDA_MAX_DIM = 512

_WORD2VEC = ("skipgram", "cbow")
_PREDICTIVE = (*_WORD2VEC, *LANGUAGE_MODELS)
# The models that take each option. Every model takes the others.
_TAKEN_BY = {
    "loss": _PREDICTIVE,
    "window": (*_PREDICTIVE, "glove", "svd"),
    "negative": _PREDICTIVE,
    "sample": _WORD2VEC,
    "epochs": (*_PREDICTIVE, "glove"),
    "rate": (*_PREDICTIVE, "glove"),
    "device": _WORD2VEC,
    "weighting": ("svd",),
    "count_cap": ("svd",),
    "drop_function_words": ("svd",),
    "weigh_by_distance": ("svd", "glove"),
}
_CHOICES = {"model": ModelName, "loss": LossName, "device": Device, "weighting": Weighting}
_WHOLE_NUMBERS = {
    "dim": (1, 10_000),
    "window": (1, 1000),
    "negative": (1, 1000),
    "epochs": (1, 100_000),
    "min_count": (1, 2**62),
    "seed": (0, 2**32 - 1),
    "threads": (1, 4096),
}


@dataclass(frozen=True)
class TrainingOptions:
    """The choices of a training run. None leaves one to the model and the size of the text.

    A value that makes no sense, or that the model would not use, is a `UsageError`.
    """

    model: ModelName = "skipgram"
    loss: LossName | None = None
    dim: int | None = None
    window: int | None = None
    negative: int | None = None
    sample: float | None = None
    epochs: int | None = None
    rate: float | None = None
    min_count: int | None = None
    phrases: bool = False
    seed: int = 1
    threads: int | None = None
    device: Device = "cpu"
    # For `svd`, and the last of them for `glove` too.
    weighting: Weighting | None = None
    count_cap: float | None = None
    drop_function_words: bool = False
    weigh_by_distance: bool | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                _check_value(field.name, value)
                if not self.takes(field.name):
                    raise UsageError(self._refusal(field.name))
        if self.model in LANGUAGE_MODELS and self.loss not in (None, *PROBABILITY_LOSSES):
            losses = ", ".join(PROBABILITY_LOSSES)
            raise UsageError(f"{self.model} needs a loss that gives probabilities: {losses}")
        if self.device == "cuda" and self.loss not in (None, "negative"):
            raise UsageError(f"--device cuda trains with --loss negative only, not {self.loss}")
        if self.device == "cuda" and (self.dim or 0) > CUDA_MAX_DIM:
            raise UsageError(f"--device cuda takes a --dim of up to {CUDA_MAX_DIM}, not {self.dim}")

    def takes(self, name: str) -> bool:
        """Whether the model, with its loss, uses this option."""
        if name == "negative" and self.loss not in (None, *SAMPLING_LOSSES):
            return False
        return self.model in _TAKEN_BY.get(name, (self.model,))

    def with_defaults(self, **defaults: Any) -> Self:
        """These options, with a default for each that is None and that the model takes."""
        options = self
        for name, value in defaults.items():
            if getattr(options, name) is None and options.takes(name):
                options = replace(options, **{name: value})
        return options

    def _refusal(self, name: str) -> str:
        if self.model in _TAKEN_BY[name]:
            chosen, users = f"--loss {self.loss}", ", ".join(SAMPLING_LOSSES)
        else:
            chosen, users = f"--model {self.model}", ", ".join(_TAKEN_BY[name])
        return f"{flag(name)} does not apply to {chosen}; it is for {users}"


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")


def _check_value(name: str, value: Any) -> None:
    if name in _CHOICES:
        choices = get_args(_CHOICES[name])
        valid, wanted = value in choices, "one of " + ", ".join(choices)
    elif name in _WHOLE_NUMBERS:
        low, high = _WHOLE_NUMBERS[name]
        valid = isinstance(value, Integral) and low <= int(value) <= high
        wanted = f"a whole number from {low} to {high:,}"
    elif name == "sample":
        valid, wanted = isinstance(value, Real) and 0 <= float(value) < 1, "at least 0 and below 1"
    elif name in ("rate", "count_cap"):
        valid, wanted = isinstance(value, Real) and 0 < float(value) < math.inf, "a number above 0"
    else:
        valid, wanted = isinstance(value, bool), "true or false"
    if not valid:
        raise UsageError(f"{flag(name)} must be {wanted}, not {value!r}")
