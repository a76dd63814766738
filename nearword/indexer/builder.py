"""From documents to segments. The text is read once, and memory holds one segment at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nearword import progress
from nearword.arrays import Array, offsets_of
from nearword.core.strings import intern
from nearword.core.threads import thread_count
from nearword.errors import InputError
from nearword.indexer.options import IndexOptions
from nearword.indexer.passages import PASSAGE_CHARACTERS, passage_spans
from nearword.indexer.postings import count_terms, invert
from nearword.indexer.stored import StoredDocuments, size_of
from nearword.indexer.terms import TermDictionary
from nearword.store.directory import Directory
from nearword.store.parts import string_arrays
from nearword.text.analysis.analyzer import Analyzer
from nearword.text.analysis.languages import guess_languages, parse_languages
from nearword.text.analysis.tokeniser import BATCH_CHARACTERS, ScannedBatch, Tokeniser
from nearword.text.analysis.words import split_words
from nearword.text.documents import Document
from nearword.text.sources.files import location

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
    """The analyzer that suits the first documents, if there are any, and all of them again."""
    documents, seen, size = iter(documents), [], 0
    samples = []
    most = _LANGUAGE_SAMPLE // 100
    for document in documents:
        seen.append(document)
        sample = f"{document.title[:most]} {document.text[:most]}"
        samples.append(split_words(sample))
        # What waits in `seen` counts too, and fields take several times their JSON in memory.
        size += len(sample) + (10 * size_of(document) - 9 * len(document.text)) // 1000
        if size >= _LANGUAGE_SAMPLE or options.language:
            break
    languages = parse_languages(options.language) if options.language else guess_languages(samples)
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
    backlog = 8 if thread_count(threads) > 1 else 0
    with (
        progress.task("Reading documents") as advance,
        _Stage(backlog) as scanner,
        _Stage(backlog) as compressor,
    ):
        for first in batches:
            builder = _SegmentBuilder(analyzer, options.passages, scanner, compressor)
            for batch, sizes in chain([first], batches):
                builder.add(batch, sizes)
                advance(len(batch))
                if builder.size >= SEGMENT_CHARACTERS:
                    break
            names.append(directory.write("segment", builder.finish()))
    return Written(names, analyzer)


def duplicate_id(first: Document, second: Document) -> InputError:
    """The error for one id given twice."""
    return InputError(
        f"the id {first.id!r} is given twice: at {origin_of(first)} and at {origin_of(second)}. "
        "Give each document its own id."
    )


def origin_of(document: Document) -> str:
    """Where a document came from, for a message."""
    return (
        location(document.source, document.line) if document.source else f"record {document.line}"
    )


def _batches(documents: Iterable[Document]) -> Iterator[tuple[list[Document], list[int]]]:
    batch, sizes, total = [], [], 0
    for document in documents:
        batch.append(document)
        sizes.append(size := size_of(document))
        total += size
        if total >= BATCH_CHARACTERS:
            yield batch, sizes
            batch, sizes, total = [], [], 0
    if batch:
        yield batch, sizes


class _Stage(ThreadPoolExecutor):
    """A pipeline stage: one thread, whose caller waits while over `backlog` jobs are pending."""

    def __init__(self, backlog: int) -> None:
        super().__init__(1)
        self._backlog = backlog
        self._pending: deque[Future[Any]] = deque()

    def run(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        self._pending.append(future := self.submit(work, *arguments))
        self.wait(self._backlog)
        return future

    def wait(self, backlog: int = 0) -> None:
        while len(self._pending) > backlog:
            self._pending.popleft().result()


class _SegmentBuilder:
    """One segment in the making. While this thread reads, two others tokenise and compress."""

    def __init__(
        self, analyzer: Analyzer, split_records: bool, scanner: _Stage, compressor: _Stage
    ) -> None:
        self._characters = 0
        self._split_records = split_records
        self._scanner, self._compressor = scanner, compressor
        self._tokeniser, self._stored = Tokeniser(), StoredDocuments()
        self._terms = TermDictionary(analyzer)
        self._scanned: deque[Future[ScannedBatch]] = deque()
        self._origins: dict[str, tuple[str, int]] = {}  # each id's source and line
        self._passage_counts: list[int] = []
        self._spans: list[int] = []

    @property
    def size(self) -> int:
        """Its characters. Fields count compressed, since merges go by the size on disk."""
        return self._characters + self._stored.field_bytes

    def add(self, documents: list[Document], sizes: list[int]) -> None:
        # Storing comes first, as it leaves each text's UTF-8 for `encode` to copy.
        self._compressor.run(self._stored.compress, self._stored.add(documents, sizes))
        texts: list[bytes] = []
        for document in documents:
            if document.id in self._origins:
                source, line = self._origins[document.id]
                raise duplicate_id(Document(document.id, "", source=source, line=line), document)
            self._origins[document.id] = document.source, document.line
            text, title = document.text, document.title.encode()
            whole = document.kind == "record" and not self._split_records
            spans = [(0, len(text))] if whole else passage_spans(text)
            for start, end in spans:
                texts += title, text[start:end].encode()
                self._spans += start, end
                self._characters += len(title) + end - start
                if len(title) > PASSAGE_CHARACTERS:  # the other passages repeat only its start
                    title = document.title[:PASSAGE_CHARACTERS].encode()
            self._characters += len(document.id) + _OVERHEAD
            self._passage_counts.append(len(spans))
        self._scanned.append(self._scanner.run(self._tokeniser.scan, texts))
        while self._scanned and self._scanned[0].done():
            self._analyse(self._scanned.popleft().result())

    def finish(self) -> Iterator[tuple[str, Array]]:
        """The segment's arrays. While some are written, the scanner makes the postings."""
        while self._scanned:
            self._analyse(self._scanned.popleft().result())
        self._scanner.wait()
        tokens, starts = self._tokeniser.tokens.array, self._tokeniser.starts.array
        words, first_passages = self._tokeniser.words, offsets_of(self._passage_counts)
        stream, analysis = self._terms.analyse(words, tokens, starts, first_passages)
        counted = self._scanner.run(count_terms, stream, self._terms.size)
        del self._tokeniser, stream
        self._compressor.wait()
        yield from self._stored.arrays().items()
        del self._stored
        yield "stream.words", tokens
        del tokens  # which frees memory for the postings
        inverted = self._scanner.run(invert, counted.result())
        del counted
        ids = list(self._origins)
        arrays: dict[str, Array] = {
            "stream.starts": starts,
            "first_rows": first_passages,
            "spans": np.array(self._spans, np.uint32).reshape(-1, 2),
            "id_order": np.array(sorted(range(len(ids)), key=ids.__getitem__), np.uint32),
            **string_arrays("ids", intern(ids)[0]),
            **string_arrays("words", words),
            **analysis,
        }
        yield from arrays.items()
        yield from inverted.result().items()

    def _analyse(self, batch: ScannedBatch) -> None:
        """Split and stem what is new in a batch. That holds the GIL, so this thread does it."""
        self._tokeniser.split_new(batch)
        self._scanner.run(self._tokeniser.append, batch)
        self._terms.update(self._tokeniser.words)
