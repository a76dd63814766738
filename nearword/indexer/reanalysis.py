"""Following the collection's language: guessing it from all of the text, and stemming again."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from nearword.arrays import offsets_of, ranges
from nearword.indexer.postings import count_terms, invert
from nearword.indexer.terms import TermDictionary
from nearword.store.directory import Directory
from nearword.store.manifest import SegmentEntry
from nearword.store.snapshot import SegmentReader, Snapshot
from nearword.text.analysis.analyzer import Analyzer

_SAMPLE_TERMS = 50_000
_MOST_PASSAGE_WORDS = 1000


def sample_passages(snapshot: Snapshot) -> Iterator[list[str]]:
    """The words of some live passages, which are spread evenly over the index."""
    passages, terms = snapshot.size
    step = max(min(terms // _SAMPLE_TERMS, passages // 200), 1)
    chosen = np.zeros(snapshot.passages, bool)
    chosen[np.flatnonzero(snapshot.live_passages)[::step]] = True
    for reader in snapshot.segments:
        segment, here = reader.segment, np.flatnonzero(chosen[reader.passages])
        starts, ends = segment.stream.starts[2 * here], segment.stream.starts[2 * here + 2]
        ends = np.minimum(ends, starts + _MOST_PASSAGE_WORDS)
        sampled = segment.stream.words[ranges(starts, ends)]
        words = segment.words.take(sampled.astype(np.int64))
        yield from (words[start:end] for start, end in pairwise(offsets_of(ends - starts)))
        segment.part.release()


def reanalysed(reader: SegmentReader, analyzer: Analyzer, directory: Directory) -> SegmentEntry:
    """Write a segment again under another analyzer. Its words are kept, so no text is read."""
    segment, terms = reader.segment, TermDictionary(analyzer)
    # Writable copies, as the builder has, so that the same compiled kernels serve.
    tokens, starts = segment.stream.words.copy(), segment.stream.starts.copy()
    stream, analysis = terms.analyse(segment.words, tokens, starts, segment.first_passages)
    arrays = dict(segment.part.arrays()) | analysis | invert(count_terms(stream, terms.size))
    return replace(reader.entry, part=directory.write("segment", arrays))
