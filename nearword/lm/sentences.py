"""Text as the language models see it: one array in which `END` surrounds every sentence."""

import re
from collections.abc import Iterable
from itertools import chain

import numpy as np

from nearword.arguments import several
from nearword.arrays import Ids, Ints, ranges
from nearword.text.analysis.stream import TokenStream
from nearword.text.analysis.tokeniser import tokenise

END, UNKNOWN = 0, 1  # as a context, END is the start of the next sentence
MARKERS = ["</s>", "<unk>"]

# It opens with one set of characters, which the regex engine scans for quickly.
_BREAK = re.compile(r"""[.!?\n\r\f。！？](?:(?<![.!?])|["'”’)\]]*(?:\s|$))""")


def split_sentences(text: str) -> list[str]:
    """A sentence ends with its line, or at `.`, `!` or `?` before a space."""
    return _BREAK.split(text)


def read_sentences(texts: Iterable[str]) -> TokenStream:
    """A row for each sentence that has words."""
    texts = [texts] if isinstance(texts, str) else several(texts, "texts")
    stream = tokenise(chain.from_iterable(map(split_sentences, texts)))
    return TokenStream(stream.tokens, np.unique(stream.starts), stream.vocabulary)


def encode(stream: TokenStream, ids: Ids) -> Ids:
    """The stream's rows with token `t` as `ids[t]`, and `END` around each."""
    return np.insert(ids[stream.tokens], stream.starts, END)


def spans(text: Ids) -> tuple[Ints, Ints]:
    """Where each sentence's predictions start and stop: its words, then its `END`."""
    edges = np.flatnonzero(text == END) + 1
    return edges[:-1], edges[1:]


def shuffled(text: Ids, rng: np.random.Generator) -> Ids:
    """The sentences in a random order."""
    starts, stops = spans(text)
    groups = np.array_split(rng.permutation(len(starts)), 1 + len(text) // 2**20)
    return np.concatenate([text[:1], *(text[ranges(starts[each], stops[each])] for each in groups)])


def histories(text: Ids, positions: Ints, length: int) -> Ids:
    """The words before each position, nearest first. `END` fills in before a sentence's start."""
    words: Ids = text[np.maximum(positions[:, None] - np.arange(1, length + 1), 0)]
    words[np.logical_or.accumulate(words == END, axis=1)] = END
    return words
