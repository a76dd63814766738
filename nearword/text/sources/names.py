"""Names for a record's fields, such that each name means one field."""

from collections.abc import Collection, Iterator
from itertools import count
from typing import Any

from nearword import limits
from nearword.text.sources.base import Unreadable

_NESTED = frozenset({dict, list})
_Path = tuple[str, ...]


def unused_name(name: str, taken: Collection[str]) -> str:
    """`name`, or if that is taken, the first of `name_2`, `name_3`, ... that is not."""
    return next(each for each in _candidates(name) if each not in taken)


def distinct_names(names: list[str]) -> list[str]:
    """Each name as `unused_name` gives it after those before it, in linear time."""
    if len(set(names)) == len(names):
        return names
    untried = {name: _candidates(name) for name in names}
    taken: dict[str, None] = {}
    for name in names:
        taken[next(each for each in untried[name] if each not in taken)] = None
    return list(taken)


def check_dotted_names(fields: dict[str, Any]) -> None:
    """Refuse fields in which a filter's dotted name, such as `owner.org`, has two meanings."""
    if _NESTED.isdisjoint(map(type, fields.values())) or not _has_doubtful_keys(fields):
        return
    values: dict[_Path, list[Any]] = {}
    _collect(fields, (), values)
    paths: dict[str, _Path] = {}
    for path, own in values.items():
        other = paths.setdefault(name := ".".join(path), path)
        if other != path and repr(values[other]) != repr(own):
            raise Unreadable(
                f"the field {name!r:.80} is ambiguous: {list(other)!r:.80} and {list(path)!r:.80} "
                "both have that name. Rename or remove one."
            )


def _has_doubtful_keys(value: Any, above: int = 0) -> bool:
    """Whether some key has a dot, or the keys on some path may be too long. Few records' do."""
    if type(value) is dict:
        keys = "".join(value)
        above += len(keys) + 1
        if "." in keys or above > limits.FIELD_PATH_CHARACTERS:
            return True
        value = value.values()
    return any(_has_doubtful_keys(item, above) for item in value if type(item) in _NESTED)


def _collect(value: Any, path: _Path, values: dict[_Path, list[Any]]) -> None:
    """Note the values under each path of keys. A list's items share its path."""
    if type(value) is dict:
        if value and len(name := ".".join(path)) > limits.FIELD_PATH_CHARACTERS:
            raise Unreadable(  # or every key inside would repeat it
                f"an object's name is over the limit of {limits.FIELD_PATH_CHARACTERS:,} "
                f"characters. Shorten the one that starts {name[:40]!r}."
            )
        for key, item in value.items():
            _collect(item, (*path, key), values)
    elif type(value) is list:
        for item in value:
            _collect(item, path, values)
    elif value is not None:
        values.setdefault(path, []).append(value)


def _candidates(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(2))
