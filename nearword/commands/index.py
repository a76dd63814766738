"""`nearword index`."""

import os
import time
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from nearword.commands.options import DEFAULT_INDEX, AsJson, Cluster, IdField, IndexPath, TextFields
from nearword.commands.output import count_of, print_json, print_notice
from nearword.commands.training_options import ModelOrNone, with_training_options

if TYPE_CHECKING:
    from nearword.indexer.sync.changes import Changes


@with_training_options(model=ModelOrNone)
def index(
    training: dict[str, Any],
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE...",
            help="Files and folders; - is standard input.  [default: those it knows]",
        ),
    ] = None,
    path: IndexPath = DEFAULT_INDEX,
    language: Annotated[
        str | None,
        Option(metavar="CODES", help="Such as de, or de,en for a mix.  [default: guessed]"),
    ] = None,
    stem: Annotated[
        bool | None, Option(help="Match words by their stems.  [default: stem]")
    ] = None,
    passages: Annotated[
        bool | None, Option(help="Split records into passages, as files always are.")
    ] = None,
    id_field: IdField = None,
    text_fields: TextFields = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Leave out these files or folders. Repeatable; remembered."),
    ] = None,
    include: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Read these though a rule leaves them out. Likewise."),
    ] = None,
    forget: Annotated[
        list[str] | None,
        Option(metavar="SOURCE", help="Remove a source and its documents. Repeatable."),
    ] = None,
    prune: Annotated[
        bool, Option("--prune", help="Remove all that has gone from the sources, however much.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Take over ids, or a gone source, that are in the way.")
    ] = False,
    rebuild: Annotated[
        bool, Option("--rebuild", help="Build again from the stored documents, with new options.")
    ] = False,
    prepare: Annotated[
        list[str] | None, Option(metavar="RANKER", help="Store what a ranker reads. Repeatable.")
    ] = None,
    vectors: Annotated[
        str | None, Option(metavar="FILE", help="Start from these pretrained word vectors.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="Also rank by this sentence-transformers model.")
    ] = None,
    refine: Annotated[
        bool | None, Option(help="Tune the word vectors for retrieval.  [default: refine]")
    ] = None,
    shards: Annotated[
        int | None, Option(min=1, help="Parts for a cluster's workers to share.  [default: 1]")
    ] = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Create the index, or bring it in step with these sources.

    Only what has changed is read again. Documents from other sources stay. Ignore files are
    obeyed, and keys, credentials and installed packages are left out.
    """
    from dataclasses import asdict

    from nearword import Index

    started = time.perf_counter()
    with Index.open(path, create=bool(sources), cluster=cluster) as opened:
        changes = opened.sync(
            *sources or (),
            exclude=exclude or (),
            include=include or (),
            forget=forget or (),
            prune=prune,
            replace=replace,
            rebuild=rebuild,
            prepare=prepare or (),
            id_field=id_field,
            text_fields=text_fields or (),
            language=language,
            stem=stem,
            passages=passages,
            vectors=vectors,
            encoder=encoder,
            refine=refine,
            shards=shards,
            **training,
        )
        if changes.added or changes.replaced or rebuild:
            opened.warm()
        documents, languages = len(opened), ",".join(opened.languages)
    if as_json:
        print_json({"documents": documents, "language": languages, **asdict(changes)})
    trained = "; trained word vectors" if changes.trained else ""
    print_notice(
        f"{path} has {count_of(documents, 'document')}: {changes.added:,} added, "
        f"{changes.replaced:,} changed, {changes.removed:,} removed{trained}. "
        f"Language: {_named(languages)}. {time.perf_counter() - started:.1f} s."
    )
    if changes.moved:
        (old, new), *others = changes.moved.items()
        more = f", and {count_of(len(others), 'other source')}" if others else ""
        print_notice(f"Followed {old} to {new}{more}.")
    if changes.left_out:
        remedy = " --include overrides a rule." if {*changes.left_out} - {"binary", "links"} else ""
        print_notice(f"Left out: {_left_out(changes)}.{remedy}")
    if changes.skipped:
        print_notice(
            f"error: skipped {count_of(len(changes.skipped), 'file')}; "
            "`nearword info --skipped` lists them."
        )
        raise Exit(1)


def _left_out(changes: "Changes") -> str:
    parts = []
    for reason, count in changes.left_out.items():
        names = [path.rpartition(os.sep)[2] for path in changes.left_out_paths[reason][:3]]
        parts.append(f"{count:,} {reason} ({', '.join(names + ['...'] * (count > len(names)))})")
    return "; ".join(parts)


def _named(codes: str) -> str:
    from nearword.text.analysis.languages import NAMES, NO_LANGUAGE

    if codes in ("", NO_LANGUAGE):
        return "none (words match as written; see --language)"
    return ", ".join(f"{NAMES[code].title()} ({code})" for code in codes.split(","))
