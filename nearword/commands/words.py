"""`nearword words`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from nearword.commands.options import DEFAULT_INDEX, AsJson, IndexPath
from nearword.commands.output import print_json, print_notice, print_table
from nearword.commands.train import check_output
from nearword.errors import UsageError

if TYPE_CHECKING:
    from nearword.embeddings.vectors import Neighbour, WordVectors

app = Typer(no_args_is_help=True, help="Explore the word vectors of an index or of a file.")

VectorFile = Annotated[
    Path | None,
    Option("--vectors", metavar="FILE", help="A word2vec, GloVe or .vec file, not the index."),
]
Limit = Annotated[int | None, Option(min=1, help="Read only this many words of --vectors.")]
Count = Annotated[int, Option("-k", min=1, help="How many words to show.")]


@app.command()
def similar(
    query: Annotated[list[str], Argument(help="A word, or a sum: king - man + woman.")],
    k: Count = 10,
    index: IndexPath = DEFAULT_INDEX,
    vectors: VectorFile = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Show the words nearest to a word, or to a sum of words."""
    with open_vectors(index, vectors, limit) as words:
        _print_neighbours(words.nearest(" ".join(query), k), as_json)


@app.command()
def analogy(
    a: str,
    b: str,
    c: str,
    k: Count = 10,
    index: IndexPath = DEFAULT_INDEX,
    vectors: VectorFile = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """A is to B as C is to what? For example: man king woman."""
    with open_vectors(index, vectors, limit) as words:
        _print_neighbours(words.analogy(a, b, c, k), as_json)


@app.command()
def evaluate(
    files: Annotated[list[Path], Argument(help="Analogy questions or similarity ratings.")],
    top: Annotated[
        int | None,
        Option(min=1, help="Analogies use this many of the commonest words.  [default: 30000]"),
    ] = None,
    index: IndexPath = DEFAULT_INDEX,
    vectors: VectorFile = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Score the vectors on analogies, by section, and on word similarity."""
    from nearword.embeddings import evaluation

    top = top or evaluation.ANALOGY_WORDS
    with open_vectors(index, vectors, limit) as words:
        scores = [(file, each) for file in files for each in evaluation.evaluate(words, file, top)]
    if as_json:
        for file, score in scores:
            print_json({"file": file, **asdict(score), "coverage": score.coverage})
        return
    rows = (
        [
            file.name if each.section == evaluation.TOTAL else f"  {each.section}",
            each.measure,
            "-" if each.value is None else f"{each.value:.3f}",
            f"{each.covered:,} of {each.items:,}",
            f"{each.coverage:.0%}",
        ]
        for file, each in scores
    )
    print_table(["test", "measure", "score", "scored", "coverage"], rows)


@app.command()
def export(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")],
    format: Annotated[
        Literal["binary", "text", "glove"] | None,
        Option(help="word2vec's, or GloVe's.  [default: binary for .bin, else text]"),
    ] = None,
    index: IndexPath = DEFAULT_INDEX,
    vectors: VectorFile = None,
    limit: Limit = None,
) -> None:
    """Write the vectors to a file, or convert one file to another format."""
    check_output(output, [vectors] if vectors else [])
    with open_vectors(index, vectors, limit) as words:
        words.save(output, format)
    print_notice(f"Wrote {len(words):,} vectors of {words.dim} dimensions to {output}.")


@contextmanager
def open_vectors(index: Path, file: Path | None, limit: int | None) -> Iterator["WordVectors"]:
    """The vectors of the file, if one is given, or else of the index."""
    if file:
        from nearword.embeddings.vectors import WordVectors

        yield WordVectors.load(file, limit)
        return
    if limit:
        raise UsageError("--limit applies to --vectors FILE only")
    from nearword import Index

    with Index.open(index) as opened:
        yield opened.word_vectors()


def _print_neighbours(neighbours: list["Neighbour"], as_json: bool) -> None:
    if not neighbours:
        print_notice("No word is near: the vector is zero, or there are no other words.")
    elif as_json:
        for rank, neighbour in enumerate(neighbours, 1):
            print_json({"rank": rank, **neighbour._asdict()})
    else:
        print_table(["word", "similarity"], ([word, f"{value:.3f}"] for word, value in neighbours))
