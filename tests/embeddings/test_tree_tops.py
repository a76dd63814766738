import numpy as np
import pytest

from nearword.embeddings.options import TrainingOptions
from nearword.embeddings.schedule import Job
from nearword.embeddings.training import train
from nearword.embeddings.tree_tops import NODES, TreeTops
from nearword.embeddings.word2vec import train_chunk
from nearword.embeddings.word2vec_model import new_word2vec
from nearword.text.analysis.tokeniser import tokenise


def topical_text(words):
    topics = np.random.default_rng(1).integers(words // 10, size=(2000, 1))
    rows = 10 * topics + np.random.default_rng(2).integers(10, size=(2000, 20))
    return tokenise(" ".join(f"w{word}" for word in row) for row in rows)


@pytest.mark.parametrize("words", [20, 3 * NODES])
def test_a_job_learns_as_it_does_alone_and_shares_half_of_its_updates_to_the_top(words):
    stream = topical_text(words)
    options = TrainingOptions(loss="hierarchical", dim=20, window=3)
    alone, threaded = (new_word2vec(stream.counts, options) for _ in range(2))
    job = Job(0, len(stream.tokens), 0.05, 1)
    tops = TreeTops(alone.loss, alone.outputs, threads=2, job_size=job.stop)
    train_chunk(alone, stream, job)
    with tops.local_loss(), tops.local_loss() as loss:
        train_chunk(threaded._replace(outputs=tops.outputs, loss=loss), stream, job)
    assert np.array_equal(threaded.vectors, alone.vectors)
    alone.outputs[-NODES:] /= 2
    assert np.array_equal(tops.outputs[: len(alone.outputs)], alone.outputs)


def test_several_threads_reach_the_loss_of_one():
    stream = topical_text(3 * NODES)
    one, several = (
        train(stream, TrainingOptions(loss="hierarchical", dim=20, epochs=10, threads=threads))
        for threads in (1, 4)
    )
    assert one.losses[-1] < 0.6 * one.losses[0]
    assert several.losses[-1] == pytest.approx(one.losses[-1], rel=0.1)
