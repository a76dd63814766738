"""`nearword info`, `check`, `recover`, `export` and `delete`."""

import stat
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nearword.commands.options import DEFAULT_INDEX, AsJson, IndexPath
from nearword.commands.output import count_of, json_line, print_json, print_line, print_notice
from nearword.errors import UnknownDocumentError


def info(
    path: IndexPath = DEFAULT_INDEX,
    skipped: Annotated[
        bool, Option("--skipped", help="List the files that could not be read, and why.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Describe the index."""
    from nearword import Index

    with Index.open(path) as index:
        if skipped:
            for file, reason in index.skipped().items():
                if as_json:
                    print_json({"file": file, "reason": reason})
                else:
                    print_line(reason)
        elif as_json:
            print_json(index.info())
        else:
            for name, value in index.info().items():
                print_line(f"{name.replace('_', ' '):16}{_readable(value)}")


def check(path: IndexPath = DEFAULT_INDEX, as_json: AsJson = False) -> None:
    """Read every byte of the index, and report any damage."""
    from nearword import Index

    with Index.open(path) as index:
        index.check()
        if as_json:
            print_json({"sound": True, "documents": len(index)})
        else:
            print_line(f"{path} is sound: {count_of(len(index), 'document')}.")


def recover(path: IndexPath = DEFAULT_INDEX, as_json: AsJson = False) -> None:
    """Bring back what is left of an index that has lost nearword.json, or another file."""
    from nearword import Index

    with Index.recover(path) as index:
        if as_json:
            print_json({"documents": len(index)})
        print_notice(f"{path} has {count_of(len(index), 'document')}.")


def export(
    path: IndexPath = DEFAULT_INDEX,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="FIELD=VALUE", help="Only these, as in search.")
    ] = None,
) -> None:
    """Print the documents as JSON Lines, which `index` reads back."""
    from msgspec.structs import replace

    from nearword import Index
    from nearword.text.sources.files import replacing

    with Index.open(path) as index:
        documents = index.documents(where)
        if index.options["passages"]:  # so that they are split without that option too
            documents = (replace(d, kind="line") if d.kind == "record" else d for d in documents)
        lines = (json_line(each.exported()) for each in documents)
        if output is None:
            sys.stdout.writelines(lines)
        else:
            with replacing(output, private=not path.stat().st_mode & stat.S_IROTH) as file:
                file.writelines(map(str.encode, lines))


def delete(
    ids: Annotated[list[str], Argument(metavar="ID...", help="The documents' ids.")],
    path: IndexPath = DEFAULT_INDEX,
    as_json: AsJson = False,
) -> None:
    """Delete documents. If an id is unknown, none is deleted."""
    from nearword import Index

    with Index.open(path) as index:
        if unknown := [id for id in ids if id not in index]:
            listed = ", ".join(map(repr, unknown[:10]))
            raise UnknownDocumentError(f"no document has the id {listed}; nothing was deleted")
        deleted = index.delete(ids)
        if as_json:
            print_json({"deleted": deleted, "documents": len(index)})
        print_notice(f"Deleted {count_of(deleted, 'document')}; {len(index):,} left.")


def _readable(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case list():
            return ", ".join(value)
        case dict():
            return " ".join(f"{name}={_readable(each)}" for name, each in value.items())
    return str(value)
