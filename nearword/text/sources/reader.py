"""Making documents of a file's contents, or of a program's records."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from nearword.errors import InputError
from nearword.text.documents import KIND_KEY, SPLIT_KINDS, Document
from nearword.text.sources.base import Record, Unreadable, WholeFile, naming
from nearword.text.sources.files import open_binary
from nearword.text.sources.formats import detection
from nearword.text.sources.names import unused_name
from nearword.text.sources.records import (
    ReadOptions,
    checked_id,
    cleaned,
    field_mapping,
    field_name,
    make_document,
    no_such_field,
    plain,
)
from nearword.text.sources.walk import SourceFile, list_files

_DEFAULTS = ReadOptions()
_TITLE_CHARACTERS = 300


def read_documents(
    sources: Iterable[str | Path], options: ReadOptions = _DEFAULTS
) -> Iterator[Document]:
    """The documents of files and folders. The first bad file raises `InputError`."""
    for file in [file for source in sources for file in list_files(source)]:
        yield from read_file(file, options)


def read_file(file: SourceFile, options: ReadOptions = _DEFAULTS) -> Iterator[Document]:
    """The documents of one file, as they are read. It may raise `InputError` at any point."""
    if plain(file.path) != file.path:
        raise InputError(f"{file.path!a}: the file's name is not UTF-8. Rename it.")
    with naming(file.path), open_binary(file.path) as stream:
        yield from _documents(detection.read(stream, file.path, options), file, options)


def to_document(
    record: Mapping[Any, Any] | str | Document, position: int, options: ReadOptions = _DEFAULTS
) -> Document:
    """The document for a program's record. One with no id has its `position` as its id."""
    try:
        if isinstance(record, Document):
            return _checked(record, position)
        if isinstance(record, str):
            record, options = {"text": record}, _DEFAULTS
        record = cleaned(_as_mapping(record))
        mapping = field_mapping(tuple(record), options.id_field, tuple(options.text_fields))
        if mapping.absent and mapping.absent == set(options.text_fields):
            raise Unreadable(no_such_field(mapping.absent, record, "text_fields"))
        return make_document(record, mapping, str(position), "", position)
    except Unreadable as error:
        raise InputError(f"record {position}: {error}") from error


def _checked(document: Document, position: int) -> Document:
    if document.kind not in ("record", *SPLIT_KINDS):
        raise Unreadable(f"the kind is {document.kind!r:.40}. Give 'record', 'line' or 'page'.")
    fields = cleaned(document.fields)
    fields = {field_name(key, fields): value for key, value in fields.items()}
    if KIND_KEY in fields and (document.kind != "record" or plain(fields[KIND_KEY]) in SPLIT_KINDS):
        fields[unused_name(f"original{KIND_KEY}", fields)] = fields.pop(KIND_KEY)
    record = cleaned(msgspec.structs.replace(document, fields=fields).exported())
    mapping = field_mapping(tuple(record), None, ())
    return make_document(record, mapping, "", plain(document.source), document.line or position)


def _documents(
    parts: Iterator[Record | WholeFile], file: SourceFile, options: ReadOptions
) -> Iterator[Document]:
    id_field, text_fields = options.id_field, tuple(options.text_fields)
    never_seen = set(text_fields)
    keys: tuple[str, ...] = ()
    for number, part in enumerate(parts, 1):
        if isinstance(part, WholeFile):
            yield _whole_document(part, file)
            return
        line, record = part
        try:
            if type(record) is not dict:
                record = _as_mapping(record)
            keys = tuple(record)
            mapping = field_mapping(keys, id_field, text_fields)
            default_id = "" if mapping.id is not None else checked_id(f"{file.name}:{number}")
            document = make_document(record, mapping, default_id, file.path, line)
        except Unreadable as error:
            error.line = line
            raise
        if never_seen:
            never_seen &= mapping.absent
        yield document
    if keys and never_seen:
        raise Unreadable(no_such_field(never_seen, keys, "--text-field"))


def _whole_document(whole: WholeFile, file: SourceFile) -> Document:
    title = " ".join(whole.title[:_TITLE_CHARACTERS].split()) or detection.split_name(file.name)[0]
    return Document(checked_id(file.name), whole.text, title, {}, whole.kind, file.path, 1)


def _as_mapping(record: object) -> Mapping[Any, Any]:
    if isinstance(record, str):
        return {"text": record}
    if not isinstance(record, Mapping):
        raise Unreadable(
            f"{plain(record)!r:.40} is not a record. Give an object with a text, or a string."
        )
    return record
