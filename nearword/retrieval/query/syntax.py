"""Queries with operators: `+must -not "a phrase" prefix* field:value AND OR NOT`.

Whoosh parses them. The operators become a filter, and the words that are not ruled out are ranked.
"""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from whoosh.qparser import QueryParser, plugins, syntax

from nearword.errors import UsageError
from nearword.retrieval.query.fields import OneOf
from nearword.retrieval.query.filters import All, Filter, Not, any_of
from nearword.retrieval.query.matching import PARTS, HasWords
from nearword.retrieval.query.where import from_text, parse_where
from nearword.text.analysis.analyzer import Analyzer
from nearword.text.analysis.words import split_words

_MOST_DEPTH = 32
_MOST_CLAUSES = 1000
_UNSUPPORTED = re.compile(
    r"[~^]\d*\.?\d*$|\*.|^\*|\w\?\w|^[\[{]|[\]}]$|^(&&|\|\||ANDNOT|ANDMAYBE)$"
)
_WORD_START = r"(?<![^\s(])"

_Clauses, _Must = (type(name, (syntax.GroupNode,), {}) for name in ("_Clauses", "_Must"))


Complete = Callable[[str], list[str]]  # the words to rank a prefix by


class Parsed(NamedTuple):
    """What hits must match, and the text to rank them by."""

    where: Filter | None
    text: str


def parse_syntax(query: str, analyzer: Analyzer, complete: Complete) -> Parsed:
    """Read a query. Anything that is not supported, or not complete, is a `UsageError`."""
    _check(_parser().tag(query))
    reading = _Reading(analyzer, complete)
    return Parsed(reading.filter(_parser().process(query), True), " ".join(reading.ranked))


@cache
def _parser() -> Any:
    def operator(pattern: str, group: Any, kind: Any = syntax.InfixOperator) -> Any:
        return plugins.OperatorsPlugin.OpTagger(pattern, group, kind), 0

    def spelled(word: str) -> str:
        return rf"(?<![^\s()]){word}(?![^\s(])"

    operators = [
        # Whoosh's own plug-in for signs splits "covid-19", and works at the top level only.
        operator(_WORD_START + r"\+(?=[\w\"(])", _Must, syntax.PrefixOperator),
        operator(_WORD_START + r"-(?=[\w\"(])", syntax.NotGroup, syntax.PrefixOperator),
        operator(spelled("NOT"), syntax.NotGroup, syntax.PrefixOperator),
        operator(spelled("AND"), syntax.AndGroup),
        operator(spelled("OR"), syntax.OrGroup),
    ]
    parts = [
        plugins.WhitespacePlugin(),
        plugins.FieldsPlugin(r"(?<![^\s(])(?P<text>[^\W\d][\w.]*):(?!//)(?=\S)"),
        plugins.FieldsPlugin(r"(?<=[+-])(?<![^\s(].)(?P<text>[^\W\d][\w.]*):(?!//)(?=\S)"),
        plugins.PhrasePlugin(r'"(?P<text>[^"]*)"(~(?P<slop>\d+))?'),
        plugins.GroupPlugin(),
        plugins.OperatorsPlugin(operators, clean=True),
    ]
    return QueryParser(None, None, plugins=parts, group=_Clauses)


def _check(tokens: Any) -> None:
    """Whoosh drops what it cannot place, which would silently change the query."""
    opening, closing = plugins.GroupPlugin.OpenBracket, plugins.GroupPlugin.CloseBracket
    tokens = [token for token in tokens if not token.is_ws()]
    depths = np.cumsum([0] + [isinstance(t, opening) - isinstance(t, closing) for t in tokens])
    if depths[-1] or depths.min() < 0:
        raise UsageError("the query's brackets do not pair up")
    if depths.max() > _MOST_DEPTH or len(tokens) > _MOST_CLAUSES:
        raise UsageError(f"a query may have {_MOST_CLAUSES} parts, nested {_MOST_DEPTH} deep")
    infix, prefix = syntax.InfixOperator, syntax.PrefixOperator
    for before, token in pairwise([None, *tokens, None]):
        wants_more = isinstance(before, syntax.Operator | syntax.FieldnameNode)
        if wants_more and (token is None or isinstance(token, infix | closing)):
            raise UsageError("an operator or a field in the query has nothing after it")
        if isinstance(token, infix) and (before is None or isinstance(before, opening)):
            raise UsageError(f"{token.text} in the query has nothing before it")
        if isinstance(token, prefix) and isinstance(before, prefix | syntax.FieldnameNode):
            raise UsageError(f"{token.text} cannot follow another operator; use brackets")
        if isinstance(token, syntax.WordNode) and '"' in token.text:
            raise UsageError("a quotation mark in the query is not closed")
        if getattr(token, "slop", 1) != 1:
            raise UsageError("~ after a phrase is not supported")


class _Reading:
    """Walks Whoosh's tree. None stands for a clause that says nothing, such as a stop word."""

    def __init__(self, analyzer: Analyzer, complete: Complete) -> None:
        self._analyzer, self._complete = analyzer, complete
        self.ranked: list[str] = []

    def filter(self, node: Any, wanted: bool, optional: bool = False) -> Filter | None:
        if not isinstance(node, syntax.GroupNode):
            return self._leaf(node, wanted, optional)
        if isinstance(node, syntax.NotGroup):
            inner = self.filter(node[0], not wanted)
            return inner and Not(inner)
        required: list[Filter | None] = []
        choices: list[Filter | None] = []
        anchored = False
        for child in node:
            signed = isinstance(child, _Must | syntax.NotGroup) and isinstance(node, _Clauses)
            is_choice = isinstance(node, _Clauses | syntax.OrGroup) and not signed
            if is_choice and isinstance(node, _Clauses) and _is_field(child):
                required.append(self.filter(child, wanted))  # it narrows the words beside it
            else:
                (choices if is_choice else required).append(self.filter(child, wanted, is_choice))
                anchored |= signed and isinstance(child, _Must)
        parts, alternatives = list(filter(None, required)), list(filter(None, choices))
        if alternatives and not anchored:  # beside a +word, other words only add to the score
            parts.append(any_of(*alternatives))
        return All(tuple(parts)) if parts else None

    def _leaf(self, node: Any, wanted: bool, optional: bool) -> Filter | None:
        text, field = node.text, node.fieldname
        quoted = isinstance(node, plugins.PhrasePlugin.PhraseNode)
        if (not quoted and _UNSUPPORTED.search(text)) or (
            field not in PARTS and not quoted and text.endswith("*")
        ):
            raise UsageError(
                f'{text!r} is not supported. A query may have +must -not "a phrase" prefix* '
                "field:value field:1..9 AND OR NOT and brackets."
            )
        if field not in PARTS:
            if quoted:
                return OneOf.of(field, [text])
            return parse_where(field + text) if text[0] in "<>" else from_text(field, text)
        words, prefix = tuple(split_words(text)), not quoted and text.endswith("*")
        plain = not (quoted or prefix)
        if not words or (optional and plain and not self._analyzer.query_terms(text)):
            return None
        matcher = HasWords(words, field, plain, prefix)
        if wanted:
            self.ranked += [*words[:-1], *self._complete(words[-1])] if prefix else [text]
        return matcher


def _is_field(node: Any) -> bool:
    if isinstance(node, syntax.GroupNode):
        return len(node) > 0 and all(map(_is_field, node))
    return node.fieldname not in PARTS
