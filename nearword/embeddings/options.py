"""How to train word vectors."""

from dataclasses import dataclass
from typing import Literal

ModelName = Literal["skipgram", "cbow", "glove", "svd", "lsa", "nnlm", "rnnlm"]
LossName = Literal["negative", "hierarchical", "nce", "hinge", "softmax"]
Device = Literal["cpu", "cuda"]


@dataclass(frozen=True)
class TrainingOptions:
    """The choices of a training run. None leaves one to the model and the size of the text."""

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
    weighting: Literal["raw", "log", "ppmi", "coals"] | None = None
    count_cap: float | None = None
    drop_function_words: bool = False
    weigh_by_distance: bool | None = None
