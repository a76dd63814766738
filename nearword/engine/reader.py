"""Everything that reads an index, for the whole of it and for a view alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from nearword.arguments import several
from nearword.arrays import Bools, Floats
from nearword.core.threads import blocks, map_threads, thread_count
from nearword.engine.inputs import as_id
from nearword.errors import UnknownDocumentError, UsageError
from nearword.indexer.averages import Averages
from nearword.indexer.columns import NotPreparedError, model_of
from nearword.indexer.encoder import Encodings, require_same_model
from nearword.retrieval.fields import OneOf
from nearword.retrieval.filters import All, Filter, Not, all_of, allowed_rows
from nearword.retrieval.hits import Hits, Setting
from nearword.retrieval.isolation import isolate
from nearword.retrieval.query import check_text
from nearword.retrieval.rankers.defaults import offered, require_vectors, resolve
from nearword.retrieval.rankers.lexical import BM25
from nearword.retrieval.scoring import Batched, Ranker
from nearword.retrieval.where import Where, check_fields, parse_where
from nearword.store.snapshot import Snapshot
from nearword.text.documents import Document
from nearword.text.words import Runs

if TYPE_CHECKING:
    from nearword.embeddings.vectors import Neighbour, WordVectors
    from nearword.retrieval.vocabulary import Vocabulary

_MOST_PER_JOB = 256  # queries


class Reader(ABC):
    """Each call reads one commit, and any number of threads may call at once."""

    @abstractmethod
    def _setting(self) -> Setting:
        """The commit to read, and the filter that confines this reader."""

    def search(
        self,
        query: str = "",
        k: int = 10,
        ranker: str | Ranker = "default",
        *,
        where: Where | None = None,
        syntax: bool = False,
        like: str | None = None,
    ) -> Hits:
        """The best `k` documents for a query, or for the document `like`, which is left out.

        `where` filters by fields, as in `{"year": {">=": 2020}, "tag": ["a", "b"]}`. A query is
        plain words unless `syntax` turns on `+must -not "a phrase" prefix* field:value AND OR NOT`.
        """
        setting = self._setting()
        check_text(query)
        _check_k(k)
        chosen, matches = resolve(setting.snapshot, ranker), None
        if like is not None:
            if query:
                raise UsageError("give a query or a document to be like, not both")
            return _rank_like(setting, as_id(like), k, chosen, where)
        if syntax:
            from nearword.retrieval.syntax import parse_syntax

            vocabulary = cache(partial(_vocabulary, setting))
            matches, query = parse_syntax(
                query, setting.snapshot.analyzer, lambda prefix: vocabulary().completions(prefix)
            )
        allowed = _filter(setting, where, matches)
        if matches:
            return _rank(setting, query, k, chosen, allowed, every=True)
        return _rank_many(setting, [query], k, chosen, allowed)[0]

    def search_many(
        self,
        queries: Iterable[str],
        k: int = 10,
        ranker: str | Ranker = "default",
        *,
        where: Where | None = None,
        threads: int | None = None,
    ) -> list[Hits]:
        """The hits for each query, found on all cores unless `threads` says otherwise."""
        setting, texts = self._setting(), list(several(queries, "queries"))
        for text in texts:
            check_text(text)
        _check_k(k)
        chosen, allowed = resolve(setting.snapshot, ranker), _filter(setting, where)
        per_job = min(len(texts) // (2 * thread_count(threads)) + 1, _MOST_PER_JOB)
        jobs = [texts[block] for block in blocks(len(texts), per_job)]
        found = map_threads(
            lambda some: _rank_many(setting, some, k, chosen, allowed), jobs, threads
        )
        return [hits for some in found for hits in some]

    def search_each(self, query: str, rankers: Sequence[str | Ranker], k: int = 10) -> list[Hits]:
        """The hits for one query under each ranker. A part that they share is scored once."""
        setting = self._setting()
        check_text(query)
        _check_k(k)
        search, found = setting.search(query), []
        for ranker in (resolve(setting.snapshot, each) for each in several(rankers, "rankers")):
            with _naming_remedy(ranker):
                ranking = search.top(ranker.bind(search), k, setting.scope)
            found.append(Hits(setting, query, ranker, ranking))
        return found

    def get(self, id: str) -> Document:
        """The document with this id, or an `UnknownDocumentError`."""
        setting = self._setting()
        return setting.snapshot.document(_known_number(setting, as_id(id)))

    def __contains__(self, id: object) -> bool:
        return _number(self._setting(), as_id(id)) >= 0

    def __len__(self) -> int:
        snapshot, scope, *_ = self._setting()
        return int(_passing(snapshot, scope).sum()) if scope else snapshot.documents

    def documents(self, where: Where | None = None) -> Iterator[Document]:
        """Every document, or those that pass a filter."""
        setting = self._setting()
        snapshot = setting.snapshot
        chosen = _passing(snapshot, _filter(setting, where))
        if snapshot.isolated:  # by id, as others' writes cause merges, which reorder documents
            numbers = sorted(np.flatnonzero(chosen).tolist(), key=snapshot.ids.__getitem__)
            return map(snapshot.document, numbers)
        return chain.from_iterable(p.read(chosen[p.documents]) for p in snapshot.segments)

    def view(self, where: Where, shared: bool = False) -> "View":
        """A reader that sees only the documents that pass a filter, in every later commit too.

        It answers as an index of those alone would, with no word vectors. If it is no boundary
        between users, `shared` ranks with the vectors and the statistics of the whole index.
        """
        scope = parse_where(where)
        if scope is None:
            raise UsageError("a view needs a filter, such as where={'customer': 'acme'}")
        if not isinstance(shared, bool):
            raise UsageError(f"shared must be True or False, not {shared!r}")
        return View(self, scope, shared)

    def suggest(self, query: str) -> str | None:
        """The query with its unknown words corrected, if any can be."""
        setting, corrected, done = self._setting(), "", 0
        check_text(query)
        unknown = _rank_many(setting, [query], 1, BM25(), setting.scope)[0].unknown_words[:10]
        if not unknown:
            return None
        vocabulary = _vocabulary(setting)
        better = {word: vocabulary.correction(word) for word in unknown}
        for word, start, end in Runs(query).locate(better.keys()):
            if (correction := better[word]) and start >= done:
                corrected, done = corrected + query[done:start] + correction, end
        return corrected + query[done:] if done else None

    def related(self, words: str, k: int = 10) -> list["Neighbour"]:
        """The words nearest to those of a text; none if the text has no known word."""
        check_text(words)
        _check_k(k)
        return _vocabulary(self._with_vectors()).related(words, k)

    def word_vectors(self) -> "WordVectors":
        """The vectors of the terms that documents hold, each under its commonest spelling."""
        return _vocabulary(self._with_vectors()).vectors()

    def document_vectors(self) -> tuple[list[str], Floats]:
        """Each document's id, and the mean of its rows' directions."""
        snapshot, scope, *_ = self._with_vectors()
        visible, dim = _passing(snapshot, scope), model_of(snapshot).dim
        ids: list[str] = []
        vectors = [np.empty((0, dim), np.float32)]
        for placed in snapshot.segments:
            segment, kept = placed.segment, visible[placed.documents]
            rows = Averages().of(snapshot, placed).directions.floats(slice(segment.rows))[:, :dim]
            sums = np.add.reduceat(rows, segment.first_rows[:-1])
            vectors.append((sums / np.diff(segment.first_rows)[:, None]).astype(np.float32)[kept])
            ids += (id for id, keep in zip(segment.ids.strings(), kept, strict=True) if keep)
        return ids, np.concatenate(vectors)

    @property
    def rankers(self) -> list[str]:
        """The names of the rankers that this index offers."""
        return offered(self._setting().snapshot)

    @property
    def default_ranker(self) -> Ranker:
        """What `default` stands for."""
        return self.ranker("default")

    def ranker(self, ranker: str | Ranker) -> Ranker:
        """The ranker that a text names here, or a `UsageError` if this index cannot run it."""
        return resolve(self._setting().snapshot, ranker)

    def _with_vectors(self) -> Setting:
        setting = self._setting()
        require_vectors(setting.snapshot)
        return setting


class View(Reader):
    """The documents of an index that pass a filter. No read reaches any other."""

    def __init__(self, parent: Reader, scope: Filter, shared: bool) -> None:
        self._parent, self._scope, self._shared = parent, scope, shared

    def _setting(self) -> Setting:
        outer = self._parent._setting()
        scope = All((outer.scope, self._scope)) if outer.scope else self._scope
        if self._shared:
            return outer._replace(scope=scope)
        return outer._replace(snapshot=isolate(outer.snapshot, scope), scope=None)


def _check_k(k: int) -> None:
    if not isinstance(k, int | Integral) or k < 1:
        raise UsageError(f"k must be a whole number of at least 1, not {k!r}")


def _filter(setting: Setting, where: Where | None, more: Filter | None = None) -> Filter | None:
    if where is None and more is None:
        return setting.scope
    asked = all_of(parse_where(where), more)
    if asked:
        check_fields(setting.snapshot, asked, name_others=setting.scope is None)
    return all_of(setting.scope, asked)


@contextmanager
def _naming_remedy(ranker: Ranker) -> Iterator[None]:
    try:
        yield
    except NotPreparedError:
        raise NotPreparedError(
            f"{ranker} needs figures that this index lacks, and that are slow to work out. "
            f"Store them with: nearword index --prepare '{ranker}'"
        ) from None


def _rank(
    setting: Setting, text: str, k: int, ranker: Ranker, where: Filter | None, every: bool = False
) -> Hits:
    search = setting.search(text)
    with _naming_remedy(ranker):
        return Hits(setting, text, ranker, search.top(ranker.bind(search), k, where, every))


def _rank_many(
    setting: Setting, texts: list[str], k: int, ranker: Ranker, where: Filter | None
) -> list[Hits]:
    if setting.cluster or not isinstance(ranker, Batched):
        return [_rank(setting, text, k, ranker, where) for text in texts]
    allowed = allowed_rows(setting.snapshot, where)
    rankings = ranker.rank_many(setting.snapshot, texts, k, setting.visible, allowed)
    return [Hits(setting, text, ranker, found) for text, found in zip(texts, rankings, strict=True)]


def _rank_like(setting: Setting, id: str, k: int, ranker: Ranker, where: Where | None) -> Hits:
    from nearword.retrieval.like import opening, top_words

    snapshot, number = setting.snapshot, _known_number(setting, id)
    if encode := setting.encode:  # a sentence model needs prose, not a bag of words
        if Encodings() in ranker.needs():
            require_same_model(snapshot, encode)
        setting = setting._replace(encode=lambda _: encode([opening(snapshot, number)]))
    others = _filter(setting, where, Not(OneOf.of("id", [id])))
    return _rank_many(setting, [top_words(snapshot, number)], k, ranker, others)[0]


def _passing(snapshot: Snapshot, where: Filter | None) -> Bools:
    """Which documents live, and pass a filter."""
    return allowed_rows(snapshot, where)[snapshot.layout.first_rows[:-1]]


def _number(setting: Setting, id: str) -> int:
    """The number of the document with this id, or -1 if this reader sees none."""
    snapshot = setting.snapshot
    number = int(snapshot.find([id])[0])
    if number < 0 or setting.scope is None:
        return number
    return (
        number if allowed_rows(snapshot, setting.scope)[snapshot.layout.first_rows[number]] else -1
    )


def _known_number(setting: Setting, id: str) -> int:
    number = _number(setting, id)
    if number < 0:
        raise UnknownDocumentError(f"no document has the id {id!r}")
    return number


def _vocabulary(setting: Setting) -> "Vocabulary":
    from nearword.retrieval.vocabulary import Vocabulary

    snapshot, rows = setting.snapshot, allowed_rows(setting.snapshot, setting.scope)
    if setting.scope or snapshot.isolated:  # an app may have too many views to keep one for each
        return Vocabulary(snapshot, rows)
    return snapshot.memo.get(Vocabulary, Vocabulary, snapshot, rows)
