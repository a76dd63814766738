import pytest

from nearword.embeddings.options import TrainingOptions
from nearword.errors import UsageError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "word2vec"}, "--model must be one of skipgram, cbow"),
        ({"model": None}, "--model must be"),
        ({"dim": 0}, "--dim must be a whole number"),
        ({"window": 2.5}, "--window must be a whole number"),
        ({"seed": -1}, "--seed must be"),
        ({"rate": float("nan")}, "--rate must be"),
        ({"sample": 1}, "--sample must be"),
        ({"phrases": "yes"}, "--phrases must be"),
        ({"model": "glove", "loss": "nce"}, "--loss does not apply to --model glove"),
        ({"model": "lsa", "window": 3}, "--window does not apply to --model lsa"),
        ({"count_cap": 100}, "--count-cap does not apply to --model skipgram; it is for svd"),
        ({"weigh_by_distance": False}, "--weigh-by-distance does not apply"),
        ({"loss": "softmax", "negative": 5}, "--negative does not apply to --loss softmax"),
        ({"model": "rnnlm", "loss": "hinge"}, "gives probabilities"),
        ({"model": "svd", "device": "cuda"}, "--device does not apply"),
        ({"device": "cuda", "loss": "nce"}, "negative only"),
        ({"device": "cuda", "dim": 513}, "up to 512"),
    ],
)
def test_senseless_options_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        TrainingOptions(**options)


def test_defaults_fill_only_what_is_open_and_applies():
    filled = TrainingOptions("svd", dim=8).with_defaults(dim=128, window=7, rate=0.05)
    assert filled == TrainingOptions("svd", dim=8, window=7)
