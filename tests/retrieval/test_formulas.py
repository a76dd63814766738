"""Each ranker against a few lines of numpy, on an index with several segments and deletions."""

from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import bm25s
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from nearword import Index
from nearword.arrays import unit
from nearword.store.derived.embeddings import DocumentEmbeddings
from nearword.store.derived.graph import NeighbourGraph
from tests.samples import scored, topical

QUERY = "rocket fuel fuel of the budget newcomer unheardof"
TERMS = ["rocket", "fuel", "fuel", "budget", "newcom"]


@pytest.fixture(scope="module")
def c():
    records = topical(90)
    index = Index.build(records[:70], dim=24)
    late = {"id": "late", "title": "budget", "text": "newcomer rocket fuel"}
    index.update([*records[70:], late], ["d3", "d8", "d40"])
    snapshot = index._searcher().snapshot
    documents = list(index.documents())
    fields = [list(map(snapshot.analyzer.query_terms, (d.title, d.text))) for d in documents]
    rows = [title + text for title, text in fields]
    model = snapshot.model
    terms = [*model.entries.strings(), "newcom"]  # which came after training, and has no vector
    tf = np.array([[row.count(term) for term in terms] for row in rows], float)
    q = np.array([TERMS.count(term) for term in terms], float)
    df = (tf > 0).sum(0)

    def stored(average):
        parts = [(DocumentEmbeddings(average).of(snapshot, p), p) for p in snapshot.segments]
        units = [v.directions.floats(np.flatnonzero(p.live_passages))[:, :24] for v, p in parts]
        return np.vstack(units), np.concatenate([v.lengths[p.live_passages] for v, p in parts])

    return SimpleNamespace(
        index=index, snapshot=snapshot, model=model, rows=rows, terms=terms, tf=tf, q=q, df=df,
        stored=stored, fields=fields,
        ids=[each.id for each in documents], idf=np.log(1 + (len(rows) - df + 0.5) / (df + 0.5)),
        lengths=tf.sum(1, keepdims=True), prior=tf.sum(0) / tf.sum(),
    )  # fmt: skip


def check(c, ranker, expected, found=True, tolerance=2e-4):
    wanted = {
        id: s
        for id, s, ok in zip(c.ids, expected, found & np.ones(len(c.ids), bool), strict=True)
        if ok
    }
    assert scored(c.index.search(QUERY, 1000, ranker)) == pytest.approx(wanted, abs=tolerance)


def logged(counts):
    return np.where(counts > 0, 1 + np.log(np.maximum(counts, 1)), 0)


def averaged(c, counts, average):
    weights = logged(counts[..., :-1]) * c.model.idf if average == "idf" else counts[..., :-1]
    return weights / weights.sum(-1, keepdims=True) @ c.model.vectors


def saturated(tf, lengths, mean, k1=1.2, b=0.75):
    return tf / (tf + k1 * (1 - b + b * lengths / mean))


def bm25(c):
    return saturated(c.tf, c.lengths, c.lengths.mean()) @ (c.idf * c.q)


def cosine(c, average="idf"):
    return c.stored(average)[0] @ unit(averaged(c, c.q, average))


def dirichlet(c, counts, mu):
    return (counts + mu * c.prior) / (c.lengths + mu)


def likelihood(c, chances):
    return np.log(np.maximum(chances, 1e-30)) @ c.q


def test_tfidf(c):
    expected = unit(logged(c.tf) * c.idf) @ unit(logged(c.q) * c.idf)
    check(c, "tfidf", expected, expected > 0)


@pytest.mark.parametrize(("k1", "b"), [(1.2, 0.75), (0.9, 0.4), (2, 1)])
def test_bm25_is_that_of_bm25s(c, k1, b):
    peer = bm25s.BM25(k1=k1, b=b, method="lucene")
    peer.index(c.rows, show_progress=False)
    expected = peer.get_scores(TERMS)
    check(c, f"bm25(k1={k1}, b={b})", expected, expected > 0)


@pytest.mark.parametrize("mu", [0, 300])
def test_query_likelihood(c, mu):
    check(c, f"ql(mu={mu})", likelihood(c, dirichlet(c, c.tf, mu)), c.tf @ c.q > 0)


@pytest.mark.parametrize("average", ["idf", "mean"])
def test_cosine(c, average):
    directions, lengths = c.stored(average)
    assert directions * lengths[:, None] == pytest.approx(averaged(c, c.tf, average), abs=0.01)
    check(c, f"cosine(average={average})", cosine(c, average))


def space(c, textbook, temperature):
    """The word vectors, the rows', the query's, and the logits of a vector."""
    average = "mean" if textbook else "idf"
    (rows, lengths), words, query = c.stored(average), c.model.vectors, averaged(c, c.q, average)
    if textbook:
        return words, rows * lengths[:, None], query, lambda x: x @ words.T
    words = unit(words)
    return words, rows, unit(query), lambda x: x @ words.T / temperature + np.log(c.model.prior)


TEXTBOOK = "temperature=1, prior=false, unit=false"


@pytest.mark.parametrize(
    ("ranker", "mix"),
    [("softmax(mu=50)", 0.3), (f"softmax({TEXTBOOK}, average=mean, mix=1, mu=50)", 1)],
)
def test_softmax(c, ranker, mix):
    _, rows, _, logits = space(c, mix == 1, 0.2)
    chances = dirichlet(c, c.tf, 50)
    chances[:, :-1] = mix * softmax(logits(rows), axis=1) + (1 - mix) * chances[:, :-1]
    check(c, ranker, likelihood(c, chances), tolerance=1e-3)


@pytest.mark.parametrize(
    ("ranker", "mu"), [("translation(mu=50)", 50), (f"translation({TEXTBOOK}, mu=0)", 0)]
)
def test_translation(c, ranker, mu):
    words, _, _, logits = space(c, mu == 0, 0.1)
    counts = np.column_stack([c.tf[:, :-1] @ softmax(logits(words), axis=1), c.tf[:, -1]])
    check(c, ranker, likelihood(c, dirichlet(c, counts, mu)), tolerance=1e-3)


@pytest.mark.parametrize("ranker", ["kl", f"kl({TEXTBOOK}, average=mean)"])
def test_kl_is_the_sum_over_the_vocabulary(c, ranker):
    _, rows, query, logits = space(c, ranker != "kl", 0.2)
    asked = logits(query) - logsumexp(logits(query))
    given = logits(rows) - logsumexp(logits(rows), axis=1, keepdims=True)
    check(c, ranker, -(asked - given) @ np.exp(asked), tolerance=1e-3)


def neighbour_weights(c):
    """The weight of the k-NN edge from each live passage to each other."""
    graph = np.zeros((c.snapshot.passages, c.snapshot.passages))
    for reader in c.snapshot.segments:
        targets, similarities, _ = NeighbourGraph().of(c.snapshot, reader)
        rows = np.arange(reader.passages.start, reader.passages.stop)[:, None]
        np.add.at(graph, (rows, targets), similarities.astype(float) ** 3)
    graph = graph[c.snapshot.live_passages][:, c.snapshot.live_passages]
    return graph / graph.sum(1, keepdims=True)


def test_smoothing_skips_deleted_neighbours(c):
    tf = 0.7 * c.tf + 0.6 * neighbour_weights(c) @ c.tf
    parts = saturated(tf, tf.sum(1, keepdims=True), 1.3 * c.lengths.mean(), b=0.5)
    expected = parts @ (c.idf * c.q * ((c.tf.sum(0) + 1) / (c.df + 1)) ** 0.3)
    check(
        c,
        "smooth(own=0.7, neighbours=0.6, k1=1.2, b=0.5, burst=0.3, title=0, k3=none)",
        expected,
        expected > 0,
    )


def test_bm25_with_its_refinements(c):
    tf = c.tf + 2 * np.array([[title.count(term) for term in c.terms] for title, _ in c.fields])
    expected = saturated(tf, c.lengths, c.lengths.mean()) @ (c.idf * c.q * 9 / (c.q + 8))
    check(c, "bm25(title=2, k3=8)", expected, expected > 0)


def pair_counts(c):
    counts = [Counter([*pairwise(title), *pairwise(text)]) for title, text in c.fields]
    return np.array([[each[pair] for pair in pairwise(TERMS)] for each in counts])


def test_pairs(c):
    tf = pair_counts(c)
    df = (tf > 0).sum(0)
    expected = saturated(tf, c.lengths, c.lengths.mean()) @ np.log(
        1 + (len(tf) - df + 0.5) / (df + 0.5)
    )
    assert df.any()
    check(c, "pairs", expected, expected > 0)


@pytest.mark.parametrize("depth", [1, 7, 1000])
def test_blend(c, depth):
    candidates = np.isin(c.ids, c.index.search(QUERY, depth, "bm25").ids)
    ratios = c.tf / (1.2 * (0.25 + 0.75 * c.lengths / c.lengths.mean()))
    ratios += 0.5 * (neighbour_weights(c) * (candidates | candidates[:, None])) @ ratios
    pairs = saturated(pair_counts(c), c.lengths, c.lengths.mean()).sum(1) * candidates
    words = ratios / (1 + ratios) @ (c.idf * c.q) + 0.2 * np.log(len(c.ids) + 1) * pairs

    def blended(cosines):
        return 0.6 * words / words[candidates].max() + 0.4 * np.minimum(
            cosines / cosines[candidates].max(), 1
        )

    vectors = c.stored("idf")[0]
    best = np.argsort(-(blended(cosine(c)) + 10 * candidates))[: min(depth, 5)]
    centroid = unit(1 / np.arange(1, len(best) + 1) @ vectors[best])
    plain = "k1=1.2, b=0.75, k3=none, title=0, burst=0"
    ranker = f"blend(meaning=0.4, pull=0.3, neighbours=0.5, pairs=0.2, depth={depth}, {plain})"
    check(c, ranker, blended(0.7 * cosine(c) + 0.3 * vectors @ centroid))


def test_feedback(c):
    rows = c.stored("idf")[0]
    top = [c.ids.index(id) for id in c.index.search(QUERY, 3, "bm25").ids]
    moved = 0.5 * unit(averaged(c, c.q, "idf")) + 0.5 * unit([1, 1 / 2, 1 / 3] @ rows[top])
    check(c, "feedback(bm25, hits=3, pull=0.5)", rows @ unit(moved))


def test_sums_are_scaled_over_all_live_documents_unless_raw(c):
    def level(scores):
        return (scores - scores.mean()) / (scores.max() - scores.mean())

    check(c, "0.6*bm25 + 0.4*cosine", 0.6 * level(bm25(c)) + 0.4 * level(cosine(c)))
    check(c, "raw(0.7*bm25 + 0.3*cosine)", 0.7 * bm25(c) + 0.3 * cosine(c))


@pytest.mark.parametrize(
    "ranker",
    ["default", "tfidf", "bm25", "ql", "cosine", "softmax", "translation", "kl", "feedback",
     "0.5*(ql + 2*kl) + 0.5*raw(tfidf + pairs)"],
)  # fmt: skip
def test_an_explanation_adds_up_to_the_score(c, ranker):
    for hit in c.index.search(QUERY, 5, ranker):
        assert sum(share.value for share in hit.explanation) == pytest.approx(hit.score, abs=1e-4)


@pytest.mark.parametrize("query", ["rocket", "newcomer", "rocket budget oven"])
def test_a_blends_explanation_adds_up_with_exact_matches_and_capped_cosines(c, query):
    for hit in c.index.search(query, 100, "blend(depth=2)"):
        assert sum(share.value for share in hit.explanation) == pytest.approx(hit.score, abs=1e-4)


def term_scores(c, ranker):
    """What each term adds to each document's score."""
    if ranker == "tfidf":
        return unit(logged(c.tf) * c.idf) * unit(logged(c.q) * c.idf)
    if ranker == "ql(mu=300)":
        return np.log(np.maximum(dirichlet(c, c.tf, 300), 1e-30)) * c.q
    return saturated(c.tf, c.lengths, c.lengths.mean()) * c.idf * c.q


def check_terms(c, hit, expected):
    """Compare the terms of an explanation with the oracle. Returns the sum of its other parts."""
    typed = {"newcom": "newcomer"}
    wanted = {typed.get(t, t): v for t, v in zip(c.terms, expected, strict=True) if v}
    found = {term: value for _, term, value in hit.explanation if term}
    assert found == pytest.approx(wanted, abs=2e-4)
    return sum(value for _, term, value in hit.explanation if not term)


@pytest.mark.parametrize("ranker", ["tfidf", "bm25", "ql(mu=300)"])
def test_each_terms_contribution_is_the_oracles(c, ranker):
    expected = dict(zip(c.ids, term_scores(c, ranker), strict=True))
    for hit in c.index.search(QUERY, 20, ranker):
        assert check_terms(c, hit, expected[hit.id]) == 0


def test_a_sum_scales_each_terms_contribution_and_shows_its_shift(c):
    mean, spread = bm25(c).mean(), bm25(c).max() - bm25(c).mean()
    for hit in c.index.search(QUERY, 20, "0.6*bm25 + exact"):
        expected = 0.6 / spread * term_scores(c, "bm25")[c.ids.index(hit.id)]
        assert check_terms(c, hit, expected) == pytest.approx(-0.6 * mean / spread, abs=2e-4)
