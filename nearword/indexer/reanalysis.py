"""Following the collection's language: guessing it from all of the text, and stemming again."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from nearword.arrays import ranges
from nearword.indexer.postings import count_terms, invert
from nearword.indexer.terms import TermDictionary
from nearword.store.directory import Directory
from nearword.store.manifest import SegmentEntry
from nearword.store.snapshot import SegmentReader, Snapshot
from nearword.text.analysis.analyzer import Analyzer

_SAMPLE_TERMS = 50_000
_MOST_PASSAGE_WORDS = 1000


def sample_words(snapshot: Snapshot) -> Counter[str]:
    """How often each word occurs in some live passages, which are spread evenly over the index."""
    passages, terms = snapshot.size
    step = max(min(terms // _SAMPLE_TERMS, passages // 200), 1)
    chosen = np.zeros(snapshot.passages, bool)
    chosen[np.flatnonzero(snapshot.live_passages)[::step]] = True
    counts: Counter[str] = Counter()
    for reader in snapshot.segments:
        segment, here = reader.segment, np.flatnonzero(chosen[reader.passages])
        starts, ends = segment.stream.starts[2 * here], segment.stream.starts[2 * here + 2]
        ends = np.minimum(ends, starts + _MOST_PASSAGE_WORDS)
        sampled = segment.stream.words[ranges(starts, ends)]
        words, times = np.unique(sampled.astype(np.int64), return_counts=True)
        counts.update(dict(zip(segment.words.take(words), times.tolist(), strict=True)))
        segment.part.release()
    return counts


def reanalysed(reader: SegmentReader, analyzer: Analyzer, directory: Directory) -> SegmentEntry:
    """Write a segment again under another analyzer. Its words are kept, so no text is read."""
    segment, terms = reader.segment, TermDictionary(analyzer)
    # Writable copies, as the builder has, so that the same compiled kernels serve.
    tokens, starts = segment.stream.words.copy(), segment.stream.starts.copy()
    stream, analysis = terms.analyse(segment.words, tokens, starts, segment.first_passages)
    arrays = dict(segment.part.arrays()) | analysis | invert(count_terms(stream, terms.size))
    return replace(reader.entry, part=directory.write("segment", arrays))
