"""N-gram models with interpolated, modified Kneser-Ney smoothing (Chen and Goodman, 1998).

The n-grams of each length are a sorted array of keys, `context * vocabulary + word`, where a
context is the index of an n-gram one shorter. Unigrams are the vocabulary, with one context.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.lm.archive import Archive
from nearword.lm.sentences import END

# For counts of 0, 1, 2 and more, where a text is too small to estimate them.
_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


class Level(NamedTuple):
    """The n-grams of one length. P(word | context) = discounted + backoff * P(word | shorter)."""

    keys: Ints
    discounted: Floats  # by n-gram
    backoffs: Floats  # by context


_STORED_NAMES = ("keys", "shares", "backoffs")  # of a level's fields, in a model file


@dataclass(frozen=True)
class KneserNey:
    """A level for each length of n-gram, from unigrams up."""

    levels: list[Level]
    name = "ngram"

    @classmethod
    def train(cls, text: Ids, size: int, order: int) -> "KneserNey":
        """Count a text whose word ids are all below `size`."""
        levels, keys, contexts = [], np.arange(size), 1
        grams = text.astype(np.int64)  # the n-gram that ends at each position, or -1
        for length in range(1, order):
            positions, context = _contexts(text, grams, length)
            longer_keys, longer = np.unique(context * size + text[positions], return_inverse=True)
            # Continuation counts: an n-gram counts once for each distinct word before it. One that
            # starts a sentence has no such word, and counts each time.
            suffixes = np.empty(len(longer_keys), np.int64)
            suffixes[longer] = grams[positions]
            grams[positions] = -1
            counts = _count(suffixes, len(keys)) + _count(grams[1:], len(keys))
            levels.append(_smooth(keys, counts, size, contexts))
            grams.fill(-1)
            grams[positions], contexts, keys = longer, len(keys), longer_keys
        return cls([*levels, _smooth(keys, _count(grams[1:], len(keys)), size, contexts)])

    def probabilities(self, text: Ids) -> Array:
        """The probability of each word after the first, given those before it."""
        size, grams = len(self.levels[0].keys), text.astype(np.int64)
        result = self._unigrams()[text]
        for length, level in enumerate(self.levels[1:], 1):
            positions, context = _contexts(text, grams, length)
            result[positions] *= level.backoffs[context]
            grams.fill(-1)
            grams[positions] = _find(level.keys, context * size + text[positions])
            result[grams >= 0] += level.discounted[grams[grams >= 0]]
        return result[1:]

    def distribution(self, history: Ids) -> Array:
        """The probability of each word of the vocabulary after `history`, a sentence's start."""
        size, result = len(self.levels[0].keys), self._unigrams()
        grams = history.astype(np.int64)
        for length, level in enumerate(self.levels[1:], 1):
            if length > len(history) or (context := grams[-1]) < 0:
                break
            known = slice(*np.searchsorted(level.keys, [context * size, (context + 1) * size]))
            result *= level.backoffs[context]
            result[level.keys[known] % size] += level.discounted[known]
            grams = _find(level.keys, grams[:-1] * size + history[length:])
        return result

    def arrays(self) -> dict[str, Any]:
        """The model as named arrays, for `load` to read."""
        return {
            f"{length}.{name}": array
            for length, level in enumerate(self.levels, 1)
            for name, array in zip(_STORED_NAMES, level, strict=True)
        }

    @classmethod
    def load(cls, archive: Archive, size: int) -> "KneserNey":
        """A saved model over a vocabulary of this size."""
        levels: list[Level] = []
        while not levels or f"{len(levels) + 1}.keys" in archive:
            stored = archive.within(f"{len(levels) + 1}.")
            keys = stored.array("keys", np.int64, None if levels else size)
            contexts = len(levels[-1].keys) if levels else 1
            stored.require((np.diff(keys, prepend=-1, append=contexts * size) > 0).all(), "keys")
            discounted = stored.array("shares", np.float32, len(keys))
            backoffs = stored.array("backoffs", np.float32, contexts)
            stored.require((discounted >= 0).all() and (backoffs > 0).all(), "shares")
            levels.append(Level(keys, discounted, backoffs))
        return cls(levels)

    def _unigrams(self) -> Array:
        _, discounted, (backoff,) = self.levels[0]
        return discounted.astype(np.float64) + float(backoff) / len(discounted)


def _contexts(text: Ids, grams: Ints, length: int) -> tuple[Ints, Ints]:
    """The positions that follow a known n-gram of their own sentence, and those n-grams."""
    usable = grams[:-1] >= 0
    if length > 1:
        usable &= text[:-1] != END
    return np.flatnonzero(usable) + 1, grams[:-1][usable]


def _count(grams: Ints, size: int) -> Ints:
    return np.bincount(grams[grams >= 0], minlength=size)


def _find(keys: Ints, wanted: Ints) -> Ints:
    """The index of each wanted key, or -1."""
    at = np.searchsorted(keys, wanted)
    found = at < len(keys)
    found[found] = keys[at[found]] == wanted[found]
    return np.where(found, at, -1)


def _smooth(keys: Ints, counts: Ints, size: int, contexts: int) -> Level:
    context, discounts = keys // size, _discounts(counts)[np.minimum(counts, 3)]
    totals = np.bincount(context, counts, contexts)
    freed = np.bincount(context, discounts, contexts)
    backoffs = np.divide(freed, totals, out=np.ones(contexts), where=totals > 0)
    discounted = (counts - discounts) / totals[context]
    return Level(keys, discounted.astype(np.float32), backoffs.astype(np.float32))


def _discounts(counts: Ints) -> Array:
    """The discounts for counts of 0, 1, 2 and more, from the counts of counts 1 to 4."""
    seen, times = np.bincount(np.minimum(counts, 5), minlength=6)[1:5], np.arange(1, 4)
    if not seen.all():
        return _FALLBACK_DISCOUNTS
    estimate = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
    return np.append(0, estimate) if (estimate > 0).all() else _FALLBACK_DISCOUNTS
