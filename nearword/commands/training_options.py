"""The options of training, which `train`, `index` and `lm train` share."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Option

from nearword.embeddings.options import Device, LossName, ModelName, Weighting

Command = Callable[..., None]

_MODEL = Option(help="The word model.  [default: skipgram]")
ModelOrNone = Annotated[Literal[ModelName, "none"] | None, _MODEL]

# One for each field of `TrainingOptions`.
OPTIONS: dict[str, Any] = {
    "model": Annotated[ModelName | None, _MODEL],
    "loss": Annotated[LossName | None, Option(help="What a predictive model minimises.")],
    "dim": Annotated[int | None, Option(help="Numbers in each vector.")],
    "window": Annotated[int | None, Option(help="How many words away a context reaches.")],
    "negative": Annotated[int | None, Option(help="Noise words for each true one.")],
    "sample": Annotated[
        float | None, Option(help="Thin out words above this share of the text; 0 keeps all.")
    ],
    "epochs": Annotated[int | None, Option(help="Passes over the text.")],
    "rate": Annotated[float | None, Option(help="The first learning rate.")],
    "min_count": Annotated[int | None, Option(help="Words seen less often get no vector.")],
    "phrases": Annotated[
        bool | None, Option(help="Join words that keep together, as in mountain_view.")
    ],
    "seed": Annotated[int | None, Option(help="Where random numbers start.  [default: 1]")],
    "threads": Annotated[
        int | None, Option(help="Threads to use.  [default: all cores; one trains a small text]")
    ],
    "device": Annotated[
        Device | None, Option(help="Where skipgram and cbow train.  [default: cpu]")
    ],
    "weighting": Annotated[Weighting | None, Option(help="svd: what counts are turned into.")],
    "count_cap": Annotated[float | None, Option(help="svd: the most that a count may be.")],
    "drop_function_words": Annotated[bool | None, Option(help="svd: do not count function words.")],
    "weigh_by_distance": Annotated[
        bool | None, Option(help="svd, glove: count near words for more.")
    ],
}


def with_training_options(
    options: Mapping[str, Any] = OPTIONS, /, **overrides: Any
) -> Callable[[Command], Command]:
    """Put these options in the place of a command's parameter `training`.

    It receives a dict of those that the user gave, by field name:

        @with_training_options(model=ModelOrNone)
        def index(sources: Sources, training: dict[str, Any]) -> None: ...
    """
    offered = {**options, **overrides}
    keyword = inspect.Parameter.KEYWORD_ONLY

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in offered if (value := arguments.pop(name)) is not None}
            command(**arguments, training=given)

        own = inspect.signature(command).parameters.values()
        parameters = [each.replace(kind=keyword) for each in own if each.name != "training"]
        parameters += [
            inspect.Parameter(name, keyword, default=None, annotation=annotation)
            for name, annotation in offered.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
