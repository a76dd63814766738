import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from threadpoolctl import threadpool_limits

from nearword.explore import tsne
from nearword.explore.maps import Layout, pca


@pytest.fixture(scope="module")
def digits():
    return load_digits().data[:400]


def test_each_row_has_the_perplexity_and_favours_its_nearest(digits):
    chances = tsne.neighbour_probabilities(digits + 1e6, 12).toarray()
    entropy = -(chances * np.log(chances + 1e-300)).sum(axis=1)
    np.testing.assert_allclose(np.exp(entropy), 12, rtol=1e-3)
    distances = cdist(digits, digits) + 1e9 * np.eye(len(digits))
    assert (distances[range(len(digits)), chances.argmax(axis=1)] == distances.min(axis=1)).all()


@pytest.mark.parametrize(
    ("repulsion", "tolerance"), [(tsne.exact_repulsion, 1e-4), (tsne.grid_repulsion, 0.05)]
)
@pytest.mark.parametrize("spread", [1e-4, 1, 15])
def test_repulsion_follows_the_formula(repulsion, tolerance, spread):
    points = np.random.default_rng(0).normal(0, spread, (2, 1500)).astype(np.float32)
    apart = points[:, :, None].astype(float) - points[:, None]
    closeness = 1 / (1 + (apart**2).sum(axis=0))
    expected = (closeness**2 * apart).sum(axis=2) / (closeness.sum() - 1500)
    assert np.linalg.norm(repulsion(points) - expected) < tolerance * np.linalg.norm(expected)


def test_neighbours_are_kept_as_well_as_by_scikit_learn(digits, monkeypatch):
    with threadpool_limits(1):  # its threads crawl on a busy machine
        theirs = trustworthiness(digits, TSNE(random_state=0, max_iter=500).fit_transform(digits))
    assert trustworthiness(digits, Layout().project(digits)) > theirs - 0.005
    monkeypatch.setattr(tsne, "EXACT_POINTS", 0)
    assert trustworthiness(digits, Layout().project(digits)) > theirs - 0.005


@pytest.mark.parametrize("rows", [20, 400])
def test_pca_equals_scikit_learns(digits, rows):
    expected = PCA(2, svd_solver="full").fit_transform(digits[:rows])
    np.testing.assert_allclose(pca(digits[:rows]), expected, atol=1e-8)


@pytest.mark.parametrize("method", ["tsne", "pca"])
@pytest.mark.parametrize(
    "vectors",
    [
        np.ones((1, 3)),
        np.eye(2),
        np.eye(4),
        np.ones((9, 2)),
        np.arange(9)[:, None],
        np.eye(2)[[0, 1] * 20],
    ],
)
def test_degenerate_vectors_get_finite_points(method, vectors):
    points = Layout(method).project(vectors)
    assert points.shape == (len(vectors), 2)
    assert np.isfinite(points).all()
