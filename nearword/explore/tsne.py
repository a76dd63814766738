"""t-SNE (van der Maaten and Hinton, 2008) on the neighbour probabilities of a graph or vectors."""

import math

import numpy as np
from scipy import fft, sparse

from nearword.arrays import Array, Floats
from nearword.core.jit import kernel
from nearword.core.threads import blocks, map_threads
from nearword.progress import task

EXACT_POINTS = 8000  # above this, repulsion is worked out on a grid
_STEPS, _EARLY_STEPS = 750, 250
_GRAVITY = 0.5  # a weak pull to the middle, or unlinked clusters drift apart and look like specks
_GRID_SPACING, _MOST_GRID_NODES = 0.35, 1024


def neighbour_probabilities(vectors: Array, perplexity: float) -> sparse.csr_array:
    """Each row's Gaussian over its nearest rows, as wide as gives it this perplexity."""
    size = len(vectors)
    k = min(size - 1, math.ceil(3 * perplexity))
    neighbours, distances = _nearest(vectors, k)
    distances -= distances.min(axis=1, keepdims=True)
    distances /= np.maximum(distances.mean(axis=1, keepdims=True), 1e-30)
    log_precision = np.zeros((size, 1))
    for halving in range(24):  # bisection
        probabilities = np.exp(-np.exp(log_precision) * distances)
        sums = probabilities.sum(axis=1, keepdims=True)
        probabilities /= sums
        mean_distance = (probabilities * distances).sum(axis=1, keepdims=True)
        entropy = np.log(sums) + np.exp(log_precision) * mean_distance
        log_precision += np.sign(entropy - math.log(perplexity)) * 10 / 2**halving
    return sparse.csr_array(
        (probabilities.ravel(), neighbours.ravel(), k * np.arange(size + 1)), (size, size)
    )


def tsne(affinities: sparse.csr_array, start: Array) -> Floats:
    """Points in the plane, moved from `start` until their neighbours match the `affinities`.

    Each row is scaled to sum to 1, so a point with few neighbours pulls as much as a hub.
    """
    size = len(start)
    conditional = sparse.diags_array(1 / np.maximum(affinities.sum(axis=1), 1e-300)) @ affinities
    joint = sparse.csr_array(conditional + conditional.T)
    edges = joint.indptr.astype(np.int64), joint.indices.astype(np.uint32)
    probabilities = (joint.data / joint.data.sum()).astype(np.float32)
    points = np.ascontiguousarray(start.T * (1e-4 / start.std()), np.float32)
    velocity, gains, pull = np.zeros_like(points), np.ones_like(points), np.empty_like(points)
    repulsion = exact_repulsion if size <= EXACT_POINTS else grid_repulsion
    early = float(np.clip(size / 200, 1.5, 12))  # more would squeeze a small map into a line
    with task("Laying out the map", _STEPS) as advance:
        for step in range(_STEPS):
            exaggeration, momentum = (early, 0.5) if step < _EARLY_STEPS else (1, 0.8)
            _attract(points, *edges, probabilities, pull)
            gradient = exaggeration * pull - repulsion(points) + _GRAVITY / size**2 * points
            gains = np.maximum(np.where(gradient * velocity < 0, gains + 0.2, gains * 0.8), 0.01)
            velocity = momentum * velocity - size / 12 * gains * gradient
            points += velocity
            points -= points.mean(axis=1, keepdims=True)
            advance(1)
    return points.T


def exact_repulsion(points: Floats) -> Floats:
    """`sum over j of q_ij^2 Z (y_i - y_j)`, for points given as a row of x and a row of y."""
    push = np.empty_like(points)
    parts = blocks(points.shape[1], 1024)
    sums = map_threads(lambda part: _repel(points, part.start, part.stop, push), parts)
    return push / np.float32(sum(sums))


def grid_repulsion(points: Floats) -> Floats:
    """Approximate `exact_repulsion` in linear time: interpolate on a grid and convolve by FFT."""
    low, extent = points.min(axis=1, keepdims=True), float(np.ptp(points, axis=1).max())
    nodes = fft.next_fast_len(int(np.clip(extent / _GRID_SPACING, 64, _MOST_GRID_NODES)), real=True)
    spacing = max(extent, 1e-12) / (nodes - 2)
    (x_rest, y_rest), (x, y) = np.modf((points - low) / spacing)
    corners = (x * nodes + y).astype(np.intp) + np.array([[0], [1], [nodes], [nodes + 1]])
    bilinear = np.stack([a * b for a in (1 - x_rest, x_rest) for b in (1 - y_rest, y_rest)])
    density = np.bincount(corners.ravel(), bilinear.ravel(), nodes**2).astype(np.float32)
    shape = 2 * nodes, 2 * nodes  # twice the grid, so that nothing wraps around
    spectrum = fft.rfft2(density.reshape(nodes, nodes), shape)
    frequencies = np.fft.fftfreq(2 * nodes).astype(np.float32)
    blur = np.sinc(frequencies) ** 4  # what spreading and reading back do to each frequency
    spectrum /= blur[:, None] * blur[: nodes + 1]
    apart = frequencies * (2 * nodes * spacing)
    closeness = 1 / (1 + apart[:, None] ** 2 + apart**2)
    along = fft.fft2(apart * closeness**2)

    def at_points(kernel_spectrum: Array) -> Array:
        field = fft.irfft2(spectrum * kernel_spectrum[:, : nodes + 1], shape)[:nodes, :nodes]
        return np.asarray((field.ravel()[corners] * bilinear).sum(axis=0))

    total = at_points(fft.rfft2(closeness)).sum() - points.shape[1]
    return np.asarray(np.stack([at_points(along.T), at_points(along)]) / total, np.float32)


def _nearest(vectors: Array, k: int) -> tuple[Array, Array]:
    """Each row's `k` nearest other rows, and their squared distances."""
    centred = vectors - vectors.mean(axis=0)
    centred = (centred / max(np.abs(centred).max(), 1e-300)).astype(np.float32)
    squares = np.einsum("ij,ij->i", centred, centred)
    neighbours, distances = np.empty((len(vectors), k), np.int64), np.empty((len(vectors), k))
    with task("Finding neighbours", len(vectors)) as advance:
        for part in blocks(len(vectors), max(2**22 // len(vectors), 64)):
            apart = -2 * centred[part] @ centred.T
            apart += squares
            np.fill_diagonal(apart[:, part], np.inf)
            neighbours[part] = np.argpartition(apart, k - 1)[:, :k]
            distances[part] = np.take_along_axis(apart, neighbours[part], 1) + squares[part, None]
            advance(len(apart))
    return neighbours, distances


@kernel
def _attract(
    points: Floats, offsets: Array, others: Array, probabilities: Floats, pull: Floats
) -> None:
    for i in range(points.shape[1]):
        x = y = np.float32(0)
        for edge in range(np.uint64(offsets[i]), np.uint64(offsets[i + 1])):
            dx, dy = points[0, i] - points[0, others[edge]], points[1, i] - points[1, others[edge]]
            strength = probabilities[edge] / (np.float32(1) + dx * dx + dy * dy)
            x, y = x + strength * dx, y + strength * dy
        pull[0, i], pull[1, i] = x, y


@kernel
def _repel(points: Floats, first: int, end: int, push: Floats) -> float:
    """Write the repulsion on points `first` to `end`; return their terms of the normaliser Z."""
    xs, ys, total = points[0], points[1], 0.0
    for i in range(first, end):
        x = y = near = np.float32(0)
        for j in range(len(xs)):
            dx, dy = xs[i] - xs[j], ys[i] - ys[j]
            closeness = np.float32(1) / (np.float32(1) + dx * dx + dy * dy)
            near += closeness
            x, y = x + closeness * closeness * dx, y + closeness * closeness * dy
        push[0, i], push[1, i] = x, y
        total += float(near) - 1  # less the point itself
    return total
