"""The forward index: each passage's words in order, in which bigrams are counted."""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Ints
from nearword.core.array_list import ArrayList, array_at, array_list
from nearword.core.bits import STRIDE, eq_mask, set_bits
from nearword.core.jit import inlined
from nearword.core.simd import prefetch_once
from nearword.retrieval.retrievers.postings import segment_of
from nearword.store.snapshot import Snapshot


class ForwardIndex(NamedTuple):
    """The `WordStream` and the `Spellings` of every segment."""

    bases: Ints  # where each segment's passages start
    words: ArrayList
    starts: ArrayList
    languages: ArrayList
    word_terms: ArrayList
    language_count: int
    spelling_starts: ArrayList
    spellings: ArrayList

    @classmethod
    def of(cls, shard: Snapshot) -> "ForwardIndex":
        """The forward index of a commit, or of one of its shards."""
        return shard.memo.get(cls, cls._listed, shard)

    @classmethod
    def _listed(cls, shard: Snapshot) -> "ForwardIndex":
        segments = [reader.segment for reader in shard.segments]
        return cls(
            shard.bases,
            array_list((each.stream.words for each in segments), np.uint32),
            array_list((each.stream.starts for each in segments), np.int64),
            array_list((each.stream.languages for each in segments), np.uint8),
            array_list((each.stream.word_terms for each in segments), np.int32),
            len(shard.analyzer.languages),
            array_list((each.spellings.starts for each in segments), np.int64),
            array_list((each.spellings.words for each in segments), np.uint32),
        )


@inlined
def prefetch_offsets(forward: ForwardIndex, passage: Any) -> None:
    """Prefetch the offsets of a passage's words."""
    segment = segment_of(forward.bases, passage)
    prefetch_once(array_at(forward.starts, segment), 2 * (passage - forward.bases[segment]))
    prefetch_once(array_at(forward.languages, segment), passage - forward.bases[segment])


@inlined
def prefetch_words(forward: ForwardIndex, passage: Any) -> None:
    """Prefetch a passage's words."""
    segment = segment_of(forward.bases, passage)
    inside, starts = passage - forward.bases[segment], array_at(forward.starts, segment)
    for at in range(starts[2 * inside], starts[2 * inside + 2] + 15, 16):
        prefetch_once(array_at(forward.words, segment), at)


@inlined
def count_bigram(forward: ForwardIndex, passage: Any, first: Ints, second: Ints) -> int:
    """How often one term follows another in one field, stop words aside. The passage has both."""
    segment, count = segment_of(forward.bases, passage), 0
    inside, starts = passage - forward.bases[segment], array_at(forward.starts, segment)
    words = array_at(forward.words, segment)
    title_end, end = starts[2 * inside + 1], starts[2 * inside + 2]
    tables = array_at(forward.word_terms, segment)
    language = array_at(forward.languages, segment)[inside]
    word_terms = tables[len(tables) // forward.language_count * language :]
    bounds = array_at(forward.spelling_starts, segment)[first[segment] :]
    for start in range(starts[2 * inside], end, STRIDE):
        bits = 0
        for spelling in array_at(forward.spellings, segment)[bounds[0] : bounds[1]]:
            bits |= eq_mask(words, start, spelling)
        for at in set_bits(bits, start):
            after, field_end = at + 1, title_end if at < title_end else end
            while after < field_end and word_terms[words[after]] < 0:
                after += 1
            if after < field_end and word_terms[words[after]] == second[segment]:
                count += word_terms[words[at]] == first[segment]  # in this passage's language
    return count
