import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nearword.arrays import offsets_of
from nearword.embeddings.phrases import learn_phrases
from nearword.text.analysis.phrases import join_pairs
from nearword.text.analysis.tokeniser import tokenise


def rows_of(tokens, starts):
    return [row.tolist() for row in np.split(tokens, starts[1:])[:-1]]


def test_phrases_and_their_joining_agree_with_gensim(gensim):
    pieces = [f"w{number}" for number in range(60)] + [
        "mountain view",
        "new york",
        "new",
        "york times",
    ]
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(pieces, 20)) for _ in range(300)]
    sentences = [text.split() for text in texts]
    theirs = gensim.Phrases(sentences, min_count=5, threshold=0.5, scoring="npmi")
    stream = tokenise(texts)
    phrases = learn_phrases(stream)
    joined = phrases.join(stream)
    assert "mountain_view" in phrases.names
    rows = rows_of(joined.tokens, joined.starts)
    assert [[joined.vocabulary[token] for token in row] for row in rows] == list(theirs[sentences])


def test_no_phrase_spans_rows_or_joins_pieces_of_unspaced_text():
    for texts in (["mountain", "view"] * 20, ["北京大学"] * 20, [], [""]):
        stream = tokenise(texts)
        phrases = learn_phrases(stream)
        assert phrases.pairs.shape == (0, 2)
        assert phrases.join(stream).tokens.tolist() == stream.tokens.tolist()


@given(
    st.lists(st.lists(st.integers(0, 3), max_size=8), max_size=5),
    st.sets(st.tuples(st.integers(0, 3), st.integers(0, 3))).map(sorted),
)
def test_join_pairs_is_greedy_from_the_left(rows, pairs):
    def join(row):
        if tuple(row[:2]) in pairs:
            return [4 + pairs.index(tuple(row[:2])), *join(row[2:])]
        return row and [row[0], *join(row[1:])]

    tokens = np.array([token for row in rows for token in row], np.uint32)
    starts = offsets_of([len(row) for row in rows])
    joined = join_pairs(tokens, starts, np.array(pairs, np.uint32).reshape(-1, 2), 4)
    assert rows_of(*joined) == [join(row) for row in rows]
