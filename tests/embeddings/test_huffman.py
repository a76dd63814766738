import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nearword.embeddings.huffman import huffman_paths


@given(st.lists(st.integers(1, 1000), min_size=2, max_size=30))
def test_codes_are_as_short_as_gensims_and_lead_to_one_word_each(gensim, counts):
    starts, nodes, bits = huffman_paths(np.array(counts))
    peer = gensim.Word2Vec(vector_size=1, hs=1, negative=0, min_count=1)
    peer.build_vocab_from_freq({str(word): count for word, count in enumerate(counts)})
    lengths = [len(peer.wv.get_vecattr(str(word), "code")) for word in range(len(counts))]
    assert np.diff(starts) @ counts == np.dot(lengths, counts)

    left = np.random.default_rng(0).random(len(counts) - 1)[nodes]
    chances = np.multiply.reduceat(np.where(bits, left, 1 - left), starts[:-1])
    assert np.isclose(chances.sum(), 1)
