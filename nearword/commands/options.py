"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_INDEX = Path(".nearword")

IndexPath = Annotated[
    Path,
    Option("--index", "-i", envvar="NEARWORD_INDEX", metavar="DIR", help="The index's folder."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Threads = Annotated[int | None, Option(min=1, help="Threads to use.  [default: all cores]")]
IdField = Annotated[
    str | None, Option(metavar="NAME", help="The field of a record that holds its id.")
]
TextFields = Annotated[
    list[str] | None,
    Option("--text-field", metavar="NAME", help="A field that holds the text. Repeatable."),
]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask scheduler; 'local' starts one here."),
]
