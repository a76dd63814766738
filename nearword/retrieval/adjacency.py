"""Finding two terms side by side in a row's own words."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Ints
from nearword.core.bits import STRIDE, equalling, ones
from nearword.core.jit import inlined
from nearword.core.lanes import glance
from nearword.core.shelves import Shelf, shelve, take
from nearword.retrieval.postings import segment_of
from nearword.store.snapshot import Snapshot


class Streams(NamedTuple):
    """The `WordStream` and the `Spellings` of every segment."""

    firsts: Ints  # where each segment's rows start
    words: Shelf
    starts: Shelf
    languages: Shelf
    word_terms: Shelf
    language_count: int
    spelling_starts: Shelf
    spellings: Shelf

    @classmethod
    def of(cls, shard: Snapshot) -> "Streams":
        """Those of a commit, or of one of its shards."""
        return shard.memo.get(cls, cls._shelved, shard)

    @classmethod
    def _shelved(cls, shard: Snapshot) -> "Streams":
        segments = [placed.segment for placed in shard.segments]
        return cls(
            shard.firsts,
            shelve((each.stream.words for each in segments), np.uint32),
            shelve((each.stream.starts for each in segments), np.int64),
            shelve((each.stream.languages for each in segments), np.uint8),
            shelve((each.stream.word_terms for each in segments), np.int32),
            len(shard.analyzer.languages),
            shelve((each.spellings.starts for each in segments), np.int64),
            shelve((each.spellings.words for each in segments), np.uint32),
        )


@inlined
def fetch_place(streams: Streams, row: Any) -> None:
    """Start to fetch where a row's words are."""
    segment = segment_of(streams.firsts, row)
    glance(take(streams.starts, segment), 2 * (row - streams.firsts[segment]))
    glance(take(streams.languages, segment), row - streams.firsts[segment])


@inlined
def fetch_words(streams: Streams, row: Any) -> None:
    """Start to fetch the words themselves."""
    segment = segment_of(streams.firsts, row)
    inside, starts = row - streams.firsts[segment], take(streams.starts, segment)
    for at in range(starts[2 * inside], starts[2 * inside + 2] + 15, 16):
        glance(take(streams.words, segment), at)


@inlined
def count_pair(streams: Streams, row: Any, first: Ints, second: Ints) -> int:
    """How often one term follows another, stop words aside, in a row that has both."""
    segment, count = segment_of(streams.firsts, row), 0
    inside, starts = row - streams.firsts[segment], take(streams.starts, segment)
    words, end = take(streams.words, segment), starts[2 * inside + 2]
    tables, language = take(streams.word_terms, segment), take(streams.languages, segment)[inside]
    word_terms = tables[len(tables) // streams.language_count * language :]
    bounds = take(streams.spelling_starts, segment)[first[segment] :]
    for start in range(starts[2 * inside], end, STRIDE):
        bits = 0
        for spelling in take(streams.spellings, segment)[bounds[0] : bounds[1]]:
            bits |= equalling(words, start, spelling)
        for at in ones(bits, start):
            after = at + 1
            while after < end and word_terms[words[after]] < 0:
                after += 1
            if after < end and word_terms[words[after]] == second[segment]:
                count += word_terms[words[at]] == first[segment]  # in this row's language
    return count
