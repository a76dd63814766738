"""The `nearword map` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from nearword.commands.options import DEFAULT_INDEX, IndexPath
from nearword.commands.output import print_notice
from nearword.commands.train import check_output
from nearword.commands.words import Limit, VectorFile, open_vectors
from nearword.errors import UsageError

if TYPE_CHECKING:
    from nearword.explore.outputs import Map

app = Typer(no_args_is_help=True, help="Draw words, documents, vectors, a graph or rated items.")

Outputs = Annotated[
    list[Path],
    Option("--output", "-o", metavar="FILE", help="A .png, .svg, .html or .csv. Repeatable."),
]
Method = Annotated[
    Literal["tsne", "pca"], Option(help="t-SNE keeps neighbours; PCA keeps directions.")
]
Perplexity = Annotated[
    float | None, Option(help="About how many neighbours t-SNE keeps.  [default: up to 30]")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same map.")]
Title = Annotated[str, Option(help="A heading for the picture or page.")]
Labels = Annotated[int | None, Option(min=0, help="The most labels in a PNG or SVG.")]
GroupFile = Annotated[
    Path | None,
    Option("--groups", metavar="FILE", help="Colour by these lines of label and group."),
]
ColourBy = Annotated[
    str | None, Option("--colour-by", "--color-by", metavar="FIELD", help="Colour by this field.")
]


@app.command()
def words(
    outputs: Outputs,
    words: Annotated[
        list[str] | None, Argument(help="Words to draw with their nearest; else the commonest.")
    ] = None,
    k: Annotated[
        int | None,
        Option("-k", min=0, help="How many nearest to each (15), or of the commonest (300)."),
    ] = None,
    index: IndexPath = DEFAULT_INDEX,
    vectors: VectorFile = None,
    limit: Limit = None,
    method: Method = "tsne",
    perplexity: Perplexity = None,
    seed: Seed = 1,
    title: Title = "",
    labels: Labels = None,
) -> None:
    """Map the words of an index, or of a vector file."""
    from nearword.explore.maps import Layout, map_words

    _check(outputs, vectors)
    layout = Layout(method, perplexity, seed)
    with open_vectors(index, vectors, limit) as opened:
        _save(map_words(opened, words or (), k, layout), outputs, title, labels)


@app.command()
def documents(
    outputs: Outputs,
    index: IndexPath = DEFAULT_INDEX,
    colour_by: ColourBy = None,
    limit: Annotated[int, Option(min=1, help="Of more documents, map a random sample.")] = 5000,
    method: Method = "tsne",
    perplexity: Perplexity = None,
    seed: Seed = 1,
    title: Title = "",
    labels: Labels = None,
) -> None:
    """Map the documents of an index."""
    from nearword import Index
    from nearword.explore.maps import Layout, map_documents

    _check(outputs)
    layout = Layout(method, perplexity, seed)
    with Index.open(index) as opened:
        ids, vectors = opened.document_vectors()
        drawn = map_documents(ids, vectors, opened.get, colour_by, limit, layout)
    _save(drawn, outputs, title, labels)


@app.command()
def vectors(
    file: Annotated[Path, Argument(help="A table with a row a vector; or .npy, .bin or .vec.")],
    outputs: Outputs,
    colour_by: ColourBy = None,
    groups: GroupFile = None,
    cosine: Annotated[bool, Option("--cosine", help="Go by angles, not distances.")] = False,
    method: Method = "tsne",
    perplexity: Perplexity = None,
    seed: Seed = 1,
    title: Title = "",
    labels: Labels = None,
) -> None:
    """Map any table of vectors."""
    from dataclasses import replace

    from nearword.arrays import unit
    from nearword.explore.inputs import read_groups, read_points
    from nearword.explore.maps import Layout, map_vectors

    if colour_by and groups:
        raise UsageError("give --colour-by or --groups, not both")
    _check(outputs, file, groups)
    layout, points = Layout(method, perplexity, seed), read_points(file, colour_by)
    rows = unit(points.vectors) if cosine else points.vectors
    drawn = map_vectors(
        points.labels, rows, read_groups(groups) if groups else points.groups, layout
    )
    _save(replace(drawn, legend=colour_by or ""), outputs, title, labels)


@app.command()
def graph(
    file: Annotated[Path, Argument(help="An edge list: two nodes a line, and perhaps a weight.")],
    outputs: Outputs,
    groups: GroupFile = None,
    seed: Seed = 1,
    title: Title = "",
    labels: Labels = None,
) -> None:
    """Map a graph, by t-SNE on its edge probabilities."""
    from nearword.explore.inputs import read_graph, read_groups
    from nearword.explore.maps import map_graph

    _check(outputs, file, groups)
    drawn = map_graph(read_graph(file), read_groups(groups) if groups else None, seed)
    _save(drawn, outputs, title, labels)


@app.command()
def ratings(
    file: Annotated[Path, Argument(help="Lines of user, item and rating; or a matrix.")],
    outputs: Outputs,
    groups: GroupFile = None,
    rank: Annotated[int, Option(help="Numbers in each item's vector.")] = 10,
    method: Method = "tsne",
    perplexity: Perplexity = None,
    seed: Seed = 1,
    title: Title = "",
    labels: Labels = None,
) -> None:
    """Factorise a rating matrix, and map its items."""
    from nearword.explore.inputs import read_groups, read_ratings
    from nearword.explore.maps import Layout, map_ratings

    _check(outputs, file, groups)
    layout = Layout(method, perplexity, seed)
    drawn = map_ratings(read_ratings(file), read_groups(groups) if groups else None, rank, layout)
    _save(drawn, outputs, title, labels)


def _check(outputs: list[Path], *inputs: Path | None) -> None:
    from nearword.explore.outputs import check_format

    for output in outputs:
        check_format(output)
        check_output(output, [path for path in inputs if path])


def _save(drawn: "Map", outputs: list[Path], title: str, labels: int | None) -> None:
    for output in outputs:
        drawn.save(output, title, labels)
        print_notice(f"Wrote a map of {len(drawn.labels):,} points to {output}.")
