"""An index as a server offers it: the latest commit, bounded work, and errors fit to send."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nearword.apps import messages
from nearword.apps.rankers import affordable, blended, default_meaning
from nearword.engine.index import Index
from nearword.errors import InputError, NearwordError, UnknownDocumentError, UsageError
from nearword.progress import log
from nearword.retrieval.ranker import Ranker
from nearword.retrieval.results.hits import Hits
from nearword.store.derived.base import NotPreparedError
from nearword.store.manifest import NO_MODEL
from nearword.text.analysis.words import split_words

SHORT_QUERY = 32  # words
_CLIENT_ERRORS = UsageError, InputError, NotPreparedError, UnknownDocumentError


class Service:
    """Any number of threads may call it at once."""

    def __init__(self, index: Index) -> None:
        self._index, self._refreshing = index, threading.Lock()
        self._stale = False

    def search(self, request: messages.Search) -> Hits:
        """The hits for a query."""
        if (request.syntax or request.explain) and not is_short(request.q):
            raise UsageError(f"with syntax or explain, a query may have {SHORT_QUERY} words")
        index = self._latest()
        ranker = _ranker(index, request)
        return index.search(
            request.q, request.k, ranker, where=request.where, syntax=request.syntax
        )

    def similar(self, request: messages.Similar) -> Hits:
        """The documents that are most like one."""
        index = self._latest()
        ranker = _ranker(index, request)
        return index.search(k=request.k, ranker=ranker, where=request.where, like=request.id)

    def document(self, id: str) -> messages.Document:
        """One document."""
        return messages.Document.model_validate(self._latest().get(id), from_attributes=True)

    def related(self, words: str, k: int) -> list[messages.Word]:
        """The words nearest to those of a text."""
        index = self._latest()
        found = [] if _awaits_text(index) else index.related(words, k)
        return [messages.Word(**each._asdict()) for each in found]

    def suggest(self, query: str) -> messages.Suggestion:
        """A query with its spelling corrected."""
        return messages.Suggestion(suggestion=self._latest().suggest(query))

    def info(self) -> messages.Info:
        """What the index offers: a part of `Index.info`, as the whole has paths in it."""
        index = self._latest()
        return messages.Info(**index.info(), meaning=default_meaning(index))

    def health(self) -> messages.Health:
        """Whether the latest commit is the one that answers."""
        self._latest().ping()
        return messages.Health(status="stale" if self._stale else "ok")

    def change(self, change: messages.Change) -> messages.Changed:
        """Delete and add documents, in one commit."""
        changes = self._index.update(change.add, change.delete)
        return messages.Changed.model_validate(changes, from_attributes=True)

    def warm(self) -> None:
        """Load every kernel that a read can call, and check the files that it reads."""
        index = self._index
        self.info()
        for document in index.documents():
            if words := split_words(f"{document.title} {document.text}"[:2000])[:16]:
                break
        else:
            return
        text = " ".join(words)
        searches = [
            messages.Search(q=text, k=1, ranker=name, explain=name == "default")
            for name in ("default", *index.rankers)
        ]
        searches.append(messages.Search(q=f'"{text}" {words[0]}*', k=1, syntax=True))
        reads: list[Callable[[], object]] = [
            *(partial(self.results, request) for request in searches),
            partial(self.results, messages.Similar(id=document.id, k=1)),
            partial(self.suggest, f"{text} qzqzqzq"),
            partial(self.related, text, 1),
        ]
        for read in reads:
            with suppress(*_CLIENT_ERRORS):  # not every index offers every read
                read()

    def results(self, request: messages.Search | messages.Similar) -> messages.Results:
        """The hits for either kind of search, with their snippets."""
        if isinstance(request, messages.Similar):
            return _results(self.similar(request), explain=False)
        hits = self.search(request)
        results = _results(hits, request.explain)
        results.unknown_words, results.only_stop_words = hits.unknown_words, hits.only_stop_words
        return results

    def _latest(self) -> Index:
        with self._refreshing:
            try:
                self._index.refresh()
                self._stale = False
            except (NearwordError, OSError) as error:
                if not self._stale:
                    log.warning("Answering from an earlier commit: %s", error)
                self._stale = True
        return self._index


def is_short(query: str) -> bool:
    """Whether a pass over the collection for each of its words is soon done."""
    return len(split_words(query)) <= SHORT_QUERY


def for_client(error: Exception) -> tuple[int, str]:
    """An HTTP status and a message. The server's own failures name paths, so go to its log."""
    if isinstance(error, _CLIENT_ERRORS):
        return 404 if isinstance(error, UnknownDocumentError) else 400, str(error)
    log.error("%s", error)
    return 503, "the server cannot use its index; its log says why"


def _awaits_text(index: Index) -> bool:
    """Whether it is empty, and will train word vectors once it is not."""
    return not len(index) and index.options["model"] != NO_MODEL


def _ranker(index: Index, request: messages.Search | messages.Similar) -> Ranker:
    if request.meaning is None or _awaits_text(index):
        return affordable(index, request.ranker)
    if request.ranker != "default":
        raise UsageError("give a ranker or a share of meaning, not both")
    return blended(index, request.meaning)


def _results(hits: Hits, explain: bool) -> messages.Results:
    found = [messages.Hit(**hit.record(explain)) for hit in hits]
    return messages.Results(hits=found, ranker=str(hits.ranker))
