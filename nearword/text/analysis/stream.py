"""Text as numbers: the one form that every trainer and every postings list is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearword.arrays import Array, Ids, Ints, read_only
from nearword.core.jit import kernel


@dataclass(frozen=True)
class TokenStream:
    """Rows of tokens. Row `r` is `tokens[starts[r]:starts[r + 1]]`."""

    tokens: Ids  # indices into `vocabulary`
    starts: Ints
    vocabulary: list[str]

    @property
    def rows(self) -> int:
        """How many rows there are."""
        return len(self.starts) - 1

    @cached_property
    def counts(self) -> Ints:
        """How often each entry of the vocabulary occurs."""
        return count_tokens(self.tokens, len(self.vocabulary))

    def renumbered(self, numbers: Array, vocabulary: list[str]) -> "TokenStream":
        """The stream with token `t` as `numbers[t]`, or left out where that is negative."""
        return TokenStream(*renumber(self.tokens, self.starts, numbers), vocabulary)

    def frequent(self, min_count: int = 1, limit: int | None = None) -> "TokenStream":
        """The stream of the commonest tokens alone, numbered from the commonest down."""
        kept = np.argsort(-self.counts, kind="stable")[:limit]
        kept = kept[self.counts[kept] >= max(min_count, 1)]
        numbers = np.full(len(self.vocabulary), -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        return self.renumbered(numbers, [self.vocabulary[token] for token in kept.tolist()])


def count_tokens(tokens: Ids, size: int) -> Ints:
    """`np.bincount`, without its 64-bit copy of the tokens."""
    counts = np.zeros(size, np.int64)
    _count(read_only(tokens), counts)
    return counts


def renumber(
    tokens: Ids, starts: Ints, numbers: Array, tables: Array | None = None
) -> tuple[Ids, Ints]:
    """Rows with token `t` as `numbers[t]`, or left out where that is negative.

    With `tables`, row `r` goes by `numbers[tables[r]]`, or is emptied if `tables[r]` is negative.
    """
    rows = len(starts) - 1
    tables = np.zeros(rows, np.int8) if tables is None else tables.astype(np.int8)
    kept = np.empty(starts[-1] - starts[0] + 1, np.uint32)
    kept_starts = np.zeros(rows + 1, np.int64)
    lookup = np.atleast_2d(numbers).astype(np.int32, copy=False)
    _renumber(read_only(tokens), read_only(starts), read_only(lookup), tables, kept, kept_starts)
    kept.resize(kept_starts[-1], refcheck=False)
    return kept, kept_starts


@kernel
def _count(tokens: Ids, counts: Ints) -> None:
    for token in tokens:
        counts[token] += 1


@kernel
def _renumber(
    tokens: Ids, starts: Ints, numbers: Array, tables: Array, kept: Ids, kept_starts: Ints
) -> None:
    size = 0
    for row in range(len(tables)):
        if tables[row] >= 0:
            table = numbers[tables[row]]
            for token in tokens[starts[row] : starts[row + 1]]:
                kept[np.uint64(size)] = table[token]  # always written, so no branch to mispredict
                size += table[token] >= 0
        kept_starts[row + 1] = size
