"""What every trainer returns."""

from dataclasses import dataclass

from nearword.arrays import Floats


@dataclass(frozen=True)
class Weights:
    """A trained model's vectors, a row for each entry of its stream's vocabulary."""

    vectors: Floats
    contexts: Floats | None = None  # the output vectors, where they share the space of `vectors`
    losses: tuple[float, ...] = ()  # by epoch
    reproducible: bool = True  # False when threads raced
