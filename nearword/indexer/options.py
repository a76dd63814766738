"""How to build an index."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any, Self

from nearword.arrays import native
from nearword.embeddings.options import TrainingOptions, flag
from nearword.errors import UsageError
from nearword.store.manifest import NO_MODEL, OWN_ENCODER, Manifest
from nearword.text.analysis.languages import parse_languages

DEFAULT_DIM = 128
DEFAULT_WINDOW = 7
RUN_OPTIONS = ("threads", "device")  # they say how to work, so the index does not keep them
_TRAINING = [each.name for each in fields(TrainingOptions)]
_NEED_MODEL = sorted({*_TRAINING, "vectors"} - {"model", "threads", "seed"})
_LEARNING = {*_TRAINING} - {"threads", "seed", "min_count", "phrases"}
_KINDS: dict[str, tuple[Any, str]] = {
    "language": (str, "a string such as 'de,en'"),
    "vectors": (str | PathLike, "a path"),
    "encoder": ((str, PathLike, Callable), "a model's name or folder, or a function"),
    "shards": (int, "a whole number"),
    **dict.fromkeys(("stem", "refine", "passages"), (bool, "true or false")),
}


@dataclass(frozen=True)
class IndexOptions:
    """What the user chose, checked."""

    training: TrainingOptions | None
    language: str | None = None  # None: guess it
    stem: bool = True
    refine: bool = True  # whether the inverse cloze task tunes the word vectors
    passages: bool = False  # whether records are split too, as files always are
    vectors: str | None = None
    encoder: str | None = None
    shards: int = 1

    @classmethod
    def of(cls, chosen: Mapping[str, Any]) -> Self:
        """The options for flat keyword arguments, as `Index.build` takes them."""
        own = [each.name for each in fields(cls) if each.name != "training"]
        if unknown := chosen.keys() - {*own, *_TRAINING}:
            known = ", ".join(own + _TRAINING)
            raise UsageError(f"unknown option {min(unknown)!r}; the options are {known}")
        training = None
        if chosen.get("model") != NO_MODEL:
            given = TrainingOptions(**{key: chosen[key] for key in _TRAINING if key in chosen})
            training = given.with_defaults(dim=DEFAULT_DIM, window=DEFAULT_WINDOW)
        elif useless := [name for name in _NEED_MODEL if name in chosen]:
            raise UsageError(f"{flag(useless[0])} does not apply to --model none")
        if "vectors" in chosen and (useless := sorted(chosen.keys() & _LEARNING)):
            raise UsageError(f"{flag(useless[0])} does not apply to --vectors, which are trained")
        if chosen.get("shards", 1) < 1:
            raise UsageError("--shards must be at least 1")
        return cls(training, **{key: chosen[key] for key in own if key in chosen})

    def flat(self) -> dict[str, Any]:
        """Every option that has a value, defaults included."""
        own = asdict(self)
        del own["training"]
        training: dict[str, Any] = {"model": NO_MODEL}
        if self.training:
            training = asdict(self.training)
        if self.vectors:
            training = {name: training[name] for name in training if name not in _LEARNING}
        return {
            name: value
            for name, value in (training | own).items()
            if value is not None and name not in RUN_OPTIONS
        }


def normalised(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, in the form that the manifest keeps."""
    chosen = {name: native(value) for name, value in options.items() if value is not None}
    for name, (kind, wanted) in _KINDS.items():
        if name in chosen and not isinstance(chosen[name], kind):
            raise UsageError(f"{flag(name)} must be {wanted}, not {chosen[name]!r}")
    if "language" in chosen:
        chosen["language"] = ",".join(parse_languages(chosen["language"]))
    if "vectors" in chosen:
        chosen["vectors"] = str(Path(chosen["vectors"]).absolute())
    if "encoder" in chosen:
        chosen["encoder"] = _encoder_name(chosen["encoder"])
    return chosen


def _encoder_name(encoder: Any) -> str:
    """A folder's absolute path, or a model's name on the hub."""
    if callable(encoder):
        return OWN_ENCODER
    if isinstance(encoder, PathLike) or (encoder and Path(encoder).is_dir()):
        return os.path.normpath(Path(encoder).absolute())
    return str(encoder)


def rebuilt(before: Mapping[str, Any], chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The options after a rebuild: the chosen ones, and the earlier ones that still apply."""
    options = dict(chosen)
    for name, value in sorted(normalised(before).items(), key=lambda option: option[0] != "model"):
        try:
            IndexOptions.of({name: value} | options)
        except UsageError:
            continue
        options.setdefault(name, value)
    return options


def refuse_changes(manifest: Manifest, chosen: Mapping[str, Any]) -> None:
    """Options that differ from the index's are never ignored."""
    current = IndexOptions.of(normalised(manifest.options)).flat()
    if manifest.analyzer:
        current.setdefault("language", ",".join(manifest.analyzer.languages))
    for name, value in chosen.items():
        if value != current.get(name):
            raise UsageError(
                f"the index was built with {name}={current.get(name, 'its default')}, not {value}. "
                "Add --rebuild to build it again from its stored documents."
            )
