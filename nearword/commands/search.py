"""`nearword search` and `nearword demo`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, style

from nearword.commands.options import DEFAULT_INDEX, AsJson, Cluster, IndexPath
from nearword.commands.output import print_json, print_notice, printable
from nearword.errors import UsageError

if TYPE_CHECKING:
    from nearword import Hit, Hits, Index

Words = Annotated[list[str] | None, Argument(metavar="QUERY", help="What to look for.")]
HitCount = Annotated[int, Option("-k", min=1, help="The most hits to show.")]
RankerText = Annotated[
    str,
    Option("--ranker", "-r", help="A name, or a sum such as '0.6*bm25(k1=0.9) + 0.4*cosine'."),
]
Explain = Annotated[
    bool, Option("--explain", help="Show each ranker's and each term's share of the score.")
]

_DEMO_QUERY = "remove a directory tree"


def search(
    words: Words = None,
    path: IndexPath = DEFAULT_INDEX,
    k: HitCount = 10,
    ranker: RankerText = "default",
    like: Annotated[
        str | None, Option(metavar="ID", help="Find documents like this one, with no query.")
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="FIELD=VALUE", help="Also tag=a,b or year>=2020 or day=A..B. Repeatable."),
    ] = None,
    syntax: Annotated[
        bool, Option("--syntax", help='Read +must -not "a phrase" prefix* field:value AND OR NOT.')
    ] = False,
    explain: Explain = False,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Search the index."""
    from nearword import Index

    if words is None and like is None:
        raise UsageError("give a query, or --like ID")
    query = " ".join(words or ())
    with Index.open(path, cluster=cluster) as index:
        hits = index.search(query, k, ranker, where=where, syntax=syntax, like=like)
        _print_hits(hits, explain, as_json)
        _print_remarks(index, query, hits, syntax)


def demo(
    words: Words = None,
    k: HitCount = 5,
    ranker: RankerText = "default",
    explain: Explain = False,
    as_json: AsJson = False,
) -> None:
    """Index the docstrings of Python's standard library, and search them."""
    from nearword.apps.demo import standard_library_index

    query = " ".join(words or [_DEMO_QUERY])
    with standard_library_index() as index:
        print_notice(f"Searching {len(index):,} docstrings for: {query}\n")
        hits = index.search(query, k, ranker)
        _print_hits(hits, explain, as_json)
        _print_remarks(index, query, hits, syntax=False)
    print_notice('\nNow your own: nearword index FOLDER, then nearword search "some words"')


def _print_hits(hits: "Hits", explain: bool, as_json: bool) -> None:
    for hit in hits:
        if as_json:
            print_json(hit.record(explain))
        else:
            sys.stdout.write("\n".join(_lines(hit, explain)) + "\n")


def _lines(hit: "Hit", explain: bool) -> list[str]:
    place = f", page {hit.page}" if hit.page else f", line {hit.line}" if hit.line else ""
    title = " ".join(hit.title.split())
    heading = _styled(title[:200] or hit.id, bold=True)
    details = [
        f"id {hit.id}{place}" if title and title != hit.id else place.lstrip(", "),
        f"score {hit.score:.4g}",
    ]
    details += [] if hit.matched or not hit.score else ["related words only"]
    lines = [f"{hit.rank:>2}. {heading}  {_styled(' · '.join(filter(None, details)), dim=True)}"]
    if hit.snippet:
        lines.append("    " + hit.highlighted(_marked))
    for ranker, term, value in hit.explanation if explain else ():
        lines.append(f"    {value:+9.4f}  {ranker}: {printable(term or '(no one term)')}")
    return lines


def _marked(piece: str, related: bool | None) -> str:
    if related is None:
        return printable(piece)
    return _styled(piece, fg="cyan" if related else "yellow", bold=not related)


def _styled(text: str, fg: str | None = None, bold: bool = False, dim: bool = False) -> str:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return (
        style(printable(text), fg, bold=bold or None, dim=dim or None)
        if coloured
        else printable(text)
    )


def _print_remarks(index: "Index", query: str, hits: "Hits", syntax: bool) -> None:
    """Say why there are no hits, and which words were of no use."""
    if query and hits.unknown_words:
        suggestion = None if syntax else index.suggest(query)
        advice = f" Did you mean: {suggestion}" if suggestion else ""
        print_notice(f"No document has: {', '.join(hits.unknown_words[:20])}.{advice}")
    if not hits:
        common = (
            " The query has only stop words, which are too common to rank by;"
            " with --syntax, a phrase in quotes finds them."
        )
        print_notice("No hits." + (common if hits.only_stop_words else ""))
