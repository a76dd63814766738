"""From texts to a language model."""

from collections.abc import Iterable

import numpy as np

from nearword.arrays import Array, Ids
from nearword.embeddings.schedule import report_losses
from nearword.errors import InputError
from nearword.lm.descent import train_neural
from nearword.lm.model import LanguageModel, Submodel
from nearword.lm.ngram import KneserNey
from nearword.lm.options import DEFAULT_ORDER, NEURAL_VOCABULARY, LanguageModelOptions
from nearword.lm.sentences import MARKERS, UNKNOWN, encode, read_sentences, spans
from nearword.progress import task

HELD_OUT_FRACTION = 0.05
HELD_OUT_SENTENCES = 2000  # at most
_DEFAULTS = LanguageModelOptions()


def train_language_model(
    texts: Iterable[str], options: LanguageModelOptions = _DEFAULTS
) -> LanguageModel:
    """Train on the sentences of these texts.

    A mixture's weights are fitted on the last few sentences, which its networks never see.
    """
    words, text = _read(texts, options)
    if options.weights is not None or len(options.models) == 1:
        parts = [_train_model(name, text, len(words), options) for name in options.models]
        return LanguageModel(words, parts, options.weights or [1])
    starts, _ = spans(text)
    if len(starts) < 2:
        raise InputError("one sentence is too few to fit a mixture on. Give each model a --weight.")
    cut = starts[-int(np.clip(len(starts) * HELD_OUT_FRACTION, 1, HELD_OUT_SENTENCES))]
    parts = [_train_model(name, text[:cut], len(words), options) for name in options.models]
    weights = fit_weights(np.array([part.probabilities(text[cut - 1 :]) for part in parts]))
    if "ngram" in options.models:  # counting is quick, so count the rest too
        parts[options.models.index("ngram")] = _train_model("ngram", text, len(words), options)
    return LanguageModel(words, parts, weights.tolist())


def fit_weights(probabilities: Array) -> Array:
    """The interpolation weights under which a text is likeliest (Jelinek and Mercer, 1980), by EM.

    A row of `probabilities` holds one model's probability for each word of the text.
    """
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(100):
        weights *= (probabilities / (weights @ probabilities)).mean(axis=1)
        weights += 1e-12  # no model drops out altogether
    return weights


def _read(texts: Iterable[str], options: LanguageModelOptions) -> tuple[list[str], Ids]:
    stream = read_sentences(texts)
    if not stream.rows:
        raise InputError("the sources hold no words to train on")
    # Rare words stand in for the unknown ones, unless the text is too small to spare them.
    min_count = options.min_count or (2 if len(stream.tokens) >= 10_000 else 1)
    limit = options.vocabulary or (NEURAL_VOCABULARY if options.is_neural else None)
    known = np.argsort(-stream.counts, kind="stable")[:limit]
    known = known[stream.counts[known] >= min_count]
    if not len(known):
        raise InputError(f"no word occurs {min_count} times. Try a lower --min-count.")
    ids = np.full(len(stream.vocabulary), UNKNOWN, np.uint32)
    ids[known] = len(MARKERS) + np.arange(len(known))
    return MARKERS + [stream.vocabulary[word] for word in known.tolist()], encode(stream, ids)


def _train_model(name: str, text: Ids, size: int, options: LanguageModelOptions) -> Submodel:
    if name == KneserNey.name:
        with task("Counting n-grams"):
            return KneserNey.train(text, size, options.order or DEFAULT_ORDER)
    model, losses = train_neural(text, size, options.for_network(name))
    report_losses(name, losses)
    return model
