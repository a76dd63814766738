"""Topics: JSON, tables, TREC's SGML and XML, SMART, and a BEIR folder's queries."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nearword.errors import InputError, UsageError
from nearword.eval.delimited import TOPIC_ID_NAMES, table_rows
from nearword.eval.ids import by_position, pair_topics, some
from nearword.eval.qrels import read_qrels
from nearword.progress import log
from nearword.text.sources.base import Unreadable, WholeFile, naming
from nearword.text.sources.files import location, read_text
from nearword.text.sources.formats.json import read_json
from nearword.text.sources.formats.smart import smart_records
from nearword.text.sources.headers import columns_named, normalised_name, split_header
from nearword.text.sources.records import ReadOptions

Topics = Mapping[str, str]

_DEFAULT_FIELDS = ("text", "query", "querytext", "title", "question", "description", "contents")
_SYNONYMS = {
    name: group
    for group in map(
        str.split,
        (
            *("title query", "description desc question", "narrative narr", "summary smry"),
            *("concepts con", "definitions def", "domain dom", "factors fac", "subtopics subtopic"),
        ),
    )
    for name in group
}
_SGML_TOPIC = re.compile(r"<top(?:\s[^<>]*)?>", re.IGNORECASE)
_SGML_TAG = re.compile(r"<(/?[a-z]+)>", re.IGNORECASE)
_SGML_LABEL = re.compile(
    r"^\s*((Number|Topic|Description|Narrative|Summary|Domain|\w+\(s\))\s*:"
    r"|(Description|Narrative)[ \t]*\n(?=\s*\S))"
)


class _Topic(NamedTuple):
    line: int
    id: str
    fields: dict[str, str]


def read_topics(
    path: str | Path,
    fields: str | Sequence[str] = (),
    *,
    split: str = "test",
    number_by_position: bool = False,
) -> dict[str, str]:
    """The query of each topic in a file, or in a split of a BEIR folder.

    The query is the chosen `fields` joined, such as `"title,description"`; by default the topic's
    text or title. `number_by_position` calls the topics 1, 2, 3, as Cranfield's judgments do.
    """
    folder = Path(path) if Path(path).is_dir() else None
    if folder and not (path := min(map(str, folder.glob("queries.*")), default="")):
        raise InputError(f"{folder}: has no queries.jsonl. Name the file of topics.")
    with naming(path):
        topics = _distinct(_parse(read_text(path), path))
    names = _chosen_fields(fields, list(topics.values()), location(path))
    queries = {
        id: " ".join(word for name in names for word in _field(topic, name).split())
        for id, topic in topics.items()
    }
    if number_by_position:
        queries = by_position(queries)
    if folder and (folder / "qrels").is_dir():
        in_split = set(pair_topics(queries, read_qrels(folder, split=split)).values())
        queries = {id: query for id, query in queries.items() if id in in_split} or queries
    if empty := [id for id, query in queries.items() if not query]:
        log.warning(f"{location(path)}: topics with no {' or '.join(names)}: {some(empty)}")
    return queries


def _parse(text: str, path: str | Path) -> Iterable[_Topic]:
    start = text.lstrip()
    if re.match(r'\{|\[\s*[{"\]]', start):
        return _json_topics(text)
    if re.match(r"\.I\s", start):
        return _smart_topics(text)
    if re.search(r"(?im)^\s*<top>", text) or (start.startswith("<") and _SGML_TOPIC.search(text)):
        return _sgml_topics(text)
    return _xml_topics(start) if start.startswith("<") else _table_topics(text, path)


def _distinct(parsed: Iterable[_Topic]) -> dict[str, _Topic]:
    topics: dict[str, _Topic] = {}
    for topic in parsed:
        if not topic.id:
            raise Unreadable("a topic has no id. Give it an `id`, or a number.", topic.line)
        if (first := topics.setdefault(topic.id, topic)) is not topic:
            also = f", here and on line {first.line}" if first.line else ""
            raise Unreadable(f"topic {topic.id} stands twice{also}. Renumber one.", topic.line)
    if not topics:
        raise Unreadable("there are no topics in it. Name another file.")
    return topics


def _chosen_fields(fields: str | Sequence[str], topics: list[_Topic], source: str) -> list[str]:
    def present(name: str) -> bool:
        return any(_field(topic, name) for topic in topics)

    offered = dict.fromkeys(name for topic in topics for name in topic.fields if topic.fields[name])
    if not offered:
        raise InputError(f"{source}: no topic has any text. Add the queries.")
    asked = re.findall(r"[^,+]+", fields if isinstance(fields, str) else ",".join(fields))
    names = [normalised_name(name) for name in asked]
    if not names:
        names = [name for name in _DEFAULT_FIELDS if name in offered][:1] or list(offered)
        if len(names) != 1:
            raise InputError(
                f"{source}: no field is clearly the query. "
                f"Give --topic-field one of: {', '.join(offered)}."
            )
    if absent := [name for name in names if not present(name)]:
        raise UsageError(
            f"{source}: the topics have no {absent[0]}. "
            f"Give --topic-field one of: {', '.join(offered)}."
        )
    return names


def _field(topic: _Topic, name: str) -> str:
    return next(filter(None, map(topic.fields.get, [name, *_SYNONYMS.get(name, ())])), "")


def _topic(line: int, parts: Iterable[tuple[str, Any]]) -> _Topic:
    """A topic from its named parts, among them its id. Parts of the same name are joined."""
    fields: dict[str, str] = {}
    for key, value in parts:
        if isinstance(value, str | int | float) and (name := normalised_name(key)):
            fields[name] = f"{fields.get(name, '')} {value}".strip()
    return _Topic(line, next((fields.pop(n) for n in TOPIC_ID_NAMES if n in fields), ""), fields)


def _json_topics(text: str) -> Iterator[_Topic]:
    for item in read_json(io.BytesIO(text.encode()), ReadOptions(text_fields=_DEFAULT_FIELDS)):
        if isinstance(item, WholeFile) or not isinstance(item[1], dict):
            raise Unreadable('a topic is an object such as {"id": "1", "text": "..."}. Correct it.')
        line, record = item
        metadata = record.get("metadata")
        yield _topic(line, ((metadata if isinstance(metadata, dict) else {}) | record).items())


def _smart_topics(text: str) -> Iterator[_Topic]:
    for line, id, sections in smart_records(text.split("\n")):
        title, words = sections.get("T", ""), sections.get("W", "")
        fields = {"text": f"{title} {words}", "title": title, "description": words}
        yield _topic(line, {"id": id, **fields, "authors": sections.get("A", "")}.items())


def _sgml_topics(text: str) -> Iterator[_Topic]:
    """TREC's `<top>` topics. Most close no tag, so a field ends where the next one starts."""
    preamble, *blocks = _SGML_TOPIC.split(text)
    line = 1 + preamble.count("\n")
    for block in blocks:
        _, *pieces = _SGML_TAG.split(block)
        tagged = zip(pieces[::2], pieces[1::2], strict=True)
        parts = [(tag, _SGML_LABEL.sub("", part)) for tag, part in tagged if tag[0] != "/"]
        if sum(tag.lower() == "num" for tag, _ in parts) > 1:
            raise Unreadable("this topic has two <num>. Start each topic with <top>.", line)
        yield _topic(line, [(tag, part.replace("&amp;", "&")) for tag, part in parts])
        line += block.count("\n")


def _xml_topics(text: str) -> Iterator[_Topic]:
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise Unreadable(f"is not well-formed XML ({error}). Correct it.") from error
    for topic in root.iterfind(".//{*}topic"):
        parts = [(child.tag.rpartition("}")[2], "".join(child.itertext())) for child in topic]
        yield _topic(0, [*topic.attrib.items(), *parts])


def _is_header(cells: list[str]) -> bool:
    return bool(columns_named(cells, TOPIC_ID_NAMES))


def _table_topics(text: str, path: str | Path) -> Iterator[_Topic]:
    header, rows = split_header(table_rows(text, path), _is_header)
    names = header or ["id", "text"]
    for line, cells in rows:
        if len(cells) < 2 or any(cells[len(names) :]):
            raise Unreadable(
                f"the row does not have the {len(names)} columns {', '.join(names)}. "
                "Put a tab between them, or name the file's own columns in a header.",
                line,
            )
        if not header and " " in cells[0] and cells[1].isdigit():
            raise Unreadable("the id must come first. Swap the columns, or add a header.", line)
        yield _topic(line, zip(names, cells, strict=False))
