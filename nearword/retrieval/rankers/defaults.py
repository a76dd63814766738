"""Which rankers an index offers, and which is its default."""

from nearword.errors import UsageError
from nearword.indexer.columns import Need
from nearword.indexer.encoder import Encodings
from nearword.retrieval.rankers.parsing import parse_ranker
from nearword.retrieval.scoring import Ranker
from nearword.store.snapshot import Snapshot

_LEXICAL = "tfidf", "bm25", "ql"
_LEARNED = "cosine", "softmax", "translation", "kl", "smooth", "feedback"
_WORDS = "raw(smooth + 0.2*pairs)"
# By whether the index has word vectors, and whether it has an encoder.
_DEFAULTS = {
    (False, False): "bm25",
    (True, False): f"0.7*{_WORDS} + 0.3*cosine + code",
    (False, True): "0.5*bm25 + 0.5*encoder + code",
    (True, True): f"0.45*{_WORDS} + 0.15*cosine + 0.4*encoder + code",
}


def offered(snapshot: Snapshot) -> list[str]:
    """The names of the rankers that stand alone on this index."""
    learned = _LEARNED if snapshot.model else ()
    return [*_LEXICAL, *learned, *(["encoder"] if _has_encoder(snapshot) else [])]


def default_ranker(snapshot: Snapshot) -> Ranker:
    """The ranker that the user saved, while the index can run it, or else the usual one."""
    if snapshot.manifest.ranker:
        saved = parse_ranker(snapshot.manifest.ranker)
        if not _lack(snapshot, saved):
            return saved
    return parse_ranker(_DEFAULTS[snapshot.model is not None, _has_encoder(snapshot)])


def resolve(snapshot: Snapshot, ranker: str | Ranker) -> Ranker:
    """The ranker that this index will run."""
    if not isinstance(ranker, str | Ranker):
        raise UsageError(f"a ranker is a text such as 'bm25', not {ranker!r}")
    parsed = parse_ranker(ranker) if isinstance(ranker, str) else ranker
    resolved = parsed.resolved(default_ranker(snapshot))
    if lack := _lack(snapshot, resolved):
        raise UsageError(f"the ranker {resolved} needs {lack}")
    return resolved


def useful_needs() -> list[Need]:
    """What the learned rankers read, with their usual parameters."""
    return [need for name in _LEARNED for need in parse_ranker(name).needs()]


def _has_encoder(snapshot: Snapshot) -> bool:
    return "encoder" in snapshot.manifest.options


def _lack(snapshot: Snapshot, ranker: Ranker) -> str | None:
    needs = set(ranker.needs())
    if Encodings() in needs and not _has_encoder(snapshot):
        return "a sentence model. Add one with `nearword index --rebuild --encoder NAME`."
    if needs - {Encodings()} and snapshot.model is None:
        return "word vectors. Train them with `nearword index --rebuild --model skipgram`."
    return None
