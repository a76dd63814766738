"""The files that maps are made from: vectors, edges, ratings, and the groups that colour them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearword.arrays import Array, Ints
from nearword.embeddings.vector_files import read_vectors
from nearword.errors import InputError, UsageError
from nearword.explore.ratings import Ratings
from nearword.progress import log
from nearword.text.sources.files import location
from nearword.text.sources.numeric_tables import Table, read_cells

_LABELS = ("id", "name", "label", "word", "key", "index", "title", "")
_GROUPS = ("group", "class", "category", "cluster", "genre", "genres")
_SOURCES = ("source", "from", "src", "node1", "id1", "citing")
_TARGETS = ("target", "to", "dst", "node2", "id2", "cited")
_WEIGHTS = ("weight", "value", "count")
_USERS = ("user", "userid", "customer", "customerid")
_ITEMS = ("item", "itemid", "movie", "movieid", "product", "productid", "bookid", "isbn")
_RATINGS = ("rating", "score", "stars", "value")


class Points(NamedTuple):
    """Vectors with a label each, and perhaps a group."""

    labels: list[str]
    vectors: Array
    groups: list[str] | None = None


class Graph(NamedTuple):
    """Named nodes, and the symmetric matrix of their edges' weights."""

    nodes: list[str]
    weights: sparse.csr_array


def read_points(path: str | Path, colour_by: str | None = None) -> Points:
    """A table with a row for each vector, a `.npy` matrix, or a `.bin` or `.vec` vector file."""
    suffixes = set(Path(path).suffixes)
    if not suffixes & {".npy", ".bin", ".vec"}:
        return _table_points(path, colour_by)
    if colour_by:
        raise UsageError(f"{path} has no named columns. Give the colours with --groups FILE.")
    if ".npy" not in suffixes:
        return Points(*read_vectors(Path(path)))
    try:
        vectors = np.load(path, mmap_mode="r").astype(np.float64)
    except (ValueError, EOFError, AttributeError) as error:
        raise InputError(f"{path}: is not a matrix of numbers from numpy.save.") from error
    return Points([str(row) for row in range(len(np.atleast_1d(vectors)))], vectors)


def read_graph(path: str | Path) -> Graph:
    """An edge list: two nodes a line, and perhaps a weight. Directions and loops are dropped."""
    table = Table.of(path, read_cells(path), (*_SOURCES, *_TARGETS, *_WEIGHTS))
    source, target, weight = _columns(table, _SOURCES, _TARGETS, _WEIGHTS)
    ends = zip(table.names(source, "a node"), table.names(target, "a node"), strict=True)
    nodes, numbers = _numbered(node for edge in ends for node in edge)
    weights = np.ones(len(table.rows))
    if table.is_quantities(weight):
        weights = np.nan_to_num(table.numbers(weight, "a weight", gaps=True), nan=1)
        if table.header and table.find(_WEIGHTS) is None:
            log.info(f"Edges are weighted by column {weight + 1}.")
    if (weights < 0).any():
        raise table.fault(int(weights.argmin()), "a weight cannot be below 0")
    first, second = numbers[0::2], numbers[1::2]
    matrix = sparse.csr_array((weights * (first != second), (first, second)), (len(nodes),) * 2)
    return Graph(nodes, matrix.maximum(matrix.T))


def read_ratings(path: str | Path) -> Ratings:
    """Lines of user, item and rating; or a matrix of users by items, under a header."""
    table = Table.of(path, read_cells(path), (*_USERS, *_ITEMS, *_RATINGS))
    if table.find(_RATINGS) is None and len(set(table.cells(0))) == len(table.rows) > 1:
        return _matrix_ratings(table)
    user, item, rating = _columns(table, _USERS, _ITEMS, _RATINGS)
    values = table.numbers(rating, "a rating")
    users = _numbered(table.names(user, "a user"))[1]
    names, items = _numbered(table.names(item, "an item"))
    from_end = np.unique((users * len(names) + items)[::-1], return_index=True)[1]
    if repeats := len(values) - len(from_end):
        log.warning(
            f"{location(path)}: {repeats:,} ratings are given again later; the last counts."
        )
    return Ratings(users, items, values, names).subset(np.sort(len(values) - 1 - from_end))


def read_groups(path: str | Path) -> dict[str, str]:
    """The group of each label, from a table with those two columns."""
    points = ("id", "name", "word", "node", *_ITEMS)
    rows = read_cells(path)
    table = Table.of(path, rows, (*points, *_GROUPS))
    if table.find((*points, *_GROUPS, "")) is None:  # as a row, an unknown header does no harm
        table = Table(path, [], rows)
    label, group = _columns(table, points, _GROUPS)
    groups: dict[str, str] = {}
    for row, (name, value) in enumerate(zip(table.cells(label), table.cells(group), strict=True)):
        if value and groups.setdefault(name, value) != value:
            raise table.fault(row, f"{name!r} is in two groups; keep one of them")
    return groups


def _table_points(path: str | Path, colour_by: str | None) -> Points:
    rows = read_cells(path)
    if rows[0][1] == [str(len(rows) - 1), str(len(rows[-1][1]) - 1)]:  # word2vec's first line
        del rows[0]
    table = Table.of(path, rows, _LABELS[:-1])
    if not table.header and _is_pandas_header(table.rows[0][1]):
        table = Table(path, table.rows[0][1], table.rows[1:])
    group = table.find([colour_by]) if colour_by else None
    if colour_by and group is None:
        known = ", ".join(table.header[:20]) or "it has no header"
        raise UsageError(f"{location(path)} has no column {colour_by!r}: {known}")
    filled = [at for at in range(table.width) if at != group and any(table.cells(at))]
    named = [at for at in filled if at < len(table.header) and table.header[at].lower() in _LABELS]
    label = next(iter([at for at in filled if not table.is_numeric(at)][:1] + named), None)
    numeric = [at for at in filled if at not in (label, *named) and table.is_quantities(at)]
    if not numeric:
        raise InputError(f"{location(path)}: has no columns of numbers to map.")
    source = "row number" if label is None else f"column {label + 1}"
    log.info(f"Mapping {len(numeric):,} columns of numbers, labelled by {source}.")
    return Points(
        [str(row + 1) for row in range(len(table.rows))] if label is None else table.cells(label),
        np.column_stack([table.numbers(at, "a number") for at in numeric]),
        None if group is None else table.cells(group),
    )


def _is_pandas_header(cells: list[str]) -> bool:
    """Whether a row is 0, 1, 2..., as pandas saves columns that were never named."""
    numbers = cells if cells[0] == "0" else cells[1:]
    return len(numbers) > 2 and numbers == [str(at) for at in range(len(numbers))]


def _matrix_ratings(table: Table) -> Ratings:
    if not table.header:  # the items have numbers for names
        table = Table(table.path, table.rows[0][1], table.rows[1:])
    names = table.header[1:]
    if len(set(filter(None, names))) != max(table.width - 1, 1):
        raise InputError(
            f"{location(table.path)}: expected lines of user, item and rating, or a matrix whose "
            "first row names each item once."
        )
    columns = [table.numbers(at, "a rating", gaps=True) for at in range(1, table.width)]
    matrix = np.column_stack(columns)
    users, items = np.nonzero(~np.isnan(matrix))
    return Ratings(users, items, matrix[users, items], names)


def _columns(table: Table, *names: tuple[str, ...]) -> list[int]:
    """The column with one of each set of names, or else the next that is free."""
    found = [table.find(each) for each in names]
    index = [0] if table.header[:1] == [""] else []  # as pandas writes it
    free = (at for at in range(2 * len(names) + 1) if at not in found + index)
    return [next(free) if at is None else at for at in found]


def _numbered(names: Iterable[str]) -> tuple[list[str], Ints]:
    """The distinct names, and each name's ordinal among them."""
    ordinals: dict[str, int] = {}
    numbers = np.array([ordinals.setdefault(name, len(ordinals)) for name in names], np.int64)
    return list(ordinals), numbers
