"""How to train word vectors.

Each option is declared once, as a field of `TrainingOptions`. Its checks and its command-line flag
are derived from the field. `nearword --help` imports this module, so it must not import numpy.
"""

import math
from collections.abc import Callable
from dataclasses import Field, dataclass, fields, replace
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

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
_ITERATIVE = (*_PREDICTIVE, "glove")


class Bounds(NamedTuple):
    """The values that an option accepts: in words, for an error message, and as a test."""

    wanted: str
    accepts: Callable[[Any], bool]

    def check(self, name: str, value: Any) -> None:
        """Refuse a value that the option `name` does not accept."""
        if not self.accepts(value):
            raise UsageError(f"{flag(name)} must be {self.wanted}, not {value!r}")


def _one_of(literal: Any) -> Bounds:
    return Bounds("one of " + ", ".join(get_args(literal)), get_args(literal).__contains__)


def _whole(low: int, high: int) -> Bounds:
    wanted = f"a whole number from {low} to {high:,}"
    return Bounds(wanted, lambda x: isinstance(x, Integral) and low <= int(x) <= high)


_BOOLEAN = Bounds("true or false", lambda x: isinstance(x, bool))
_FRACTION = Bounds("at least 0 and below 1", lambda x: isinstance(x, Real) and 0 <= float(x) < 1)
_POSITIVE = Bounds("a number above 0", lambda x: isinstance(x, Real) and 0 < float(x) < math.inf)


class Spec(NamedTuple):
    """An option's help, its bounds and the models that take it. It annotates the option's field."""

    help: str
    bounds: Bounds
    models: tuple[str, ...] = get_args(ModelName)


@dataclass(frozen=True)
class TrainingOptions:
    """The choices of a training run. None leaves one to the model and the size of the text.

    A value that makes no sense, or that the model would not use, is a `UsageError`.
    """

    model: Annotated[ModelName, Spec("The word model.", _one_of(ModelName))] = "skipgram"
    loss: Annotated[
        LossName | None, Spec("What a predictive model minimises.", _one_of(LossName), _PREDICTIVE)
    ] = None
    dim: Annotated[int | None, Spec("Numbers in each vector.", _whole(1, 10_000))] = None
    window: Annotated[
        int | None,
        Spec("How many words away a context reaches.", _whole(1, 1000), (*_ITERATIVE, "svd")),
    ] = None
    negative: Annotated[
        int | None, Spec("Noise words for each true one.", _whole(1, 1000), _PREDICTIVE)
    ] = None
    sample: Annotated[
        float | None,
        Spec("Thin out words above this share of the text; 0 keeps all.", _FRACTION, _WORD2VEC),
    ] = None
    epochs: Annotated[int | None, Spec("Passes over the text.", _whole(1, 10**5), _ITERATIVE)] = (
        None
    )
    rate: Annotated[float | None, Spec("The first learning rate.", _POSITIVE, _ITERATIVE)] = None
    min_count: Annotated[
        int | None, Spec("Words seen less often get no vector.", _whole(1, 2**62))
    ] = None
    phrases: Annotated[
        bool, Spec("Join words that keep together, as in mountain_view.", _BOOLEAN)
    ] = False
    seed: Annotated[int, Spec("Where random numbers start.", _whole(0, 2**32 - 1))] = 1
    threads: Annotated[
        int | None,
        Spec("Threads to use.  [default: all cores; one trains a small text]", _whole(1, 4096)),
    ] = None
    device: Annotated[
        Device, Spec("Where skipgram and cbow train.", _one_of(Device), _WORD2VEC)
    ] = "cpu"
    weighting: Annotated[
        Weighting | None, Spec("svd: what counts are turned into.", _one_of(Weighting), ("svd",))
    ] = None
    count_cap: Annotated[
        float | None, Spec("svd: the most that a count may be.", _POSITIVE, ("svd",))
    ] = None
    drop_function_words: Annotated[
        bool, Spec("svd: do not count function words.", _BOOLEAN, ("svd",))
    ] = False
    weigh_by_distance: Annotated[
        bool | None, Spec("svd, glove: count near words for more.", _BOOLEAN, ("svd", "glove"))
    ] = None

    def __post_init__(self) -> None:
        for name, field in TRAINING_FIELDS.items():
            if (value := getattr(self, name)) != field.default:
                spec_of(field).bounds.check(name, value)
                if refusal := self._refusal(name):
                    raise UsageError(refusal)
        if self.model in LANGUAGE_MODELS and self.loss not in (None, *PROBABILITY_LOSSES):
            losses = ", ".join(PROBABILITY_LOSSES)
            raise UsageError(f"{self.model} needs a loss that gives probabilities: {losses}")
        if self.device == "cuda" and self.loss not in (None, "negative"):
            raise UsageError(f"--device cuda trains with --loss negative only, not {self.loss}")
        if self.device == "cuda" and (self.dim or 0) > CUDA_MAX_DIM:
            raise UsageError(f"--device cuda takes a --dim of up to {CUDA_MAX_DIM}, not {self.dim}")

    def takes(self, name: str) -> bool:
        """Whether the model, with its loss, uses this option."""
        return self._refusal(name) is None

    def with_defaults(self, **defaults: Any) -> Self:
        """These options, with a default for each that is None and that the model takes."""
        options = self
        for name, value in defaults.items():
            if getattr(options, name) is None and options.takes(name):
                options = replace(options, **{name: value})
        return options

    def _refusal(self, name: str) -> str | None:
        """Why the model or its loss has no use for this option, or None if they use it."""
        if self.model not in (models := spec_of(TRAINING_FIELDS[name]).models):
            chosen, users = f"--model {self.model}", models
        elif name == "negative" and self.loss not in (None, *SAMPLING_LOSSES):
            chosen, users = f"--loss {self.loss}", SAMPLING_LOSSES
        else:
            return None
        return f"{flag(name)} does not apply to {chosen}; it is for {', '.join(users)}"


TRAINING_FIELDS = {field.name: field for field in fields(TrainingOptions)}


def spec_of(field: Field[Any]) -> Spec:
    """The `Spec` in a field's annotation."""
    spec: Spec = get_args(field.type)[1]
    return spec


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")
