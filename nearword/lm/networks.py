"""The feed-forward and recurrent networks: a hidden vector for each history, and its backprop."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nearword.arrays import Floats, Ids, Ints
from nearword.core.threads import blocks
from nearword.lm.sentences import END, histories, spans

BATCH = 256
STREAMS = 32


class Gradients(NamedTuple):
    """The gradients of the embeddings and of the layer, given those of the hidden vectors."""

    words: Ids
    embeddings: Floats  # a row for each of `words`
    layer: Floats


class Batch(NamedTuple):
    """Hidden vectors, the positions in the text that they predict, and their backward pass."""

    positions: Ints
    hidden: Floats
    backward: Callable[[Floats], Gradients]


class FeedForward(NamedTuple):
    """The previous words' vectors side by side, through a tanh layer (Bengio et al., 2003)."""

    embeddings: Floats
    layer: Floats  # its last row is the bias
    window: int

    @staticmethod
    def layer_inputs(dim: int, window: int) -> int:
        """The size of the layer's input."""
        return dim * window

    def batches(self, text: Ids, start: int, stop: int) -> Iterator[Batch]:
        """Batches that predict `text[start:stop]`. Each sees the weights as they then are."""
        for block in blocks(stop - start, BATCH):
            yield self._forward(text, start + np.arange(block.start, block.stop))

    def read(self, text: Ids) -> Iterator[tuple[Ints, Floats]]:
        """The hidden vector for each position after the first."""
        return (batch[:2] for batch in self.batches(text, 1, len(text)))

    def _forward(self, text: Ids, positions: Ints) -> Batch:
        words = histories(text, positions, self.window)
        inputs = self.embeddings[words].reshape(len(positions), -1)
        hidden = np.tanh(inputs @ self.layer[:-1] + self.layer[-1])

        def backward(upstream: Floats) -> Gradients:
            delta = upstream * (1 - hidden * hidden)
            embeddings = (delta @ self.layer[:-1].T).reshape(words.size, -1)
            return Gradients(words.ravel(), embeddings, _layer_gradient(inputs, delta))

        return Batch(positions, hidden, backward)


class Recurrent(NamedTuple):
    """Elman's network, `tanh(word's vector + state @ layer)` (Mikolov et al., 2010).

    The state starts each sentence at zero. Backpropagation through time is cut at `window` words.
    """

    embeddings: Floats
    layer: Floats
    window: int

    @staticmethod
    def layer_inputs(dim: int, window: int) -> int:
        """The size of the layer's input."""
        return dim

    def batches(self, text: Ids, start: int, stop: int) -> Iterator[Batch]:
        """Batches that predict `text[start:stop]`, cut into streams that are read side by side."""
        streams = int(np.clip((stop - start) // 64, 1, STREAMS))
        length = (stop - start) // streams
        grid = np.arange(start, start + streams * length).reshape(streams, length).T
        rest = np.arange(start + grid.size, stop)[:, None]
        state = np.zeros((streams, self.layer.shape[1]), self.layer.dtype)
        for positions in (grid, rest):  # the last stream carries on into what is left over
            for block in blocks(len(positions), self.window):
                batch = self._forward(text, positions[block], state[-positions.shape[1] :])
                state = batch.hidden[-positions.shape[1] :]
                yield batch

    def read(self, text: Ids) -> Iterator[tuple[Ints, Floats]]:
        """The hidden vector for each position after the first. Sentences are read side by side."""
        starts, stops = spans(text)
        longest = np.argsort(starts - stops, kind="stable")
        for block in blocks(len(longest), BATCH):
            positions, ends = starts[longest[block]], stops[longest[block]]
            state = np.zeros((len(positions), self.layer.shape[1]), self.layer.dtype)
            while active := np.count_nonzero(positions < ends):
                positions, ends = positions[:active], ends[:active]
                state = self._forward(text, positions[None], state[:active]).hidden
                yield positions, state
                positions = positions + 1

    def _forward(self, text: Ids, positions: Ints, state: Floats) -> Batch:
        """The forward pass from `state`. `positions` has the shape (time steps, streams)."""
        words, weights = text[positions - 1], self.layer[:-1]
        mask = (words != END)[..., None].astype(weights.dtype)
        hidden = self.embeddings[words] + self.layer[-1]
        before = np.empty_like(hidden)
        for time in range(len(positions)):
            np.multiply(state, mask[time], out=before[time])
            state = np.tanh(hidden[time] + before[time] @ weights, out=hidden[time])

        def backward(upstream: Floats) -> Gradients:
            delta, tanh_slope = upstream.reshape(hidden.shape).copy(), 1 - hidden * hidden
            for time in reversed(range(len(positions))):
                delta[time] *= tanh_slope[time]
                if time:
                    delta[time - 1] += delta[time] @ weights.T * mask[time]
            delta = delta.reshape(words.size, -1)
            layer = _layer_gradient(before.reshape(delta.shape), delta)
            return Gradients(words.ravel(), delta, layer)

        return Batch(positions.ravel(), hidden.reshape(words.size, -1), backward)


def _layer_gradient(inputs: Floats, delta: Floats) -> Floats:
    return np.vstack([inputs.T @ delta, delta.sum(axis=0)])


Network = FeedForward | Recurrent
NETWORKS: dict[str, type[Network]] = {"nnlm": FeedForward, "rnnlm": Recurrent}
