"""Following the collection's language: guessing it from all of the text, and stemming again."""

from collections import Counter

import numpy as np

from nearword.arrays import Array, ranges
from nearword.core.strings import Interner
from nearword.indexer.postings import invert, tally
from nearword.store.parts import string_arrays
from nearword.store.segment import Segment, WordStream
from nearword.store.snapshot import Snapshot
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
        sampled = segment.stream.words[
            ranges(starts, np.minimum(ends, starts + _MOST_PASSAGE_WORDS))
        ]
        words, times = np.unique(sampled.astype(np.int64), return_counts=True)
        counts.update(dict(zip(segment.words.take(words), times.tolist(), strict=True)))
        segment.part.release()
    return counts


def reanalysed(segment: Segment, analyzer: Analyzer) -> dict[str, Array]:
    """A segment's arrays under another analyzer. Its words are kept, so no text is read."""
    terms, words = Interner(), segment.words.strings()
    terms.add_strings([""])  # the stop words' term
    by_language = [analyzer.terms(words, at) for at in range(len(analyzer.languages))]
    word_terms = np.array([terms.add_strings(each) for each in by_language], np.int32)
    word_terms[word_terms == 0] = -1
    tokens, starts = segment.stream.words.copy(), segment.stream.starts.copy()
    documents_of = np.arange(segment.documents).repeat(2 * np.diff(segment.first_passages))
    languages = analyzer.row_languages(segment.words, tokens, starts, documents_of)[::2].copy()
    return {
        **dict(segment.part.arrays()),
        "stream.languages": languages,
        "stream.word_terms": word_terms,
        **string_arrays("terms", terms.table()),
        **invert(tally(WordStream(tokens, starts, languages, word_terms), terms.table().size)),
    }
