"""From documents to segments. The text is read once, and memory holds one segment at a time."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

import numpy as np

from nearword import progress
from nearword.arrays import Array, offsets_of
from nearword.core.strings import intern
from nearword.core.threads import thread_count
from nearword.errors import InputError
from nearword.indexer.options import IndexOptions
from nearword.indexer.passages import passage_spans
from nearword.indexer.postings import invert
from nearword.indexer.stored import StoredDocuments
from nearword.store.directory import Directory
from nearword.store.parts import string_arrays
from nearword.text.analyzer import Analyzer
from nearword.text.documents import Document
from nearword.text.files import place
from nearword.text.languages import guess_language, parse_languages
from nearword.text.stream import renumber
from nearword.text.tokeniser import BATCH_CHARACTERS, Tokeniser
from nearword.text.words import split_words

SEGMENT_CHARACTERS = 2**28
_OVERHEAD = 200  # what a document costs apart from its text, in characters
_LANGUAGE_SAMPLE = 200_000  # characters, and at most a hundredth of them from one document


class Written(NamedTuple):
    """Segments on disk, not yet part of the index."""

    parts: list[str]
    analyzer: Analyzer | None


def choose_analyzer(
    options: IndexOptions, documents: Iterable[Document]
) -> tuple[Analyzer | None, Iterator[Document]]:
    """The analyzer for these documents, if there are any, and the documents again."""
    documents, seen, size = iter(documents), [], 0
    words: Counter[str] = Counter()
    for document in documents:
        seen.append(document)
        sample = f"{document.title} {document.text[: _LANGUAGE_SAMPLE // 100]}"
        words.update(split_words(sample))
        size += len(sample) + len(document.text) // 1000
        if size >= _LANGUAGE_SAMPLE or options.language:
            break
    languages = parse_languages(options.language or guess_language(words))
    return Analyzer.create(languages, options.stem) if seen else None, chain(seen, documents)


def write_segments(
    documents: Iterable[Document],
    directory: Directory,
    analyzer: Analyzer | None,
    options: IndexOptions,
    threads: int | None,
) -> Written:
    """Store the documents as segments. With no analyzer yet, the first of them choose it."""
    if analyzer is None:
        analyzer, documents = choose_analyzer(options, documents)
    if analyzer is None:
        return Written([], None)
    names, batches = [], _batches(documents)
    with progress.task("Reading documents") as advance, ThreadPoolExecutor(1) as helper:
        for first in batches:
            builder = _Builder(analyzer, options.passages, helper, thread_count(threads) > 1)
            for batch, size in chain([first], batches):
                builder.add(batch, size)
                advance(len(batch))
                if builder.size >= SEGMENT_CHARACTERS:
                    break
            names.append(directory.write("segment", builder.finish()))
    return Written(names, analyzer)


def duplicate_id(first: Document, second: Document) -> InputError:
    """The error for one id given twice."""
    return InputError(
        f"the id {first.id!r} is given twice: at {place_of(first)} and at {place_of(second)}. "
        "Give each document its own id."
    )


def place_of(document: Document) -> str:
    """Where a document came from, for a message."""
    return place(document.source, document.line) if document.source else f"record {document.line}"


def _batches(documents: Iterable[Document]) -> Iterator[tuple[list[Document], int]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document.text) + _OVERHEAD
        if size >= BATCH_CHARACTERS:
            yield batch, size
            batch, size = [], 0
    if batch:
        yield batch, size


class _Builder:
    """One segment in the making. A helper thread tokenises while this one reads and compresses."""

    def __init__(
        self, analyzer: Analyzer, split_records: bool, helper: ThreadPoolExecutor, overlap: bool
    ) -> None:
        self.size = 0
        self._analyzer, self._split_records = analyzer, split_records
        self._helper, self._backlog = helper, 8 if overlap else 0
        self._pending: deque[Future[None]] = deque()
        self._tokeniser, self._stored = Tokeniser(), StoredDocuments()
        self._places: dict[str, tuple[str, int]] = {}
        self._row_counts: list[int] = []
        self._spans: list[tuple[int, int]] = []

    def add(self, documents: list[Document], size: int) -> None:
        texts: list[bytes] = []
        for document in documents:
            if document.id in self._places:
                source, line = self._places[document.id]
                raise duplicate_id(Document(document.id, "", source=source, line=line), document)
            self._places[document.id] = document.source, document.line
            text, title = document.text, document.title.encode()
            whole = document.kind == "record" and not self._split_records
            spans = [(0, len(text))] if whole else passage_spans(text)
            for start, end in spans:
                texts += title, text[start:end].encode()
            self._spans += spans
            self._row_counts.append(len(spans))
        self._pending.append(self._helper.submit(self._tokeniser.add, texts))
        self._wait(self._backlog)
        self._stored.add(documents)
        self.size += size

    def finish(self) -> dict[str, Array]:
        self._wait(0)
        stream, analyzer = self._tokeniser.finish(), self._analyzer
        count = len(analyzer.languages)
        stems = chain.from_iterable(analyzer.terms(stream.vocabulary, n) for n in range(count))
        # The empty term of stop words comes first, and no row will hold it.
        terms, numbers = intern(["", *stems])
        word_terms = (
            np.where(numbers, numbers, np.int64(-1))[1:].astype(np.int32).reshape(count, -1)
        )
        owners = np.arange(len(self._row_counts)).repeat(2 * np.array(self._row_counts))
        languages = analyzer.row_languages(stream, owners)
        term_rows, term_starts = renumber(stream.tokens, stream.starts, word_terms, languages)
        return {
            **string_arrays("ids", intern(list(self._places))[0]),
            **string_arrays("words", intern(stream.vocabulary)[0]),
            **string_arrays("terms", terms),
            "first_rows": offsets_of(self._row_counts),
            "spans": np.array(self._spans, np.uint32),
            "stream.words": stream.tokens,
            "stream.starts": stream.starts,
            "stream.languages": languages[::2],
            "stream.word_terms": word_terms,
            **invert(term_rows, term_starts[::2].copy(), terms.size),
            **self._stored.arrays(),
        }

    def _wait(self, backlog: int) -> None:
        while len(self._pending) > backlog:
            self._pending.popleft().result()
