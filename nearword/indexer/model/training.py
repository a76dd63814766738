"""Training an index's model on a bounded sample of its live passages."""

import numpy as np

from nearword.arrays import Array, Floats, Growing, Ints, offsets_of, ranges, unit
from nearword.core.sparse import count_rows, idf
from nearword.core.strings import Interner, intern
from nearword.core.threads import blocks
from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.phrases import learn_phrases
from nearword.embeddings.training import train
from nearword.embeddings.weights import Weights
from nearword.indexer.model.cloze import train_cloze
from nearword.indexer.model.pretrained import pretrained_vectors
from nearword.indexer.model.warm_start import train_warm
from nearword.indexer.options import IndexOptions
from nearword.store.model import Training
from nearword.store.parts import json_array, string_arrays
from nearword.store.snapshot import Snapshot
from nearword.text.analysis.phrases import JOINER
from nearword.text.analysis.stream import TokenStream, count_tokens

SAMPLE_TERMS = 20_000_000
MOST_ENTRIES = 200_000
SOFTMAX_SIZE = 12_000
TOKEN_VISITS = 2_000_000  # a small collection is read many times, to reach about this many
_BLOCK_PASSAGES = 4096
_SMALL = 2_000_000  # up to this many terms, even one that occurs once gets a vector


def train_model(snapshot: Snapshot, options: IndexOptions, warm: bool) -> dict[str, Array]:
    """The arrays of a model for these documents; if `warm`, one that goes on from the last."""
    assert options.training
    fields = _sample(snapshot, options.training.seed)
    if options.training.phrases:
        fields = learn_phrases(fields).join(fields)
    least = options.training.min_count or (1 if len(fields.tokens) <= _SMALL else 3)
    fields = fields.frequent(least, MOST_ENTRIES)
    stream = TokenStream(fields.tokens, fields.starts[::2].copy(), fields.vocabulary)
    size = len(stream.vocabulary)
    idfs = idf(_doc_freqs(stream), stream.rows)
    if options.vectors and size:
        vectors = pretrained_vectors(options.vectors, stream, idfs, snapshot.analyzer)
        reproducible = True
    else:
        suited = _suited(options.training, stream)
        earlier = snapshot.model if warm and size else None
        weights = train_warm(earlier, stream, suited) if earlier else train(stream, suited)
        vectors, reproducible = _summed(weights), weights.reproducible
    # What all words share says nothing about any, and would make every document look alike.
    mass = (stream.counts * idfs).astype(np.float32)
    vectors -= np.einsum("i,ij", mass / max(mass.sum(), 1e-9), vectors)
    vectors = unit(vectors)
    if options.refine:
        titles = np.diff(fields.starts)[::2]
        vectors = train_cloze(stream, titles, idfs, vectors, options.training.seed, warm)
    return {
        **_entries(stream.vocabulary),
        "vectors": vectors,
        "idf": idfs,
        "prior": (stream.counts / max(len(stream.tokens), 1)).astype(np.float32),
        "training": json_array(Training(reproducible, min(size, SOFTMAX_SIZE))),
    }


def _doc_freqs(stream: TokenStream) -> Ints:
    """In how many passages each token occurs."""
    size = len(stream.vocabulary)
    found = np.zeros(size, np.int64)
    for passages in blocks(stream.rows, _BLOCK_PASSAGES):
        starts = stream.starts[passages.start : passages.stop + 1]
        found += count_tokens(count_rows(stream.tokens, starts, size).tokens, size)
    return found


def _sample(snapshot: Snapshot, seed: int) -> TokenStream:
    """A random sample of live passages as terms, in two rows each: the title and the body."""
    random, rate = np.random.default_rng(seed), SAMPLE_TERMS / max(snapshot.size[1], 1)
    vocabulary, tokens, sizes, shards = Interner(), Growing(np.uint32), Growing(int), Growing(int)
    for reader in snapshot.segments:
        segment, count = reader.segment, reader.segment.terms.size
        kept = reader.live_passages & (random.random(segment.passages) < rate)
        terms, starts = segment.term_reader(np.arange(count), kept)(slice(0, segment.passages))
        segment.part.release()
        used, numbers = np.flatnonzero(count_tokens(terms, count)), np.zeros(count, np.uint32)
        numbers[used] = vocabulary.add_table(segment.terms, used)
        for block in blocks(len(terms), 2**20):
            tokens.extend(numbers[terms[block]])
        sizes.extend(np.diff(starts)[kept.repeat(2)])
        shards.extend(np.full(kept.sum(), reader.entry.shard))
    stream = TokenStream(tokens.array, offsets_of(sizes.array), vocabulary.table().strings())
    return _interleaved(stream, shards.array)


def _interleaved(fields: TokenStream, shards: Array) -> TokenStream:
    """Passages from each shard in turn, as a large file was dealt, to train as on one shard."""
    if not shards.any():
        return fields
    turns = np.zeros(len(shards), np.int64)
    for shard in np.unique(shards):
        turns[shards == shard] = np.arange((shards == shard).sum())
    order = (2 * np.lexsort((shards, turns))[:, None] + (0, 1)).ravel()
    starts, ends = fields.starts[order], fields.starts[order + 1]
    tokens = fields.tokens[ranges(starts, ends)]
    by_occurrence = np.argsort(np.unique(tokens, return_index=True)[1])
    vocabulary = [fields.vocabulary[token] for token in by_occurrence.tolist()]
    moved = TokenStream(tokens, offsets_of(ends - starts), fields.vocabulary)
    return moved.renumbered(np.argsort(by_occurrence), vocabulary)


def _suited(options: TrainingOptions, stream: TokenStream) -> TrainingOptions:
    """The options, with defaults that suit topics and small collections."""
    if options.model not in ("skipgram", "cbow"):
        return options
    epochs = int(np.clip(TOKEN_VISITS / max(len(stream.tokens), 1), 2, 50))
    return options.with_defaults(epochs=epochs, rate=None if options.loss == "hinge" else 0.05)


def _summed(weights: Weights) -> Floats:
    """Each word's input and output vectors, added."""
    both = weights.vectors
    if weights.contexts is not None:
        both += weights.contexts
    return np.ascontiguousarray(both)


def _entries(vocabulary: list[str]) -> dict[str, Array]:
    """The model's table of entries, and the pairs of them that make its phrases."""
    phrases = np.array([n for n, entry in enumerate(vocabulary) if JOINER in entry], np.uint32)
    terms = [term for number in phrases for term in vocabulary[number].split(JOINER)]
    entries, numbers = intern(vocabulary + terms)
    pairs = numbers[len(vocabulary) :].reshape(-1, 2)
    order = np.lexsort(pairs.T[::-1])
    return {
        **string_arrays("entries", entries),
        "phrases.pairs": pairs[order],
        "phrases.entries": phrases[order],
    }
