"""The options of training, which `train`, `index` and `lm train` share."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import Field
from functools import wraps
from typing import Annotated, Any, Literal, get_args

from typer import Option

from nearword.embeddings.options import TRAINING_FIELDS, ModelName, spec_of

Command = Callable[..., None]


def _typer_option(field: Field[Any]) -> Any:
    """A field's flag. Its value is None unless given, so the help has to state the default."""
    default = f"  [default: {field.default}]" if field.default else ""
    return Option(help=spec_of(field).help + default)


ModelOrNone = Annotated[Literal[ModelName, "none"] | None, _typer_option(TRAINING_FIELDS["model"])]


def with_training_options(
    fields: Mapping[str, Field[Any]] = TRAINING_FIELDS, /, **overrides: Any
) -> Callable[[Command], Command]:
    """Give a command a flag for each field. `overrides` replace the annotations of some.

    Its parameter `training` receives those that the user gave, by field name:

        @with_training_options(model=ModelOrNone)
        def index(sources: Sources, training: dict[str, Any]) -> None: ...
    """
    offered: dict[str, Any] = {
        name: Annotated[get_args(field.type)[0] | None, _typer_option(field)]
        for name, field in fields.items()
    }
    offered |= overrides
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
