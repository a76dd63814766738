from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword.lm.ngram import KneserNey
from nearword.lm.sentences import END

SIZE = 7
words = st.integers(1, SIZE - 1)
sentences = st.lists(st.lists(words, min_size=1, max_size=6), min_size=1, max_size=25)


def joined(sentences):
    return np.array([END] + [word for each in sentences for word in (*each, END)], np.uint32)


def textbook(sentences, order, size):
    """Chen and Goodman's formulas, on dictionaries."""
    counts = {length: Counter() for length in range(1, order + 1)}
    for sentence in sentences:
        padded = ("<s>", *sentence, END)
        for stop in range(2, len(padded) + 1):
            gram = padded[max(stop - order, 0) : stop]
            counts[len(gram)][gram] += 1
    for length in range(order, 1, -1):
        counts[length - 1].update(gram[1:] for gram in counts[length])

    def discounts(length):
        n = Counter(counts[length].values())
        if all(n[k] for k in range(1, 5)):
            y = n[1] / (n[1] + 2 * n[2])
            estimated = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
            if min(estimated) > 0:
                return [0, *estimated]
        return [0, 0.5, 1, 1.5]

    def probability(gram):
        if not gram:
            return 1 / size
        seen, discount = counts[len(gram)], discounts(len(gram))
        after = [count for other, count in seen.items() if other[:-1] == gram[:-1]]
        if not after:
            return probability(gram[1:])
        spare = sum(discount[min(count, 3)] for count in after)
        kept = seen[gram] - discount[min(seen[gram], 3)]
        return (kept + spare * probability(gram[1:])) / sum(after)

    return lambda history, word: probability(("<s>", *history, word)[-order:])


def assert_textbook(training, test, order, size):
    model, oracle = KneserNey.train(joined(training), size, order), textbook(training, order, size)
    expected = [oracle(each[:i], word) for each in test for i, word in enumerate([*each, END])]
    np.testing.assert_allclose(model.probabilities(joined(test)), expected, rtol=1e-5)


@given(sentences, sentences, st.integers(1, 5))
def test_probabilities_are_the_textbooks(training, test, order):
    assert_textbook(training, test[:3] + training[:2], order, SIZE)


def test_so_they_are_where_discounts_can_be_estimated():
    text = np.random.default_rng(0).zipf(1.4, (300, 6)).clip(max=299).tolist()
    assert_textbook(text[:290], text[280:], 3, 300)


@given(sentences, st.lists(words, max_size=6), st.integers(1, 5), st.integers(0, 6))
def test_every_context_sums_to_one(training, unseen, order, cut):
    model = KneserNey.train(joined(training), SIZE, order)
    for history in (unseen, training[0][:cut]):
        distribution = model.distribution(joined([history])[:-1])
        assert distribution.sum() == pytest.approx(1, abs=1e-6)
        each = [model.probabilities(np.array([END, *history, word]))[-1] for word in range(SIZE)]
        np.testing.assert_allclose(distribution, each, rtol=1e-6)
