"""Which rankers an index offers, and which is its default."""

from functools import lru_cache
from typing import NamedTuple

from nearword.errors import UsageError
from nearword.progress import log
from nearword.retrieval.blend import Blend
from nearword.retrieval.parsing import RANKERS, RESERVED, parse_ranker
from nearword.retrieval.ranker import Ranker
from nearword.retrieval.rescorers.expansion import Smooth
from nearword.retrieval.retrievers.dense import Encoder
from nearword.store.derived.base import DerivedData
from nearword.store.derived.encodings import Encodings
from nearword.store.manifest import NO_MODEL
from nearword.store.snapshot import Snapshot
from nearword.store.staleness import coverage

_LEXICAL = "tfidf", "bm25", "ql"
_LEARNED = "cosine", "softmax", "translation", "kl", "smooth", "feedback", "blend"
_SHARING = (
    "word vectors, which are learned from documents outside this view too. "
    "If the view is no boundary between users, make it with view(where, shared=True)."
)
_TRAINING = "word vectors, which this index has yet to train. `nearword index` trains them now."
_REBUILDING = "word vectors. Train them with `nearword index --rebuild --model skipgram`."


class _Capabilities(NamedTuple):
    """All that the choice of a ranker depends on."""

    no_vectors: str | None  # if there are none, the end of a message that says why
    coverage: float  # of the text, by the vectors
    encoder: bool
    saved: str | None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "_Capabilities":
        manifest, why = snapshot.manifest, None
        if manifest.options.get("model") == NO_MODEL:
            why = _REBUILDING
        elif not manifest.model:
            why = _SHARING if snapshot.isolated else _TRAINING
        covered = 0.0 if why else coverage(snapshot)
        return cls(why, covered, "encoder" in manifest.options, manifest.ranker)

    def lack(self, ranker: Ranker) -> str | None:
        """What a ranker needs and the index lacks, as the end of a message; or None."""
        needs = set(ranker.needs())
        if Encodings() in needs and not self.encoder:
            return "a sentence model. Add one with `nearword index --rebuild --encoder NAME`."
        return self.no_vectors if needs - {Encodings()} else None

    def usual(self) -> str:
        """The default ranker, which leans on word vectors only as far as they cover the text."""

        def scaled(weight: float) -> str:
            return f"{weight * self.coverage:.3f}"

        if not self.coverage:
            return "0.5*bm25 + 0.5*encoder + exact" if self.encoder else "bm25"
        if not self.encoder:
            return f"blend(meaning={scaled(Blend.meaning)}, neighbours={scaled(Blend.neighbours)})"
        words = f"raw(smooth(neighbours={scaled(Smooth.neighbours)}) + 0.3*pairs)"
        return f"0.45*{words} + {scaled(0.15)}*cosine + 0.4*encoder + exact"


def offered(snapshot: Snapshot) -> list[str]:
    """The names of the rankers that stand alone on this index."""
    capabilities = _capabilities(snapshot)
    learned = () if capabilities.no_vectors else _LEARNED
    added = (kind() for name, kind in RANKERS.items() if name not in RESERVED)
    usable = (ranker.name for ranker in (Encoder(), *added) if not capabilities.lack(ranker))
    return [*_LEXICAL, *learned, *usable]


def resolve(snapshot: Snapshot, ranker: str | Ranker = "default") -> Ranker:
    """The ranker that this index will run."""
    if not isinstance(ranker, str | Ranker):
        raise UsageError(f"a ranker is a text such as 'bm25', not {ranker!r}")
    return _resolve(ranker, _capabilities(snapshot))


def require_vectors(snapshot: Snapshot) -> None:
    """Raise a `UsageError` that says why, if there are no word vectors to read."""
    if why := _capabilities(snapshot).no_vectors:
        raise UsageError(f"this needs {why}")


def useful_needs() -> list[DerivedData]:
    """What the learned rankers read, with their usual parameters."""
    return [need for name in _LEARNED for need in parse_ranker(name).needs()]


def add_ranker(kind: type[Ranker]) -> None:
    """Make a ranker's name known, also to the texts and saved defaults that were read before."""
    RANKERS[kind.name] = kind
    _default.cache_clear()
    _resolve.cache_clear()


def _capabilities(snapshot: Snapshot) -> _Capabilities:
    return snapshot.memo.get(_Capabilities, _Capabilities.of, snapshot)


@lru_cache(1024)
def _default(capabilities: _Capabilities) -> Ranker:
    """The ranker that the user saved, while this process and the index can run it."""
    try:
        if capabilities.saved and not capabilities.lack(saved := parse_ranker(capabilities.saved)):
            return saved
    except UsageError as error:
        log.warning(f"the usual default stands in for the saved {capabilities.saved!r}: {error}")
    return parse_ranker(capabilities.usual())


@lru_cache(1024)
def _resolve(ranker: str | Ranker, capabilities: _Capabilities) -> Ranker:
    parsed = parse_ranker(ranker) if isinstance(ranker, str) else ranker
    resolved = parsed.resolved(_default(capabilities))
    if lack := capabilities.lack(resolved):
        raise UsageError(f"the ranker {resolved} needs {lack}")
    return resolved
