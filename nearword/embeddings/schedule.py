"""The outer loop of the predictive models: epochs, shuffled chunks and a linearly falling rate."""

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
    """One pass over a chunk of the tokens, with its learning rate and random seed."""

    start: int
    stop: int
    rate: float
    seed: int

    def row_ends(self, starts: Ints) -> Ints:
        """Where the rows inside the chunk end, counted from its start."""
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
    """Run `work` on each chunk in each epoch, and return the mean loss of each epoch.

    `work` returns the sum of the losses that it measured, and their number.
    """
    assert options.epochs and options.rate
    rng, chunks = np.random.default_rng(options.seed), blocks(tokens, job_size)
    rates = np.linspace(options.rate, 0, options.epochs * len(chunks), endpoint=False)
    guessing = np.log(loss.max_targets) if isinstance(loss, Softmax) else loss.max_targets
    hopeless = 10 + 2 * guessing  # far above the loss of a model that knows nothing
    losses: list[float] = []
    with task(f"Training {options.model}", options.epochs * tokens) as advance:

        def run(job: Job) -> Array:
            stats = work(job)
            advance(job.stop - job.start)
            if not np.isfinite(stats[0]):
                raise _diverged(options)
            return stats

        for epoch_rates in rates.reshape(options.epochs, -1).tolist():
            jobs = [
                Job(chunks[at].start, chunks[at].stop, rate, int(rng.integers(2**63)))
                for at, rate in zip(rng.permutation(len(chunks)), epoch_rates, strict=True)
            ]
            total, count = np.sum(map_threads(run, jobs, threads), axis=0)
            losses.append(float(total / max(count, 1)))
            if losses[-1] > hopeless:
                raise _diverged(options)
    return tuple(losses)


def report_losses(model: str, losses: tuple[float, ...]) -> None:
    """Log the loss of each epoch."""
    if losses:
        log.info("Loss of %s by epoch: %s", model, " ".join(f"{loss:.4g}" for loss in losses))


def check_finite(options: TrainingOptions, *matrices: Floats) -> None:
    """Catch a divergence that began after the last measured step."""
    if not all(np.isfinite([matrix.min(), matrix.max()]).all() for matrix in matrices):
        raise _diverged(options)


def _diverged(options: TrainingOptions) -> DivergenceError:
    return DivergenceError(f"training diverged at --rate {options.rate:g}; try a tenth of that")
