"""Everything that reads an index, for the whole of it and for a view alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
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
from nearword.retrieval.fields import OneOf
from nearword.retrieval.filters import Filter, Not, all_of, allowed_rows
from nearword.retrieval.hits import Hits, Setting
from nearword.retrieval.query import check_text
from nearword.retrieval.rankers.defaults import offered, resolve
from nearword.retrieval.rankers.lexical import BM25
from nearword.retrieval.scoring import Batched, Ranker
from nearword.retrieval.where import Where, check_fields, parse_where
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
            document = _fetch(setting, like)
            query = f"{document.title}\n{document.text}"
            others = _filter(setting, where, Not(OneOf.of("id", [document.id])))
            return _rank_many(setting, [query], k, chosen, others)[0]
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
        return _fetch(self._setting(), id)

    def __contains__(self, id: object) -> bool:
        return _number(self._setting(), as_id(id)) >= 0

    def __len__(self) -> int:
        setting = self._setting()
        return int(_visible(setting).sum()) if setting.scope else setting.snapshot.documents

    def documents(self) -> Iterator[Document]:
        """Every document."""
        setting = self._setting()
        visible = _visible(setting)
        for placed in setting.snapshot.segments:
            yield from placed.read(visible[placed.documents])

    def view(self, where: Where) -> "View":
        """A reader that sees only the documents that pass a filter, in every later commit too."""
        scope = parse_where(where)
        if scope is None:
            raise UsageError("a view needs a filter, such as where={'customer': 'acme'}")
        view = View(self, scope)
        view._setting()  # which refuses an unknown field
        return view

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
        setting = self._with_vectors()
        snapshot, visible, dim = setting.snapshot, _visible(setting), model_of(setting.snapshot).dim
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
        resolve(setting.snapshot, "cosine")  # which says why, if there are none
        return setting


class View(Reader):
    """The documents of an index that pass a filter. No read reaches any other."""

    def __init__(self, parent: Reader, scope: Filter) -> None:
        self._parent, self._scope = parent, scope

    def _setting(self) -> Setting:
        outer = self._parent._setting()
        check_fields(outer.snapshot, self._scope, name_others=outer.scope is None)
        return outer._replace(scope=all_of(outer.scope, self._scope))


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


def _visible(setting: Setting) -> Bools:
    """Which documents this reader sees."""
    return allowed_rows(setting.snapshot, setting.scope)[setting.snapshot.layout.first_rows[:-1]]


def _number(setting: Setting, id: str) -> int:
    """The number of the document with this id, or -1 if this reader sees none."""
    snapshot = setting.snapshot
    number = int(snapshot.find([id])[0])
    if number < 0 or setting.scope is None:
        return number
    return (
        number if allowed_rows(snapshot, setting.scope)[snapshot.layout.first_rows[number]] else -1
    )


def _fetch(setting: Setting, id: str) -> Document:
    number = _number(setting, as_id(id))
    if number < 0:
        raise UnknownDocumentError(f"no document has the id {id!r}")
    return setting.snapshot.document(number)


def _vocabulary(setting: Setting) -> "Vocabulary":
    from nearword.retrieval.vocabulary import Vocabulary

    snapshot, rows = setting.snapshot, allowed_rows(setting.snapshot, setting.scope)
    if setting.scope:  # an app may have too many views to keep one for each
        return Vocabulary(snapshot, rows)
    return snapshot.memo.get(Vocabulary, Vocabulary, snapshot, rows)
