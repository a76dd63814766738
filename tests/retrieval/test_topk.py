import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nearword.arrays import offsets_of, read_only
from nearword.retrieval.collectors.rankings import ranked
from nearword.retrieval.collectors.topk import top
from nearword.store.snapshot import PassageMap


@given(st.integers(0, 10**6), st.integers(1, 200), st.integers(1, 250), st.sampled_from([1, 4]))
def test_top_k_is_a_sort_of_each_documents_best_row(seed, documents, k, most_rows):
    random = np.random.default_rng(seed)
    ids = [f"{'é京z'[n % 3] * (n % 4)}{n}" for n in random.permutation(documents)]
    sizes = random.integers(1, most_rows + 1, documents)
    documents_of = np.arange(documents, dtype=np.uint32).repeat(sizes)
    scores = (random.integers(-3, 4, len(documents_of)) / 2).astype(np.float32)  # full of ties
    allowed = random.random(len(documents_of)) < random.random() + 0.1
    first_passages, by_id_rank = (
        offsets_of(sizes),
        np.argsort(np.array(ids)[documents_of]).astype(np.uint32),
    )
    places = np.argsort(by_id_rank).astype(np.uint32)
    passage_map = PassageMap(first_passages, documents_of, places, by_id_rank)

    best = {}
    for row in np.flatnonzero(allowed):
        entry = scores[row], ids[documents_of[row]], first_passages[documents_of[row]] - row
        best[documents_of[row]] = max(entry, best.get(documents_of[row], entry))
    expected = [(score, id, -back) for score, id, back in sorted(best.values(), reverse=True)[:k]]
    (found,) = ranked(np.array(ids, object), k, top, scores, read_only(allowed), passage_map)
    assert list(zip(found.scores, found.ids, found.ordinals, strict=True)) == expected
