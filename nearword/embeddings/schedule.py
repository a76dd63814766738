"""Epochs, stretches of text and the falling rate: the outer loop of the predictive models."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ints
from nearword.core.threads import blocks, map_threads, thread_count
from nearword.embeddings.losses import Loss, Softmax
from nearword.embeddings.options import TrainingOptions
from nearword.errors import NearwordError
from nearword.progress import log, task

REPRODUCIBLE_TOKENS = 3_000_000


class DivergenceError(NearwordError):
    """Training whose loss grew without bound."""


class Job(NamedTuple):
    """A stretch of the text, on one of its visits."""

    start: int
    stop: int
    rate: float
    seed: int

    def row_ends(self, starts: Ints) -> Ints:
        """Where the rows inside the stretch end, counted from its start."""
        inside = starts[slice(*np.searchsorted(starts, [self.start + 1, self.stop]))]
        return np.append(inside - self.start, self.stop - self.start)


def training_threads(tokens: int, options: TrainingOptions) -> int:
    """The threads asked for; or else one on a small text, so that results repeat exactly."""
    small = options.threads is None and tokens <= REPRODUCIBLE_TOKENS
    return 1 if small else thread_count(options.threads)


def run_epochs(
    work: Callable[[Job], Array],
    tokens: int,
    job_size: int,
    threads: int,
    loss: Loss,
    options: TrainingOptions,
) -> tuple[float, ...]:
    """Run `work`, which returns its tally, on each stretch in each epoch. Returns their losses."""
    assert options.epochs and options.rate
    rng, stretches = np.random.default_rng(options.seed), blocks(tokens, job_size)
    rates = np.linspace(options.rate, 0, options.epochs * len(stretches), endpoint=False)
    guessing = np.log(loss.most_targets) if isinstance(loss, Softmax) else loss.most_targets
    hopeless = 10 + 2 * guessing  # far above the loss of a model that knows nothing
    losses: list[float] = []
    with task(f"Training {options.model}", options.epochs * tokens) as advance:

        def run(job: Job) -> Array:
            tally = work(job)
            advance(job.stop - job.start)
            if not np.isfinite(tally[0]):
                raise _diverged(options)
            return tally

        for epoch_rates in rates.reshape(options.epochs, -1).tolist():
            jobs = [
                Job(stretches[at].start, stretches[at].stop, rate, int(rng.integers(2**63)))
                for at, rate in zip(rng.permutation(len(stretches)), epoch_rates, strict=True)
            ]
            total, count = np.sum(map_threads(run, jobs, threads), axis=0)
            losses.append(float(total / max(count, 1)))
            if losses[-1] > hopeless:
                raise _diverged(options)
    return tuple(losses)


def report_losses(model: str, losses: tuple[float, ...]) -> None:
    """Tell the user how training went."""
    if losses:
        log.info("Loss of %s by epoch: %s", model, " ".join(f"{loss:.4g}" for loss in losses))


def check_finite(options: TrainingOptions, *matrices: Floats) -> None:
    """Catch a divergence that began after the last measured step."""
    if not all(np.isfinite([matrix.min(), matrix.max()]).all() for matrix in matrices):
        raise _diverged(options)


def _diverged(options: TrainingOptions) -> DivergenceError:
    return DivergenceError(f"training diverged at --rate {options.rate:g}; try a tenth of that")
