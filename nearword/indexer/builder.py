"""From documents to segments. The text is read once, and memory holds one segment at a time."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nearword import limits, progress
from nearword.arrays import Array, Growing, offsets_of
from nearword.core.strings import Interner, intern
from nearword.core.threads import thread_count
from nearword.errors import InputError
from nearword.indexer.options import IndexOptions
from nearword.indexer.passages import PASSAGE_CHARACTERS, passage_spans
from nearword.indexer.postings import invert, tally
from nearword.indexer.stored import StoredDocuments, size_of
from nearword.store.directory import Directory
from nearword.store.parts import string_arrays
from nearword.store.segment import WordStream
from nearword.text.analysis.analyzer import Analyzer
from nearword.text.analysis.languages import guess_language, parse_languages
from nearword.text.analysis.tokeniser import BATCH_CHARACTERS, Cut, Tokeniser
from nearword.text.analysis.words import split_words
from nearword.text.documents import Document
from nearword.text.sources.files import place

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
    most = _LANGUAGE_SAMPLE // 100
    for document in documents:
        seen.append(document)
        sample = f"{document.title[:most]} {document.text[:most]}"
        words.update(split_words(sample))
        # What waits in `seen` counts too, and fields take several times their JSON in memory.
        size += len(sample) + (10 * size_of(document) - 9 * len(document.text)) // 1000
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
    backlog = 8 if thread_count(threads) > 1 else 0
    with (
        progress.task("Reading documents") as advance,
        _Helper(backlog) as scanner,
        _Helper(backlog) as packer,
    ):
        for first in batches:
            builder = _Builder(analyzer, options.passages, scanner, packer)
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
        f"the id {first.id!r} is given twice: at {place_of(first)} and at {place_of(second)}. "
        "Give each document its own id."
    )


def place_of(document: Document) -> str:
    """Where a document came from, for a message."""
    return place(document.source, document.line) if document.source else f"record {document.line}"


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


class _Helper(ThreadPoolExecutor):
    """A thread that does its jobs in order. With a `backlog` of 0, each is waited for."""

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


class _Builder:
    """One segment in the making. While this thread reads, helpers tokenise and compress."""

    def __init__(
        self, analyzer: Analyzer, split_records: bool, scanner: _Helper, packer: _Helper
    ) -> None:
        self._characters = 0
        self._analyzer, self._split_records = analyzer, split_records
        self._scanner, self._packer = scanner, packer
        self._tokeniser, self._stored = Tokeniser(), StoredDocuments()
        self._terms, self._word_terms = Interner(), [Growing(np.int32) for _ in analyzer.languages]
        self._terms.add_strings([""])  # the stop words' term comes first; no passage holds it
        self._cuts: deque[Future[Cut]] = deque()
        self._places: dict[str, tuple[str, int]] = {}
        self._passage_counts: list[int] = []
        self._spans: list[int] = []

    @property
    def size(self) -> int:
        """Its characters. Fields count compressed, since merges go by the size on disk."""
        return self._characters + self._stored.field_bytes

    def add(self, documents: list[Document], sizes: list[int]) -> None:
        # Packing comes first, as it leaves each text's UTF-8 for `encode` to copy.
        self._packer.run(self._stored.compress, self._stored.add(documents, sizes))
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
                self._spans += start, end
                self._characters += len(title) + end - start
                if len(title) > PASSAGE_CHARACTERS:  # the other passages repeat only its start
                    title = document.title[:PASSAGE_CHARACTERS].encode()
            self._characters += len(document.id) + _OVERHEAD
            self._passage_counts.append(len(spans))
        self._cuts.append(self._scanner.run(self._tokeniser.cut, texts))
        while self._cuts and self._cuts[0].done():
            self._learn(self._cuts.popleft().result())

    def finish(self) -> Iterator[tuple[str, Array]]:
        """The segment's arrays. While some are written, the scanner makes the postings."""
        while self._cuts:
            self._learn(self._cuts.popleft().result())
        self._scanner.wait()
        tokens, starts = self._tokeniser.tokens.array, self._tokeniser.starts.array
        words, terms = self._tokeniser.words, self._terms.table()
        word_terms = np.array([each.array for each in self._word_terms])
        documents_of = np.arange(len(self._passage_counts)).repeat(
            2 * np.array(self._passage_counts)
        )
        languages = self._analyzer.row_languages(words, tokens, starts, documents_of)
        stream = WordStream(tokens, starts, languages[::2].copy(), word_terms)
        tallied = self._scanner.run(tally, stream, terms.size)
        del self._tokeniser, stream
        self._packer.wait()
        yield from self._stored.arrays().items()
        del self._stored
        yield "stream.words", tokens
        del tokens  # which makes room for the postings
        inverted = self._scanner.run(invert, tallied.result())
        del tallied
        ids = list(self._places)
        arrays: dict[str, Array] = {
            "stream.starts": starts,
            "stream.languages": languages[::2],
            "stream.word_terms": word_terms,
            "first_rows": offsets_of(self._passage_counts),
            "spans": np.array(self._spans, np.uint32).reshape(-1, 2),
            "id_order": np.array(sorted(range(len(ids)), key=ids.__getitem__), np.uint32),
            **string_arrays("ids", intern(ids)[0]),
            **string_arrays("words", words),
            **string_arrays("terms", terms),
        }
        yield from arrays.items()
        yield from inverted.result().items()

    def _learn(self, cut: Cut) -> None:
        """Note each new word's term in each language, or -1 for a stop word.

        This holds the GIL, so on a helper it would only take turns with the reading.
        """
        self._tokeniser.learn(cut)
        self._scanner.run(self._tokeniser.spell, cut)
        words = self._tokeniser.words.strings(self._word_terms[0].size)
        # No query has a longer word, and stemmers that replace accents take quadratic time.
        words = [word[: limits.QUERY_CHARACTERS] for word in words]
        for language, known in enumerate(self._word_terms):
            numbers = self._terms.add_strings(self._analyzer.terms(words, language))
            known.extend(np.where(numbers, numbers, np.int64(-1)))
