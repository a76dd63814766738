"""Word vectors from the SVD of a weighted co-occurrence matrix."""

from collections.abc import Callable, Iterator

import numpy as np

from nearword.arrays import Array, Bools
from nearword.embeddings.blocks import Block, stored
from nearword.embeddings.cooccurrence import Window, count_neighbours
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.truncated import truncated_svd
from nearword.embeddings.weights import Weights
from nearword.text.analysis.languages import guess_language, stop_words
from nearword.text.analysis.stream import TokenStream

_CONTEXT_SMOOTHING = 0.75  # keeps rare contexts from getting the highest PMI


def train_svd(stream: TokenStream, options: TrainingOptions) -> Weights:
    """Each word's singular vector entries, scaled by the roots of the singular values."""
    assert options.dim
    size = len(stream.vocabulary)
    with stored(weighted_counts(stream, options)) as matrix:
        values, vectors = truncated_svd(matrix, size, options.dim, options.seed, options.threads)
    return Weights(vectors * np.sqrt(values))


def weighted_counts(stream: TokenStream, options: TrainingOptions) -> Iterator[Block]:
    """The matrix to factorise: a row for each context and a column for each word."""
    size = len(stream.vocabulary)
    with stored(_counts(stream, options)) as counts:
        contexts, words = np.zeros(size), np.zeros(size)
        for block in counts:
            contexts += np.bincount(block.cell_rows(), block.values, size)
            words += np.bincount(block.columns, block.values, size)
        weigh = _WEIGHTINGS[options.weighting or "ppmi"]
        for block in counts:
            yield block.with_values(weigh(block, contexts, words))


def _counts(stream: TokenStream, options: TrainingOptions) -> Iterator[Block]:
    assert options.window
    window = Window(options.window, options.window, bool(options.weigh_by_distance))
    dropped = _function_words(stream) if options.drop_function_words else None
    for block in count_neighbours(stream, window):
        if options.count_cap:
            np.minimum(block.values, min(options.count_cap, 1e38), out=block.values)
        if dropped is not None:
            block = block.with_values(block.values * ~dropped[block.cell_rows()])
        yield block


def _function_words(stream: TokenStream) -> Bools:
    language = guess_language(dict(zip(stream.vocabulary, stream.counts.tolist(), strict=True)))
    stops = stop_words(language)
    return np.array([word in stops for word in stream.vocabulary], bool)


def _ppmi(block: Block, contexts: Array, words: Array) -> Array:
    """PMI with a smoothed context distribution (Levy et al., 2015). Negative cells are dropped."""
    smoothed = contexts**_CONTEXT_SMOOTHING
    by_chance = smoothed[block.cell_rows()] / smoothed.sum() * words[block.columns]
    return np.asarray(np.log(block.values / by_chance))


def _coals(block: Block, contexts: Array, words: Array) -> Array:
    """COALS (Rohde et al., 2006): the root of each positive correlation of word and context."""
    total, context, word = words.sum(), contexts[block.cell_rows()], words[block.columns]
    excess = np.maximum(total * block.values - context * word, 0)
    spread = np.sqrt(np.maximum(context * (total - context) * word * (total - word), 0))
    return np.asarray(np.sqrt(excess / np.maximum(spread, 1e-30)))


_WEIGHTINGS: dict[str, Callable[[Block, Array, Array], Array]] = {
    "raw": lambda block, contexts, words: block.values,
    "log": lambda block, contexts, words: np.log1p(block.values),
    "ppmi": _ppmi,
    "coals": _coals,
}
