"""Matching the ids of topics and documents between files."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

from nearword.errors import InputError
from nearword.progress import log

Value = TypeVar("Value")

_SPACE = re.compile(r"\s")
# A stray is a topic that only one file has. With this many on each side, the files do not match.
_MANY_STRAYS = 10
_STRAY_FRACTION = 0.25


def trec_id(text: str) -> str:
    """An id as one column of a TREC file: `a b` is `a%20b`."""
    return _SPACE.sub(lambda space: quote(space[0]), text)


def trec_topic(text: str) -> str:
    """An id as the first column, where a `#` would start a comment."""
    return trec_id("%23" + text[1:] if text.startswith("#") else text)


def trec_ids(ids: Collection[str]) -> Collection[str]:
    """The `trec_id` of each id. Usually that changes none, and `ids` itself comes back."""
    joined = "".join(ids)
    return ids if joined.split(maxsplit=1) == [joined] else [trec_id(text) for text in ids]


def by_trec_id(values: Mapping[str, Value]) -> Mapping[str, Value]:
    """The same values under the `trec_ids` of their keys."""
    ids = trec_ids(values)
    return values if ids is values else dict(zip(ids, values.values(), strict=True))


def by_id(values: Any, convert: Callable[[Any], Value], wanted: str) -> dict[str, Value]:
    """A program's mapping, with its values converted, and its ids as text as an index has them."""
    try:
        converted = dict(zip(map(str, values), map(convert, values.values()), strict=True))
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"give {wanted}, not {values!r:.60}") from error
    if len(converted) < len(values):
        raise InputError(f"one id is given both as a number and as text in {values!r:.60}")
    return converted


def by_position(topics: Mapping[str, Value]) -> dict[str, Value]:
    """The topics, renumbered 1, 2, 3 in their order."""
    return {str(number): value for number, value in enumerate(topics.values(), 1)}


def pair_topics(topics: Collection[str], judged: Collection[str]) -> dict[str, str]:
    """Each judged topic that is among `topics`, with its id there.

    Ids that differ only by leading zeros match, unless that would be ambiguous.
    """
    pairs = {topic: topic for topic in judged if topic in topics}
    spare = _by_bare_id([topic for topic in topics if topic not in pairs])
    wanted = _by_bare_id([topic for topic in judged if topic not in pairs])
    return pairs | {topic: spare[bare] for bare, topic in wanted.items() if bare in spare}


def match_topics(topics: Collection[str], judged: Collection[str], source: str) -> dict[str, str]:
    """`pair_topics`, with a warning about strays, or an error if the two do not belong together."""
    pairs = pair_topics(topics, judged)
    paired = set(pairs.values())
    unjudged = [topic for topic in topics if topic not in paired]
    missing = [topic for topic in judged if topic not in pairs]
    if unjudged and missing:
        strays = (
            f"Only in {source}: {some(unjudged)}. Only in the judgments: {some(missing)}. "
            "If the judgments number the topics by position, pass --number-by-position"
        )
        if not pairs or (_many(unjudged, topics) and _many(missing, judged)):
            raise InputError(f"{source} and the judgments do not belong together. {strays}")
        log.warning(f"judged topics that are not in {source} count as 0. {strays}")
    elif missing:
        log.warning(f"judged topics that are not in {source} count as 0: {some(missing)}")
    elif unjudged:
        log.info(f"Left out of {source}, having no judgments: {some(unjudged)}")
    return pairs


def some(ids: Collection[str], most: int = 5) -> str:
    """The first few ids, and how many others there are."""
    others = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return ", ".join(list(ids)[:most]) + others


def _many(strays: Collection[str], side: Collection[str]) -> bool:
    return len(strays) >= max(_MANY_STRAYS, _STRAY_FRACTION * len(side))


def _by_bare_id(topics: list[str]) -> dict[str, str]:
    bare_ids = [trec_topic(topic).lstrip("0") for topic in topics]
    uses = Counter(bare_ids)
    return {bare: topic for bare, topic in zip(bare_ids, topics, strict=True) if uses[bare] == 1}
