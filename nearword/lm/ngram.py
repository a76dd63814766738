"""Counting models with interpolated, modified Kneser-Ney smoothing (Chen and Goodman, 1998).

The n-grams of each length are a sorted array of keys, `context * vocabulary + word`, where a
context is the place of an n-gram one shorter. Unigrams are the vocabulary, with one context.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ids, Ints
from nearword.lm.archive import Archive
from nearword.lm.sentences import END

# For counts of 0, 1, 2 and more, where a text is too small to estimate them.
_PLAIN_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


class Level(NamedTuple):
    """P(word | context) = the n-gram's share + the context's backoff * P(word | shorter one)."""

    keys: Ints
    shares: Floats
    backoffs: Floats


@dataclass(frozen=True)
class KneserNey:
    """A level for each length of n-gram, from unigrams up."""

    levels: list[Level]
    name = "ngram"

    @classmethod
    def train(cls, text: Ids, size: int, order: int) -> "KneserNey":
        """Count a text whose words are all below `size`."""
        levels, keys, contexts = [], np.arange(size), 1
        grams = text.astype(np.int64)  # the n-gram that ends at each place, or -1
        for length in range(1, order):
            places, context = _contexts(text, grams, length)
            longer_keys, longer = np.unique(context * size + text[places], return_inverse=True)
            # An n-gram counts once for each distinct word before it. One that starts a
            # sentence has no such word, and counts each time.
            suffixes = np.empty(len(longer_keys), np.int64)
            suffixes[longer] = grams[places]
            grams[places] = -1
            counts = _count(suffixes, len(keys)) + _count(grams[1:], len(keys))
            levels.append(_smooth(keys, counts, size, contexts))
            grams.fill(-1)
            grams[places], contexts, keys = longer, len(keys), longer_keys
        return cls([*levels, _smooth(keys, _count(grams[1:], len(keys)), size, contexts)])

    def probabilities(self, text: Ids) -> Array:
        """The probability of each word after the first, given those before it."""
        size, grams = len(self.levels[0].keys), text.astype(np.int64)
        result = self._unigrams()[text]
        for length, level in enumerate(self.levels[1:], 1):
            places, context = _contexts(text, grams, length)
            result[places] *= level.backoffs[context]
            grams.fill(-1)
            grams[places] = _find(level.keys, context * size + text[places])
            result[grams >= 0] += level.shares[grams[grams >= 0]]
        return result[1:]

    def distribution(self, history: Ids) -> Array:
        """The probability of each word of the vocabulary after the start of a sentence."""
        size, result = len(self.levels[0].keys), self._unigrams()
        grams = history.astype(np.int64)
        for length, level in enumerate(self.levels[1:], 1):
            if length > len(history) or (context := grams[-1]) < 0:
                break
            known = slice(*np.searchsorted(level.keys, [context * size, (context + 1) * size]))
            result *= level.backoffs[context]
            result[level.keys[known] % size] += level.shares[known]
            grams = _find(level.keys, grams[:-1] * size + history[length:])
        return result

    def arrays(self) -> dict[str, Any]:
        """What `load` reads."""
        return {
            f"{length}.{name}": array
            for length, level in enumerate(self.levels, 1)
            for name, array in level._asdict().items()
        }

    @classmethod
    def load(cls, archive: Archive, size: int) -> "KneserNey":
        """A saved model over a vocabulary of this size."""
        levels: list[Level] = []
        while not levels or f"{len(levels) + 1}.keys" in archive:
            part = archive.within(f"{len(levels) + 1}.")
            keys = part.array("keys", np.int64, None if levels else size)
            contexts = len(levels[-1].keys) if levels else 1
            part.require((np.diff(keys, prepend=-1, append=contexts * size) > 0).all(), "keys")
            shares = part.array("shares", np.float32, len(keys))
            backoffs = part.array("backoffs", np.float32, contexts)
            part.require((shares >= 0).all() and (backoffs > 0).all(), "shares")
            levels.append(Level(keys, shares, backoffs))
        return cls(levels)

    def _unigrams(self) -> Array:
        _, shares, (backoff,) = self.levels[0]
        return shares.astype(np.float64) + float(backoff) / len(shares)


def _contexts(text: Ids, grams: Ints, length: int) -> tuple[Ints, Ints]:
    """The places that follow a known n-gram of their own sentence, and those n-grams."""
    usable = grams[:-1] >= 0
    if length > 1:
        usable &= text[:-1] != END
    return np.flatnonzero(usable) + 1, grams[:-1][usable]


def _count(grams: Ints, size: int) -> Ints:
    return np.bincount(grams[grams >= 0], minlength=size)


def _find(keys: Ints, wanted: Ints) -> Ints:
    """The place of each wanted key, or -1."""
    places = np.searchsorted(keys, wanted)
    found = places < len(keys)
    found[found] = keys[places[found]] == wanted[found]
    return np.where(found, places, -1)


def _smooth(keys: Ints, counts: Ints, size: int, contexts: int) -> Level:
    context, taken = keys // size, _discounts(counts)[np.minimum(counts, 3)]
    totals = np.bincount(context, counts, contexts)
    spare = np.bincount(context, taken, contexts)
    backoffs = np.divide(spare, totals, out=np.ones(contexts), where=totals > 0)
    shares = (counts - taken) / totals[context]
    return Level(keys, shares.astype(np.float32), backoffs.astype(np.float32))


def _discounts(counts: Ints) -> Array:
    """What to take from counts of 0, 1, 2 and more, by how many n-grams were seen 1 to 4 times."""
    seen, times = np.bincount(np.minimum(counts, 5), minlength=6)[1:5], np.arange(1, 4)
    if not seen.all():
        return _PLAIN_DISCOUNTS
    estimate = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
    return np.append(0, estimate) if (estimate > 0).all() else _PLAIN_DISCOUNTS
