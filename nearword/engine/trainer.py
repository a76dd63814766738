"""Training an index beside its searches and its writes."""

import atexit
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from nearword import progress
from nearword.errors import NearwordError
from nearword.retrieval.presets import useful_needs
from nearword.store.directory import Memory, Scratch
from nearword.store.snapshot import Snapshot
from nearword.store.staleness import outgrown

if TYPE_CHECKING:
    from nearword.indexer.writer import Writer

PATIENCE_SECONDS = 3.0
QUICK_TERMS = 2_000_000  # an index of up to this many is likely to train within that time
_ENDED_EARLY = (
    "The program ended while its index was training, so the next write will train. "
    "Closing the index first, as a `with` block does, lets the training finish."
)

Writing = Callable[[], AbstractContextManager["Writer"]]


class _Abandoned(BaseException):
    """Unwinds a training that is no longer wanted."""


class Trainer:
    """Trains on a thread, from one commit and with no lock, and then commits what it learned."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._starting, self._abandoned = threading.Lock(), threading.Event()
        self._retry_at = 0  # terms added, after a failure

    def catch_up(self, snapshot: Snapshot, writing: Writing) -> None:
        """Start to train if this commit calls for it, and wait if that should be quick."""
        with self._starting:
            busy = self._thread and self._thread.is_alive()
            if busy or snapshot.manifest.terms_added < self._retry_at or not outgrown(snapshot):
                return
            self._abandoned.clear()
            thread = threading.Thread(None, self._run, "nearword", (snapshot, writing), daemon=True)
            thread.start()
            self._thread = thread
        if snapshot.size[1] <= QUICK_TERMS:  # the first training may have to compile its kernels
            thread.join(PATIENCE_SECONDS if snapshot.manifest.terms_at_training else None)

    def wait(self) -> None:
        """Return when no training is under way."""
        if self._thread:
            self._thread.join()

    def abandon(self) -> None:
        """Have any training stop. The index stays outgrown, so a later write starts it again."""
        self._abandoned.set()

    def _abandon_at_exit(self) -> None:
        if self._thread and self._thread.is_alive():  # as it is not in a forked child
            progress.log.warning(_ENDED_EARLY)
        self.abandon()
        self.wait()

    def _run(self, snapshot: Snapshot, writing: Writing) -> None:
        atexit.register(self._abandon_at_exit)
        try:
            with progress.shown_by(self._interrupting), snapshot.directory.training() as alone:
                while alone and outgrown(snapshot):
                    snapshot, self._retry_at = _train(snapshot, writing), 0
        except _Abandoned:
            pass
        except Exception as error:
            self._retry_at = 2 * snapshot.manifest.terms_added
            if threading.main_thread().is_alive():
                expected = isinstance(error, NearwordError | OSError)
                progress.log.warning("Training failed: %s", str(error), exc_info=not expected)
            elif not self._abandoned.is_set():  # Python is ending, and starts no threads
                progress.log.warning(_ENDED_EARLY)
        finally:
            atexit.unregister(self._abandon_at_exit)

    @contextmanager
    def _interrupting(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        """Long work reports its progress often, and those are the places to stop it."""

        def advance(amount: float) -> None:
            if self._abandoned.is_set():
                raise _Abandoned

        advance(0)
        yield advance


def _train(snapshot: Snapshot, writing: Writing) -> Snapshot:
    """Returns the latest commit, which is then trained unless another process came first."""
    from nearword.indexer.writer import Writer

    folder = snapshot.directory.path
    apart = Writer(Snapshot(Scratch(folder) if folder else Memory(), snapshot.manifest, snapshot))
    apart.follow_language()
    apart.train(useful_needs())
    apart.fill_derived()
    with writing() as writer:
        writer.adopt_training(snapshot, apart.state)
    return writer.state
