import numpy as np
import pytest
from scipy.spatial import KDTree

from nearword.errors import InputError
from nearword.explore.colours import colouring
from nearword.explore.inputs import read_graph, read_groups
from nearword.explore.maps import map_graph, map_ratings, map_vectors
from nearword.explore.ratings import Ratings, factorise


def share_beside_their_own(drawn):
    groups = np.array(drawn.groups)
    pairs = KDTree(drawn.points).query(drawn.points, 2)[1]  # a point and its nearest, in any order
    return (groups[pairs[:, 0]] == groups[pairs[:, 1]]).mean()


def test_coras_papers_lie_beside_their_class(data):
    graph = read_graph(data / "graphs/cora_edgelist.txt")
    drawn = map_graph(graph, read_groups(data / "graphs/cora_labels.txt"))
    assert len(drawn.labels) == 2708
    assert share_beside_their_own(drawn) >= 0.7


def planted(taste):
    """400 users rate a fifth of 150 items, which fall into five kinds."""
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((400, 150)) < 0.2)
    liking = taste * random.normal(size=(400, 5))[users, items % 5]
    values = 3 + random.normal(0, 0.4, 150)[items] + liking + random.normal(0, 0.5, len(users))
    return Ratings(users, items, values.round().clip(1, 5), [f"item {n}" for n in range(150)])


def test_planted_ratings_are_predicted_and_their_clusters_show():
    ratings = planted(taste=1)
    fitted = factorise(ratings)
    assert fitted.error < 0.7 * fitted.item_mean_error
    assert share_beside_their_own(map_ratings(ratings, [str(n % 5) for n in range(150)])) > 0.95


def test_the_held_out_error_finds_nothing_where_there_is_nothing():
    fitted = factorise(planted(taste=0))
    assert fitted.error == pytest.approx(fitted.item_mean_error, rel=0.03)


def test_the_same_seed_gives_the_same_map():
    vectors, labels = np.random.default_rng(0).normal(size=(50, 4)), list(map(str, range(50)))
    np.testing.assert_array_equal(*(map_vectors(labels, vectors).points for _ in range(2)))


def test_groups_that_miss_points_are_reported(caplog):
    assert map_vectors(["a", "b"], np.eye(2), {"a": "x"}).groups == ["x", ""]
    assert "1 points have no group, such as 'b'" in caplog.text
    with pytest.raises(InputError, match="name no point"):
        map_vectors(["a", "b"], np.eye(2), {"c": "x"})


def test_a_legend_stays_short():
    years = colouring([*map(str, range(1990, 2020)), ""], 31)
    assert (years.names[0], years.names[-2:]) == ("1990 to 1994", ["2015 to 2019", "none"])
    assert years.entries == [row // 5 for row in range(31)]
    names = colouring([*"abcdefghijklmnop", "p"], 17)
    assert (len(names.names), names.names[-2:]) == (13, ["p", "other"])
    assert len(set(names.colours)) == 13
