"""A segment: some documents, their words and their postings. It never changes."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard

from nearword.arrays import Array, Bools, Ids, Ints
from nearword.core.jit import kernel
from nearword.core.memo import Memo
from nearword.core.strings import StringTable
from nearword.store.parts import Part
from nearword.text.analysis.stream import renumber
from nearword.text.documents import Document


class Postings(NamedTuple):
    """For each term, its passages in order, each with an impact id: an index into `Impacts`.

    There are few distinct impacts, so a ranker scores each once and a posting costs one look-up.
    """

    starts: Ints
    passages: Ids
    codes: Array  # the impact ids


class Impacts(NamedTuple):
    """For each impact id, a term frequency and a passage length, as in Lucene's `Impact`."""

    counts: Ids
    title_counts: Ids  # how many of those are in the title
    lengths: Ids


class WordStream(NamedTuple):
    """The forward index: every passage as word numbers, unstemmed and with its stop words."""

    words: Ids
    starts: Ints  # two field spans for each passage: its title's, and then its body's
    languages: Array  # of each passage
    word_terms: Array  # for each language and word, a term, or -1 for a stop word


class Spellings(NamedTuple):
    """For each term, the words that some language stems to it."""

    starts: Ints
    words: Ids


class Segment:
    """Reads a segment's part. Each document is one passage, or several consecutive ones."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.documents = part.shape("first_rows")[0] - 1
        self.passages = part.shape("lengths")[0]
        self.memo = Memo()  # for what others work out from this segment alone

    @cached_property
    def ids(self) -> StringTable:
        """Each document's id."""
        ids = self.part.strings("ids")
        self.part.require(ids.size == self.documents, "ids")
        return ids

    @cached_property
    def id_strings(self) -> Array:
        """The ids as Python strings, so that hits need not decode them."""
        return np.fromiter(self.ids.strings(), object, self.documents)

    @cached_property
    def id_order(self) -> Ids:
        """The documents, by ascending id."""
        order = self.part.array("id_order", np.uint32, self.documents, below=self.documents)
        self.part.require(np.bincount(order, minlength=self.documents).all(), "id_order")
        return order

    @cached_property
    def first_passages(self) -> Ints:
        """Where each document's passages start."""
        first_passages = self.part.offsets("first_rows", self.documents, self.passages)
        self.part.require(np.diff(first_passages).all(), "first_rows")
        return first_passages

    @cached_property
    def spans(self) -> Ids:
        """The start and end of each passage in its document's text."""
        return self.part.array("spans", np.uint32, self.passages, 2)

    @cached_property
    def lengths(self) -> Ids:
        """The number of terms in each passage."""
        return self.part.array("lengths", np.uint32, self.passages)

    @cached_property
    def words(self) -> StringTable:
        """The distinct words."""
        return self.part.strings("words")

    @cached_property
    def terms(self) -> StringTable:
        """The distinct terms."""
        return self.part.strings("terms")

    @cached_property
    def term_counts(self) -> Ints:
        """How often each term occurs: Lucene's `totalTermFreq`, deleted passages included."""
        return self.part.array("term_counts", np.int64, self.terms.size)

    @cached_property
    def impacts(self) -> Impacts:
        """The term frequency and the passage length that each impact id stands for."""
        return Impacts(*self.part.array("impacts", np.uint32, 3, None))

    @cached_property
    def postings(self) -> Postings:
        """The inverted index."""
        passages = self.part.array("postings.rows", np.uint32, None, below=self.passages)
        count = len(self.impacts.counts)
        ids = self.part.array("postings.codes", np.unsignedinteger, len(passages), below=count)
        return Postings(self.posting_starts, passages, ids)

    @cached_property
    def posting_starts(self) -> Ints:
        """Where each term's postings start."""
        total = self.part.shape("postings.rows")[0]
        return self.part.offsets("postings.starts", self.terms.size, total)

    @cached_property
    def word_terms(self) -> Array:
        """For each language and word, a term, or -1 for a stop word."""
        shape = None, self.words.size
        return self.part.array("stream.word_terms", np.int32, *shape, below=self.terms.size)

    @cached_property
    def stream(self) -> WordStream:
        """The text as word numbers."""
        words = self.part.array("stream.words", np.uint32, None, below=self.words.size)
        starts = self.part.offsets("stream.starts", 2 * self.passages, len(words))
        count = len(self.word_terms)
        languages = self.part.array("stream.languages", np.uint8, self.passages, below=count)
        return WordStream(words, starts, languages, self.word_terms)

    @cached_property
    def spellings(self) -> Spellings:
        """For each term, the words that stem to it: the inverse of `word_terms`."""
        return Spellings(*_by_term(self.word_terms, self.terms.size))

    def terms_of(self, words: list[str]) -> Array:
        """For each language and each of these words, a term, or -1."""
        found = self.words.find(words)
        return np.where(found < 0, -1, self.word_terms.take(found, axis=1))

    def term_reader(
        self, numbers: Array, kept: Bools | None = None
    ) -> Callable[[slice], tuple[Ids, Ints]]:
        """A function that reads passages with term `t` as `numbers[t]`, or dropped if negative.

        There are two starts for each passage, its title's and its body's. One not `kept` is empty.
        """
        stream = self.stream
        by_word = np.append(numbers, -1).astype(np.int32)[stream.word_terms]
        tables = np.where(True if kept is None else kept, stream.languages.astype(np.int8), -1)

        def read(passages: slice) -> tuple[Ids, Ints]:
            starts = stream.starts[2 * passages.start : 2 * passages.stop + 1]
            return renumber(stream.words, starts, by_word, tables[passages].repeat(2))

        return read

    def read(self, numbers: Array) -> Iterator[Document]:
        """Stored documents. A block is decompressed once for consecutive documents in it."""
        firsts, unpacked, stored = self._block_documents, -1, []
        blocks = np.searchsorted(firsts, numbers, "right") - 1
        for block, at in zip(blocks.tolist(), (numbers - firsts[blocks]).tolist(), strict=True):
            if block != unpacked:
                unpacked = block
                stored = self._unpack("stored", self._block_starts, block, list[msgspec.Raw])
                self.part.require(len(stored) == firsts[block + 1] - firsts[block], "stored")
            yield self.part.decode(stored[at], Document, "stored")

    @cached_property
    def field_names(self) -> list[str]:
        """The names that `field` answers to."""
        names: list[str] = self.part.json("fields.names", list[str])
        return names

    def field(self, name: str) -> tuple[Ints, list[Any]]:
        """Each value that a field has in some document, and which document that is."""
        if name not in self.field_names:
            return np.empty(0, np.int64), []
        number = self.field_names.index(name)
        kind = tuple[list[int], list[Any]]
        documents, values = self._unpack("fields", self._field_starts, number, kind)
        return np.array(documents, np.int64), values

    def field_holders(self, name: str) -> Ints:
        """The documents that have a value in a field."""
        return self.memo.get((Segment, name), lambda: np.unique(self.field(name)[0]))

    @cached_property
    def sources(self) -> tuple[list[str], Ids]:
        """The files that documents came from, and each document's index into them."""
        files = self.part.json("sources.files", list[str])
        return files, self.part.array("sources.of", np.uint32, self.documents, below=len(files))

    @cached_property
    def _field_starts(self) -> Ints:
        size = self.part.shape("fields")[0]
        return self.part.offsets("fields.starts", len(self.field_names), size)

    @cached_property
    def _block_documents(self) -> Ints:
        return self.part.offsets("stored.documents", None, self.documents)

    @cached_property
    def _block_starts(self) -> Ints:
        blocks = len(self._block_documents) - 1
        return self.part.offsets("stored.starts", blocks, self.part.shape("stored")[0])

    def _unpack(self, name: str, starts: Ints, number: int, kind: Any) -> Any:
        frame = self.part.unchecked(name, np.uint8)[starts[number] : starts[number + 1]]
        try:
            return self.part.decode(zstandard.decompress(frame.data), kind, name)
        except (zstandard.ZstdError, MemoryError) as error:
            raise self.part.damage(name) from error


@kernel
def _by_term(word_terms: Array, terms: int) -> tuple[Ints, Ids]:
    """A counting sort. Stop words, whose term is -1, come first."""
    starts, words = np.zeros(terms + 2, np.int64), np.empty(word_terms.size, np.uint32)
    for term in word_terms.flat:
        starts[max(term, -1) + 2] += 1
    for term in range(terms + 1):
        starts[term + 1] += starts[term]
    for language in range(len(word_terms)):
        for word, term in enumerate(word_terms[language]):
            words[starts[max(term, -1) + 1]] = word
            starts[max(term, -1) + 1] += 1
    return starts, words
