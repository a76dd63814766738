"""Starting from a file of word vectors, which are for words as written, not for terms."""

import numpy as np

from nearword.arrays import Floats, unit
from nearword.core.sparse import count_rows
from nearword.embeddings.vectors import WordVectors
from nearword.errors import InputError
from nearword.progress import log
from nearword.text.analysis.analyzer import Analyzer
from nearword.text.analysis.phrases import JOINER
from nearword.text.analysis.stream import TokenStream
from nearword.text.analysis.words import split_words


def pretrained_vectors(path: str, stream: TokenStream, idf: Floats, analyzer: Analyzer) -> Floats:
    """A vector for each term: its commonest word's in the file, or else its passages' mean."""
    outside = WordVectors.load(path)
    numbers = {entry: number for number, entry in enumerate(stream.vocabulary)}
    found = np.full(len(numbers), -1)
    for row, written in enumerate(outside.words):
        words = split_words(written)
        for language in range(len(analyzer.languages)):
            number = numbers.get(JOINER.join(analyzer.terms(words, language)))
            if number is not None and found[number] < 0:
                found[number] = row
    covered = found >= 0
    if not covered.any():
        raise InputError(f"{path} has a vector for none of the documents' words")
    log.info(
        "%s covers %s of %s terms, and %.0f%% of the text.",
        path,
        f"{covered.sum():,}",
        f"{len(covered):,}",
        100 * stream.counts[covered].sum() / len(stream.tokens),
    )
    vectors = unit(outside.vectors[found])
    vectors[~covered] = 0
    bags = count_rows(stream.tokens, stream.starts, len(vectors))
    passages = unit(bags.sums(bags.log_weights(idf), vectors))
    from scipy.sparse import csr_array

    holders = csr_array((np.ones(len(bags.tokens), np.float32), bags.tokens, bags.starts))
    vectors[~covered] = unit(holders.T[~covered] @ passages)
    return vectors
