"""The `nearword` command."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from nearword import __version__
from nearword.commands import evaluate, index, lm, maps, search, serve, train, upkeep, words
from nearword.commands.output import print_line, print_notice, reporting
from nearword.errors import NearwordError, UsageError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print_line(f"nearword {__version__}")
        raise typer.Exit


@app.callback()
def _nearword(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Search your documents with word vectors learned from those documents.

    Try `nearword demo`; then `nearword index FOLDER` and `nearword search "some words"`.
    """


for command in (search.demo, index.index, search.search):
    app.command()(command)
for command in (upkeep.info, upkeep.delete, upkeep.export, upkeep.check, upkeep.recover):
    app.command()(command)
app.command()(evaluate.run)
app.command("eval")(evaluate.evaluate)
app.command()(evaluate.compare)
app.command()(evaluate.tune)
app.command()(train.train)
app.command()(serve.serve)
app.command()(serve.mcp)
app.add_typer(words.app, name="words")
app.add_typer(lm.app, name="lm")
app.add_typer(maps.app, name="map")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. The exit status is 0 when done, 1 on failure and 2 for bad usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if arguments is None:  # our own process: imports make many objects and no garbage
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        with reporting():
            app(arguments, prog_name="nearword")
    except (NearwordError, OSError) as error:
        print_notice(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
