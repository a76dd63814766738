"""The two networks. Each turns the words so far into a hidden vector, and can run backwards."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nearword.arrays import Floats, Ids, Ints
from nearword.core.threads import blocks
from nearword.lm.sentences import END, histories, spans

BATCH = 256
STREAMS = 32


class Slopes(NamedTuple):
    """How a move of the hidden vectors is shared among what made them."""

    words: Ids
    embeddings: Floats  # a row for each of `words`
    layer: Floats


class Batch(NamedTuple):
    """Hidden vectors, the places in the text that they predict, and the way back from them."""

    places: Ints
    hidden: Floats
    backward: Callable[[Floats], Slopes]


class FeedForward(NamedTuple):
    """The previous words' vectors side by side, through a tanh layer (Bengio et al., 2003)."""

    embeddings: Floats
    layer: Floats  # its last row is the bias
    window: int

    @staticmethod
    def layer_inputs(dim: int, window: int) -> int:
        """How many numbers go into the layer."""
        return dim * window

    def batches(self, text: Ids, start: int, stop: int) -> Iterator[Batch]:
        """Batches that predict `text[start:stop]`. Each sees the weights as they then are."""
        for block in blocks(stop - start, BATCH):
            yield self._forward(text, start + np.arange(block.start, block.stop))

    def read(self, text: Ids) -> Iterator[tuple[Ints, Floats]]:
        """The hidden vector for each place after the first."""
        return (batch[:2] for batch in self.batches(text, 1, len(text)))

    def _forward(self, text: Ids, places: Ints) -> Batch:
        words = histories(text, places, self.window)
        inputs = self.embeddings[words].reshape(len(places), -1)
        hidden = np.tanh(inputs @ self.layer[:-1] + self.layer[-1])

        def backward(moves: Floats) -> Slopes:
            inner = moves * (1 - hidden * hidden)
            embeddings = (inner @ self.layer[:-1].T).reshape(words.size, -1)
            return Slopes(words.ravel(), embeddings, _layer_slope(inputs, inner))

        return Batch(places, hidden, backward)


class Recurrent(NamedTuple):
    """Elman's network, `tanh(word's vector + state @ layer)` (Mikolov et al., 2010).

    The state starts each sentence at zero. Errors go back through at most `window` words.
    """

    embeddings: Floats
    layer: Floats
    window: int

    @staticmethod
    def layer_inputs(dim: int, window: int) -> int:
        """How many numbers go into the layer."""
        return dim

    def batches(self, text: Ids, start: int, stop: int) -> Iterator[Batch]:
        """Batches that predict `text[start:stop]`, cut into streams that are read side by side."""
        streams = int(np.clip((stop - start) // 64, 1, STREAMS))
        length = (stop - start) // streams
        grid = np.arange(start, start + streams * length).reshape(streams, length).T
        rest = np.arange(start + grid.size, stop)[:, None]
        state = np.zeros((streams, self.layer.shape[1]), self.layer.dtype)
        for places in (grid, rest):  # the last stream carries on into what is left over
            for block in blocks(len(places), self.window):
                batch = self._forward(text, places[block], state[-places.shape[1] :])
                state = batch.hidden[-places.shape[1] :]
                yield batch

    def read(self, text: Ids) -> Iterator[tuple[Ints, Floats]]:
        """The hidden vector for each place after the first. Sentences are read side by side."""
        starts, stops = spans(text)
        longest = np.argsort(starts - stops, kind="stable")
        for block in blocks(len(longest), BATCH):
            places, ends = starts[longest[block]], stops[longest[block]]
            state = np.zeros((len(places), self.layer.shape[1]), self.layer.dtype)
            while going := np.count_nonzero(places < ends):
                places, ends = places[:going], ends[:going]
                state = self._forward(text, places[None], state[:going]).hidden
                yield places, state
                places = places + 1

    def _forward(self, text: Ids, places: Ints, state: Floats) -> Batch:
        """`places` is times by streams."""
        words, weights = text[places - 1], self.layer[:-1]
        remembers = (words != END)[..., None].astype(weights.dtype)
        hidden = self.embeddings[words] + self.layer[-1]
        before = np.empty_like(hidden)
        for time in range(len(places)):
            np.multiply(state, remembers[time], out=before[time])
            state = np.tanh(hidden[time] + before[time] @ weights, out=hidden[time])

        def backward(moves: Floats) -> Slopes:
            inner, steepness = moves.reshape(hidden.shape).copy(), 1 - hidden * hidden
            for time in reversed(range(len(places))):
                inner[time] *= steepness[time]
                if time:
                    inner[time - 1] += inner[time] @ weights.T * remembers[time]
            inner = inner.reshape(words.size, -1)
            return Slopes(words.ravel(), inner, _layer_slope(before.reshape(inner.shape), inner))

        return Batch(places.ravel(), hidden.reshape(words.size, -1), backward)


def _layer_slope(inputs: Floats, inner: Floats) -> Floats:
    return np.vstack([inputs.T @ inner, inner.sum(axis=0)])


Network = FeedForward | Recurrent
NETWORKS: dict[str, type[Network]] = {"nnlm": FeedForward, "rnnlm": Recurrent}
