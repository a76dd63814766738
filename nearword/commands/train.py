"""`nearword train`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nearword.commands.options import IdField, TextFields
from nearword.commands.output import print_notice
from nearword.commands.training_options import with_training_options
from nearword.embeddings.options import TrainingOptions
from nearword.errors import UsageError

TextSources = Annotated[
    list[Path], Argument(metavar="SOURCE...", help="Files and folders of text; - is stdin.")
]


@with_training_options()
def train(
    sources: TextSources,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="word2vec binary if .bin, else its text."),
    ],
    training: dict[str, Any],
    id_field: IdField = None,
    text_fields: TextFields = None,
) -> None:
    """Learn word vectors from documents, and write them to a file."""
    options = TrainingOptions(**training)
    check_output(output, sources)
    from nearword.embeddings.training import train_words

    vectors = train_words(read_texts(sources, text_fields, id_field), options)
    vectors.save(output)
    print_notice(f"Wrote {len(vectors):,} vectors of {vectors.dim} dimensions to {output}.")


def read_texts(
    sources: list[Path], text_fields: list[str] | None, id_field: str | None = None
) -> Iterator[str]:
    """Each record's title and text, and each whole file's text, which may hold its title."""
    from nearword.text.sources.reader import read_documents
    from nearword.text.sources.records import ReadOptions

    options = ReadOptions(id_field=id_field, text_fields=tuple(text_fields or ()))
    for document in read_documents(sources, options):
        yield f"{document.title}\n{document.text}" if document.kind == "record" else document.text


def check_output(output: Path, sources: list[Path]) -> None:
    """Refuse, before the long work, an output path that is unwritable or is also a source."""
    if output.is_dir():
        raise UsageError(f"{output} is a folder. Give -o the name of a file.")
    if not output.exists():
        if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
            raise UsageError(f"{output}: {output.parent} is not a folder that can be written to.")
    elif any(source.exists() and output.samefile(source) for source in sources):
        raise UsageError(f"{output} is also a source, and would be lost. Give -o another name.")
