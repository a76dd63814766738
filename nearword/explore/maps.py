"""Two-dimensional maps of words, documents, vectors, graphs and rated items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from nearword.arrays import Array, unit
from nearword.embeddings.vectors import WordVectors
from nearword.errors import InputError, UsageError
from nearword.explore.inputs import Graph
from nearword.explore.outputs import Map
from nearword.explore.ratings import Ratings, factorise
from nearword.explore.tsne import neighbour_probabilities, tsne
from nearword.progress import log
from nearword.text.analysis.languages import guess_language, stop_words
from nearword.text.documents import Document

Method = Literal["tsne", "pca"]
Groups = Sequence[str] | Mapping[str, str] | None  # one for each point, or by label


@dataclass(frozen=True)
class Layout:
    """How to bring vectors down to two dimensions."""

    method: Method = "tsne"
    perplexity: float | None = None  # about how many neighbours count; 30, or less on a small map
    seed: int = 1

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise UsageError(f"method must be tsne or pca, not {self.method!r}")
        if self.perplexity is not None and self.method != "tsne":
            raise UsageError("--perplexity applies to --method tsne only")
        if self.perplexity is not None and not 1 <= self.perplexity <= 1000:
            raise UsageError(f"--perplexity must be from 1 to 1000, not {self.perplexity}")

    def project(self, vectors: Array) -> Array:
        """A point in the plane for each vector."""
        points = pca(vectors)
        if self.method == "pca" or len(vectors) < 4 or not points.any():
            return points
        perplexity = self.perplexity or min(len(vectors) / 3, max(len(vectors) / 12, 7), 30)
        # The jitter lets points leave a line, and parts those that coincide.
        jitter = np.random.default_rng(self.seed).normal(0, points.std() / 100, points.shape)
        return tsne(neighbour_probabilities(vectors, perplexity), points + jitter)


_DEFAULT = Layout()


def pca(vectors: Array) -> Array:
    """The vectors, projected on their first two principal components."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    if len(centred) < centred.shape[1]:
        axes = np.linalg.svd(centred, full_matrices=False)[2][:2].T
    else:
        axes = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])])  # the same everywhere
    return np.pad(centred @ axes, ((0, 0), (0, 2 - axes.shape[1])))


def map_vectors(
    labels: Sequence[str], vectors: Array, groups: Groups = None, layout: Layout = _DEFAULT
) -> Map:
    """A map of any vectors, by their Euclidean distances. Typical points are labelled first."""
    vectors = np.asarray(vectors, np.float64)
    if vectors.ndim != 2 or not vectors.size or len(vectors) != len(labels):
        raise InputError(f"cannot map {len(labels)} labels with an array of shape {vectors.shape}")
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(f"the vector of {labels[int(finite.argmin())]!r} holds NaN or infinity")
    groups = _groups_of(labels, groups)
    points = layout.project(vectors)
    return Map(list(labels), points, groups, prominence=_typicality(vectors, points))


def map_words(
    vectors: WordVectors,
    words: Sequence[str] = (),
    count: int | None = None,
    layout: Layout = _DEFAULT,
) -> Map:
    """Some words, each with its `count` (15) nearest; or the `count` (300) commonest of all.

    The commonest leave out stop words, numbers and single letters.
    """
    if words:
        groups = {vectors.words[vectors.row(word)]: word for word in words}
        for own, word in list(groups.items()) if count != 0 else ():
            for neighbour in vectors.nearest(own, count or 15):
                groups.setdefault(neighbour.word, word)
        labels, colours = list(groups), groups if count != 0 and len(words) > 1 else None
    else:
        labels, colours = _content_words(vectors.words)[: count or 300], None
    directions = unit(vectors.vectors[[vectors.row(word) for word in labels]])
    return replace(map_vectors(labels, directions, colours, layout), prominence=None)


def map_documents(
    ids: Sequence[str],
    vectors: Array,
    get: Callable[[str], Document],
    colour_by: str | None = None,
    limit: int = 5000,
    layout: Layout = _DEFAULT,
) -> Map:
    """Documents by their cosines, coloured by a field. Above `limit`, a random sample of them."""
    rows = np.flatnonzero(vectors.any(axis=1))
    if not len(rows):
        raise InputError("no document has a vector, so there is nothing to map")
    if len(rows) < len(ids):
        log.info(f"Left out {len(ids) - len(rows):,} documents that have no word with a vector.")
    if len(rows) > limit:
        log.info(f"Mapping a sample of {limit:,} of {len(rows):,} documents; --limit changes that.")
        rows = np.sort(np.random.default_rng(layout.seed).choice(rows, limit, replace=False))
    labels, groups, fields = [], [], set[str]()
    for document in (get(ids[row]) for row in rows.tolist()):
        labels.append(" ".join((document.title or document.text[:100]).split()))
        groups.append(_first_value(document.fields.get(colour_by or "")))
        fields.update(document.fields)
    if colour_by and colour_by not in fields:
        known = ", ".join(sorted(fields)[:30]) or "none"
        raise UsageError(f"no document has the field {colour_by!r}. Their fields are: {known}")
    drawn = map_vectors(labels, unit(vectors[rows]), groups if colour_by else None, layout)
    return replace(drawn, ids=[ids[row] for row in rows.tolist()], legend=colour_by or "")


def map_graph(graph: Graph, groups: Groups = None, seed: int = 1) -> Map:
    """t-SNE with each node's edges as its neighbour probabilities. Hubs are labelled first."""
    if not graph.weights.count_nonzero():
        raise InputError("the graph has no edge between two nodes")
    groups = _groups_of(graph.nodes, groups)
    start = np.random.default_rng(seed).normal(size=(len(graph.nodes), 2))
    degrees = graph.weights.sum(axis=1)
    for _ in range(50):  # lazy diffusion starts each community in one piece
        start = (start + graph.weights @ start / np.maximum(degrees, 1e-300)[:, None]) / 2
    start += np.random.default_rng(seed).normal(0, start.std() / 10, start.shape)
    edges = np.column_stack(sparse.triu(graph.weights).nonzero())
    return Map(graph.nodes, tsne(graph.weights, start), groups, edges=edges, prominence=degrees)


def map_ratings(
    ratings: Ratings, groups: Groups = None, rank: int = 10, layout: Layout = _DEFAULT
) -> Map:
    """Items that the same people like lie together. The most rated are labelled first."""
    if not len(ratings.values):
        raise InputError("there are no ratings to map")
    groups = _groups_of(ratings.names, groups)
    fitted = factorise(ratings, rank, layout.seed)
    if fitted.error is not None:
        log.info(
            f"Error (RMSE) on held-out ratings: {fitted.error:.3f}; "
            f"each item's mean gives {fitted.item_mean_error:.3f}."
        )
    drawn = map_vectors(ratings.names, unit(fitted.item_vectors), groups, layout)
    return replace(drawn, prominence=np.bincount(ratings.items, minlength=len(ratings.names)))


def _typicality(vectors: Array, points: Array) -> Array:
    """How like its neighbours on the map each vector is, so that a label speaks for its area."""
    around = KDTree(points).query(points, [*range(1, min(len(points), 10) + 1)])[1]
    return np.asarray(-sum(np.linalg.norm(vectors - vectors[rows], axis=1) for rows in around.T))


def _groups_of(labels: Sequence[str], groups: Groups) -> list[str] | None:
    if not isinstance(groups, Mapping):
        if groups is not None and len(groups) != len(labels):
            raise UsageError(f"{len(labels)} points need as many groups, not {len(groups)}")
        return None if groups is None else list(map(str, groups))
    missing = [label for label in labels if label not in groups]
    if len(missing) == len(labels):
        raise InputError(
            f"the groups name no point of the map: they are for {list(groups)[:3]}, "
            f"but its labels are like {missing[:3]}"
        )
    if missing:
        log.warning(f"{len(missing):,} points have no group, such as {missing[0]!r}.")
    return [str(groups.get(label, "")) for label in labels]


def _content_words(words: list[str]) -> list[str]:
    by_zipf = {word: 10**6 // rank for rank, word in enumerate(words[:1000], 1) if word}
    stops = stop_words(guess_language(by_zipf))
    spelled = (word for word in words if len(word) > word.isascii() and word[0].isalpha())
    return [word for word in spelled if word.lower() not in stops] or words


def _first_value(value: object) -> str:
    if isinstance(value, list):
        value = value[0] if value else None
    return "" if value is None else str(value)
