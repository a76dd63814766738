"""A document as a query: its top terms by TF-IDF, as in Lucene's MoreLikeThis."""

import numpy as np

from nearword.arrays import greatest
from nearword.core.sparse import count_rows, idf
from nearword.core.strings import intern
from nearword.retrieval.retrievers.postings import live_statistics
from nearword.store.snapshot import Snapshot

TERMS = 100
_MOST_REPEATS = 8
_OPENING_CHARACTERS = 4000  # more than a sentence model reads


def top_words(snapshot: Snapshot, number: int) -> str:
    """A word for each top term, in order of first sight so that phrases last; then repeats."""
    reader, inside = snapshot.locate(number)
    segment, stream = reader.segment, reader.segment.stream
    passages = segment.first_passages[inside : inside + 2]
    words, counts, _ = count_rows(stream.words, stream.starts[2 * passages], segment.words.size)
    terms = stream.word_terms[stream.languages[passages[0]], words].astype(np.int64)
    words, counts, terms = words[terms >= 0], counts[terms >= 0], terms[terms >= 0]
    table, ordinals = intern(segment.terms.take(terms))
    repeats = np.bincount(ordinals, counts, table.size).astype(np.int64)
    doc_freqs, total_term_freqs = live_statistics(snapshot, table)
    weights = (1 + np.log(repeats)) * idf(doc_freqs, snapshot.size[0])
    weights[total_term_freqs == repeats] *= 1e-6  # no other document has these
    top = np.sort(greatest(weights, TERMS))
    chosen = segment.words.take(words[np.unique(ordinals, return_index=True)[1][top]].astype(int))
    again = np.repeat(chosen, np.minimum(repeats[top], _MOST_REPEATS) - 1)
    return " ".join([*chosen, *again])


def opening(snapshot: Snapshot, number: int) -> str:
    """A document's start, as an encoder takes it."""
    document = snapshot.document(number)
    return f"{document.title[:_OPENING_CHARACTERS]}\n{document.text[:_OPENING_CHARACTERS]}"
