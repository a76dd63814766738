"""Which rankers an index offers, and which is its default."""

from functools import lru_cache
from typing import NamedTuple

from nearword.errors import UsageError
from nearword.indexer.columns import Need
from nearword.indexer.encoder import Encodings
from nearword.retrieval.rankers.parsing import parse_ranker
from nearword.retrieval.scoring import Ranker
from nearword.store.snapshot import Snapshot

_LEXICAL = "tfidf", "bm25", "ql"
_LEARNED = "cosine", "softmax", "translation", "kl", "smooth", "feedback", "blend"
# By whether the index has word vectors, and whether it has an encoder.
_DEFAULTS = {
    (False, False): "bm25",
    (True, False): "blend",
    (False, True): "0.5*bm25 + 0.5*encoder + exact",
    (True, True): "0.45*raw(smooth + 0.3*pairs) + 0.15*cosine + 0.4*encoder + exact",
}


class _Means(NamedTuple):
    """All that the choice of a ranker depends on."""

    vectors: bool
    encoder: bool
    saved: str | None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "_Means":
        manifest = snapshot.manifest
        return cls(snapshot.model is not None, "encoder" in manifest.options, manifest.ranker)

    def lack(self, ranker: Ranker) -> str | None:
        needs = set(ranker.needs())
        if Encodings() in needs and not self.encoder:
            return "a sentence model. Add one with `nearword index --rebuild --encoder NAME`."
        if needs - {Encodings()} and not self.vectors:
            return "word vectors. Train them with `nearword index --rebuild --model skipgram`."
        return None


def offered(snapshot: Snapshot) -> list[str]:
    """The names of the rankers that stand alone on this index."""
    vectors, encoder, _ = _Means.of(snapshot)
    return [*_LEXICAL, *(_LEARNED if vectors else ()), *(["encoder"] if encoder else [])]


def resolve(snapshot: Snapshot, ranker: str | Ranker = "default") -> Ranker:
    """The ranker that this index will run."""
    if not isinstance(ranker, str | Ranker):
        raise UsageError(f"a ranker is a text such as 'bm25', not {ranker!r}")
    return _resolve(ranker, snapshot.memo.get(_Means, _Means.of, snapshot))


def useful_needs() -> list[Need]:
    """What the learned rankers read, with their usual parameters."""
    return [need for name in _LEARNED for need in parse_ranker(name).needs()]


@lru_cache(1024)
def _resolve(ranker: str | Ranker, means: _Means) -> Ranker:
    """`default` is the ranker that the user saved, while the index can run it."""
    default = parse_ranker(_DEFAULTS[means.vectors, means.encoder])
    if means.saved and not means.lack(saved := parse_ranker(means.saved)):
        default = saved
    parsed = parse_ranker(ranker) if isinstance(ranker, str) else ranker
    resolved = parsed.resolved(default)
    if lack := means.lack(resolved):
        raise UsageError(f"the ranker {resolved} needs {lack}")
    return resolved
