"""Refusing a sync that would remove so much that it looks like an accident."""

from collections import Counter

from nearword.arrays import Bools
from nearword.errors import InputError
from nearword.indexer.sync.known import nearest
from nearword.indexer.sync.plan import Plan
from nearword.indexer.sync.reading import documents_by_file
from nearword.store.snapshot import Snapshot

MOST_GONE_FRACTION, MOST_GONE = 0.2, 10  # of a folder's files, or of a file's records


def refuse_large_losses(
    plan: Plan, staged: Snapshot, missing: Bools, is_old: Bools, origins: dict[str, str]
) -> None:
    """Raise if the `missing` documents are past both limits for any folder or file.

    What was renamed (`origins` has the old path for the new), left out or forgotten is no loss.
    """
    had, arrived = documents_by_file(staged, is_old), documents_by_file(staged, ~is_old)
    renamed = {old: new for new, old in origins.items()}
    gone_files: Counter[str] = Counter()
    for path, count in documents_by_file(staged, missing).items():
        now = renamed.get(path, path)
        if now in plan.files:
            # The ids of a renamed file's records may all change, so only their number tells.
            is_renamed = now != path or plan.files[path].name != plan.known[path].name
            _check(now, had[path] - arrived[now] if is_renamed else count, had[path], "records")
        elif not nearest(now := plan.current_path(path), plan.left_out):
            gone_files[nearest(now, plan.sources) or ""] += 1
    totals = Counter(nearest(plan.current_path(path), plan.sources) for path in plan.known)
    for source in gone_files.keys() & plan.sources.keys():
        _check(source, gone_files[source], totals[source], "files")


def _check(path: str, gone: int, total: int, things: str) -> None:
    if gone > max(MOST_GONE_FRACTION * total, MOST_GONE):
        raise InputError(
            f"{path}: {gone:,} of its {total:,} {things} have gone, which looks like an accident, "
            "so the index is as it was. Add --prune to remove them."
        )
