"""Latent semantic analysis (Deerwester et al., 1990): the SVD of the document-term matrix."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nearword.core.sparse import count_rows, idf
from nearword.embeddings.blocks import BLOCK_CELLS, Block, stored
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.truncated import truncated_svd
from nearword.embeddings.weights import Weights
from nearword.text.analysis.stream import TokenStream, count_tokens


def train_lsa(stream: TokenStream, options: TrainingOptions) -> Weights:
    """Each word's singular vector entries, scaled by the roots of the singular values."""
    assert options.dim
    size = len(stream.vocabulary)
    with stored(weighted_documents(stream)) as matrix:
        values, vectors = truncated_svd(matrix, size, options.dim, options.seed, options.threads)
    return Weights(vectors * np.sqrt(values))


def weighted_documents(stream: TokenStream) -> Iterator[Block]:
    """A row of `(1 + log count) * idf` for each row of the stream, scaled to unit length."""
    size = len(stream.vocabulary)
    with stored(_counts(stream)) as counts:
        doc_freqs = sum((count_tokens(each.columns, size) for each in counts), np.zeros(size))
        weights = idf(doc_freqs, stream.rows)
        for block in counts:
            values, rows = (1 + np.log(block.values)) * weights[block.columns], block.cell_rows()
            yield block.with_values(values / np.sqrt(np.bincount(rows, values**2))[rows])


def _counts(stream: TokenStream) -> Iterator[Block]:
    block_starts = np.searchsorted(stream.starts, np.arange(0, len(stream.tokens), BLOCK_CELLS))
    for first, end in pairwise(np.unique([*block_starts, stream.rows])):
        starts = stream.starts[first : end + 1]
        tokens = stream.tokens[starts[0] : starts[-1]]
        bags = count_rows(tokens, starts - starts[0], len(stream.vocabulary))
        yield Block(np.arange(first, end), bags.starts, bags.tokens, bags.counts.astype(np.float32))
