"""How far an index's text has moved on from what its model and its language were learned from."""

from nearword.store.model import Model
from nearword.store.segment import Segment
from nearword.store.snapshot import Snapshot

# The change that calls for training, as a fraction of the text trained on. Each training reads
# every document, so they must come at geometric intervals. A larger model ages more slowly.
_LEAST_CHANGE, _MOST_CHANGE = 0.15, 0.5
_SMALL_TERMS = 120_000  # beyond this many, the fraction grows as their square root
_FEW_TERMS = 1000  # up to this many, an index waits until it has doubled
_UNKNOWN_WEIGHT = 5  # a term with no vector is a sign of a new topic
_USELESS_UNKNOWN = 0.2  # with this fraction of the text unknown, vectors no longer beat BM25


def outgrown(snapshot: Snapshot) -> bool:
    """Whether so much has changed that it is time to train, and to guess the language again."""
    trained = snapshot.manifest.terms_at_training
    fraction = min(_LEAST_CHANGE * max(trained / _SMALL_TERMS, 1) ** 0.5, _MOST_CHANGE)
    change = snapshot.manifest.terms_added + _UNKNOWN_WEIGHT * _unknown_terms(snapshot)
    shrunk = 2 * snapshot.size[1] < trained
    return shrunk or change > max(fraction * trained, min(trained, _FEW_TERMS))


def coverage(snapshot: Snapshot) -> float:
    """How far the word vectors can stand for the text: from 0 to 1, in tenths."""
    unknown = _unknown_terms(snapshot)
    return round(max(1 - unknown / max(snapshot.size[1], 1) / _USELESS_UNKNOWN, 0), 1)


def _unknown_terms(snapshot: Snapshot) -> int:
    """The occurrences of terms that have no vector, in the text added since training."""
    manifest = snapshot.manifest
    if not (manifest.terms_added and (model := snapshot.model)):
        return 0
    unknown = sum(
        reader.segment.memo.get((_unknown_in, manifest.model), _unknown_in, reader.segment, model)
        for reader in snapshot.segments
        if reader.entry.serial >= manifest.serial_at_training
    )
    return min(unknown, manifest.terms_added)  # a merge brings older text along


def _unknown_in(segment: Segment, model: Model) -> int:
    return int(segment.term_counts[model.entries.find_table(segment.terms) < 0].sum())
