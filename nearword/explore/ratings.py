"""Factorising a rating matrix that has gaps, by alternating least squares."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearword.arrays import Array, Ints
from nearword.errors import UsageError
from nearword.progress import task

MOST_RANK = 64
_RIDGES = (3.0, 9.0, 27.0)  # for ratings scaled to a deviation of 1
_SWEEPS = 8
_FEWEST_TO_HOLD_OUT = 100


class Ratings(NamedTuple):
    """Rating `i` is `values[i]`, given by user number `users[i]` to `names[items[i]]`."""

    users: Ints
    items: Ints
    values: Array
    names: list[str]

    def subset(self, chosen: Array) -> "Ratings":
        """The ratings that a mask or an array of indices selects."""
        return Ratings(self.users[chosen], self.items[chosen], self.values[chosen], self.names)


@dataclass(frozen=True)
class Factorisation:
    """A vector for each item, and how well such vectors predict ratings that they never saw."""

    item_vectors: Array
    error: float | None  # root mean square; None when there are too few ratings to hold any out
    item_mean_error: float | None  # the RMSE of guessing each item's mean


def factorise(ratings: Ratings, rank: int = 10, seed: int = 1) -> Factorisation:
    """Fit `mean + b_user + b_item + p_user . q_item`.

    A tenth of the ratings chooses the ridge penalty, and another tenth measures the error.
    The vectors then come from all of the ratings.
    """
    if not 1 <= rank <= MOST_RANK:
        raise UsageError(f"rank must be from 1 to {MOST_RANK}, not {rank}")
    shape = int(ratings.users.max()) + 1, len(ratings.names)
    ridge, error, item_mean_error = _RIDGES[0], None, None
    with task("Factorising"):
        if len(ratings.values) >= _FEWEST_TO_HOLD_OUT:
            tenth = np.random.default_rng(seed).permutation(len(ratings.values)) % 10
            train, valid, test = map(ratings.subset, (tenth > 1, tenth == 1, tenth == 0))
            models = {each: _Model(train, shape, rank, each, seed) for each in _RIDGES}
            ridge = min(models, key=lambda each: _rmse(models[each].predict(valid), valid))
            error = _rmse(models[ridge].predict(test), test)
            item_mean_error = _rmse(_item_means(train)[test.items], test)
        model = _Model(ratings, shape, rank, ridge, seed)
    return Factorisation(model.items[:, :-1], error, item_mean_error)


class _Model:
    """A row for each user and each item: its vector, then its bias."""

    def __init__(
        self, ratings: Ratings, shape: tuple[int, int], rank: int, ridge: float, seed: int
    ) -> None:
        self.mean, self.scale = ratings.values.mean(), ratings.values.std() or 1.0
        coordinates = ratings.users, ratings.items
        values = sparse.csr_array(((ratings.values - self.mean) / self.scale, coordinates), shape)
        rated = sparse.csr_array((np.ones(len(ratings.values)), coordinates), shape)
        self.items = np.random.default_rng(seed).normal(0, 0.3, (shape[1], rank + 1))
        self.items[:, -1] = 0
        for _ in range(_SWEEPS):
            self.users = _best_rows(values, rated, self.items, ridge)
            self.items = _best_rows(values.T, rated.T, self.users, ridge)

    def predict(self, ratings: Ratings) -> Array:
        users, items = self.users[ratings.users], self.items[ratings.items]
        scaled = np.einsum("ij,ij->i", users[:, :-1], items[:, :-1]) + users[:, -1] + items[:, -1]
        return np.asarray(self.mean + self.scale * scaled)


def _best_rows(
    values: sparse.csr_array, rated: sparse.csr_array, others: Array, ridge: float
) -> Array:
    """Half an ALS sweep: a ridge regression for each user or item, with the `others` fixed."""
    biases, inputs = others[:, -1:], np.column_stack([others[:, :-1], np.ones(len(others))])
    size = inputs.shape[1]
    grams = rated @ (inputs[:, :, None] * inputs[:, None, :]).reshape(len(inputs), -1)
    targets = values @ inputs - rated @ (biases * inputs)
    penalised = grams.reshape(-1, size, size) + ridge * np.eye(size)
    return np.asarray(np.linalg.solve(penalised, targets[..., None])[..., 0])


def _item_means(ratings: Ratings) -> Array:
    counts = np.bincount(ratings.items, minlength=len(ratings.names))
    sums = np.bincount(ratings.items, ratings.values, len(ratings.names))
    return np.where(counts, sums / np.maximum(counts, 1), ratings.values.mean())


def _rmse(guesses: Array, ratings: Ratings) -> float:
    return float(np.sqrt(np.mean((guesses - ratings.values) ** 2)))
