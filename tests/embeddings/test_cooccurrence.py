import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword.arrays import offsets_of
from nearword.embeddings import blocks, cooccurrence
from nearword.embeddings.cooccurrence import Window, count_neighbours
from nearword.text.analysis.stream import TokenStream
from nearword.text.analysis.tokeniser import tokenise


def dense(parts, size):
    matrix = np.zeros((size, size))
    for block in parts:
        np.add.at(matrix, (block.cell_rows(), block.columns), block.values)
    return matrix


def test_the_matrix_worked_out_on_paper():
    stream = tokenise(["I like deep learning.", "I like NLP.", "I enjoy flying."])
    words = ["i", "like", "enjoy", "deep", "learning", "nlp", "flying"]
    order = [stream.vocabulary.index(word) for word in words]
    assert dense(count_neighbours(stream, Window(1, 1)), 7)[order][:, order].tolist() == [
        [0, 2, 1, 0, 0, 0, 0],
        [2, 0, 0, 1, 0, 1, 0],
        [1, 0, 0, 0, 0, 0, 1],
        [0, 1, 0, 0, 1, 0, 0],
        [0, 0, 0, 1, 0, 0, 0],
        [0, 1, 0, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0, 0],
    ]


@given(
    rows=st.lists(st.lists(st.integers(0, 5), max_size=12), max_size=6),
    window=st.builds(Window, st.integers(0, 15), st.integers(0, 15), st.booleans()),
    memory=st.sampled_from([0, 100, 2**20]),
)
def test_counts_are_the_same_in_many_bands_and_on_disk(rows, window, memory):
    expected = np.zeros((6, 6))
    for row in rows:
        for at, other in np.ndindex(len(row), len(row)):
            if at != other and -window.before <= other - at <= window.after:
                expected[row[at], row[other]] += 1 / abs(other - at) if window.by_distance else 1
    tokens = np.array([token for row in rows for token in row], np.uint32)
    stream = TokenStream(tokens, offsets_of([len(row) for row in rows]), list("abcdef"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cooccurrence, "BLOCK_CELLS", 3)
        patch.setattr(cooccurrence, "_BAND_TOKENS", 10)
        patch.setattr(blocks, "MEMORY_BYTES", memory)
        with blocks.stored(count_neighbours(stream, window)) as matrix:
            assert matrix.cells == np.count_nonzero(expected)
            np.testing.assert_allclose(dense(matrix, 6), expected, rtol=1e-6)


def test_blocks_past_the_budget_are_not_held_in_memory(monkeypatch):
    monkeypatch.setattr(blocks, "MEMORY_BYTES", 2**20)
    cells = np.arange(2**16, dtype=np.uint32)
    parts = (
        blocks.Block(np.array([row]), np.array([0, len(cells)]), cells + 0, np.float32(cells + row))
        for row in range(40)
    )
    tracemalloc.start()
    with blocks.stored(parts) as matrix:
        assert [block.values[0] for block in matrix] == list(range(40))
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20
