import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nearword.arrays import offsets_of, read_only
from nearword.retrieval.rankings import ranked
from nearword.retrieval.topk import top
from nearword.store.snapshot import Layout


@given(st.integers(0, 10**6), st.integers(1, 200), st.integers(1, 250), st.sampled_from([1, 4]))
def test_top_k_is_a_sort_of_each_documents_best_row(seed, documents, k, most_rows):
    random = np.random.default_rng(seed)
    ids = [f"{'é京z'[n % 3] * (n % 4)}{n}" for n in random.permutation(documents)]
    sizes = random.integers(1, most_rows + 1, documents)
    owners = np.arange(documents, dtype=np.uint32).repeat(sizes)
    scores = (random.integers(-3, 4, len(owners)) / 2).astype(np.float32)  # full of ties
    allowed = random.random(len(owners)) < random.random() + 0.1
    first_rows, by_place = offsets_of(sizes), np.argsort(np.array(ids)[owners]).astype(np.uint32)
    places = np.argsort(by_place).astype(np.uint32)
    layout = Layout(first_rows, owners, places, by_place)

    best = {}
    for row in np.flatnonzero(allowed):
        entry = scores[row], ids[owners[row]], first_rows[owners[row]] - row
        best[owners[row]] = max(entry, best.get(owners[row], entry))
    expected = [(score, id, -back) for score, id, back in sorted(best.values(), reverse=True)[:k]]
    (found,) = ranked(np.array(ids, object), k, top, scores, read_only(allowed), layout)
    assert list(zip(found.scores, found.ids, found.passages, strict=True)) == expected
