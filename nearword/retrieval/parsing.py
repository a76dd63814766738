"""A ranker's text form. Python's parser reads it as a tree; nothing in it is ever run."""

import ast
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, ClassVar

from nearword.errors import UsageError
from nearword.retrieval.blend import Blend
from nearword.retrieval.coordinator import Coordinator
from nearword.retrieval.fusion import Sum
from nearword.retrieval.ranker import Ranker, Scorer
from nearword.retrieval.rescorers.bigrams import Pairs
from nearword.retrieval.rescorers.exact import Exact
from nearword.retrieval.rescorers.expansion import Smooth
from nearword.retrieval.rescorers.rocchio import Feedback
from nearword.retrieval.retrievers.bm25 import BM25
from nearword.retrieval.retrievers.dense import Cosine, Encoder
from nearword.retrieval.retrievers.likelihood import (
    Divergence,
    QueryLikelihood,
    SoftmaxLikelihood,
    Translation,
)
from nearword.retrieval.retrievers.tfidf import TfIdf

_MOST_CHARACTERS = 500
_WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class Default(Ranker):
    """Stands for an index's own default."""

    name: ClassVar[str] = "default"

    def resolved(self, default: Ranker) -> Ranker:
        return default

    def bind(self, coordinator: Coordinator) -> Scorer:
        raise UsageError("only an index knows its default ranker; use Index.ranker")


_BASE = TfIdf, BM25, QueryLikelihood, Cosine, SoftmaxLikelihood, Translation, Divergence
RANKERS: dict[str, type[Ranker]] = {
    kind.name: kind for kind in (*_BASE, Smooth, Pairs, Exact, Blend, Feedback, Encoder, Default)
}
RESERVED = frozenset({*RANKERS, Sum.name})  # a registered ranker cannot take these names


def parse_ranker(text: str) -> Ranker:
    """The ranker for a text such as `0.6*bm25(k1=0.9) + 0.4*cosine`."""
    if len(text) > _MOST_CHARACTERS:
        raise UsageError(f"a ranker is at most {_MOST_CHARACTERS} characters long")
    try:
        return _ranker(ast.parse(text.strip().lower(), mode="eval").body)
    except UsageError:
        raise
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise UsageError(
            f"cannot read the ranker {text!r}. Write a name, as in 'bm25'; parameters, as in "
            "'bm25(k1=0.9)'; or a weighted sum, as in '0.6*bm25 + 0.4*cosine'."
        ) from None


def _ranker(node: ast.expr) -> Ranker:
    match node:
        case ast.BinOp() | ast.UnaryOp():
            return Sum(_summands(node))
        case ast.Call(ast.Name(Sum.name), [inner], []):
            return Sum(_summands(inner), raw=True)
        case ast.Call(ast.Name(Feedback.name), [inner], keywords):
            return _named(Feedback.name, keywords, _ranker(inner))
        case ast.Call(ast.Name(name), [], keywords):
            return _named(name, keywords)
        case ast.Name(name):
            return _named(name, [])
    raise SyntaxError


def _summands(node: ast.expr) -> tuple[tuple[float, Ranker], ...]:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            bracketed = (left.lineno, left.col_offset) != (node.lineno, node.col_offset)
            nested = bracketed and isinstance(left, ast.BinOp)
            return (*(((1.0, _ranker(left)),) if nested else _summands(left)), _summand(right))
    return (_summand(node),)


def _summand(node: ast.expr) -> tuple[float, Ranker]:
    match node:
        case ast.BinOp(ast.Constant() | ast.UnaryOp() as weight, ast.Mult(), part):
            return _number(weight), _ranker(part)
        case ast.BinOp(part, ast.Mult(), ast.Constant() | ast.UnaryOp() as weight):
            return _number(weight), _ranker(part)
        case ast.BinOp(op=ast.Sub()) | ast.UnaryOp(ast.USub()):
            raise UsageError("a ranker cannot be subtracted: a weight cannot be negative")
        case ast.BinOp(op=ast.Add()) | ast.Name() | ast.Call():
            return 1.0, _ranker(node)
    raise SyntaxError


def _number(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -_number(operand)
    raise SyntaxError


def _named(name: str, keywords: list[ast.keyword], *inner: Ranker) -> Ranker:
    if name not in RANKERS:
        alike = "".join(f" Did you mean {each}?" for each in get_close_matches(name, RANKERS, 1))
        raise UsageError(f"unknown ranker {name!r}.{alike} The rankers are {', '.join(RANKERS)}.")
    known = [each.name for each in fields(RANKERS[name]) if each.name != "inner"]
    parameters: dict[str, Any] = {}
    for keyword in keywords:
        if keyword.arg not in known:
            offered = ", ".join(known) or "none"
            raise UsageError(f"{name} has no parameter {keyword.arg!r}; it has {offered}")
        if keyword.arg in parameters:
            raise UsageError(f"{name} is given {keyword.arg} twice")
        match keyword.value:
            case ast.Name(word) | ast.Constant(str() as word):
                parameters[keyword.arg] = _WORDS.get(word, word)
            case other:
                parameters[keyword.arg] = _number(other)
    return RANKERS[name](*inner, **parameters)
