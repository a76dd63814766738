"""What the LangChain and LlamaIndex retrievers share."""

from collections.abc import Iterable, Mapping
from typing import Any

from nearword.engine.index import Index
from nearword.retrieval.results.hits import Hit
from nearword.text.documents import Document


def metadata_of(hit: Hit) -> dict[str, Any]:
    """A hit's fields, with its title and its place where it has them."""
    known = {"title": hit.title, "page": hit.page, "line": hit.line}
    return {name: value for name, value in known.items() if value} | hit.fields


def index_of(texts: Iterable[tuple[str, str, Mapping[str, Any]]]) -> Index:
    """An index in memory, of texts that each come with an id and metadata."""

    def document(id: str, text: str, metadata: Mapping[str, Any]) -> Document:
        fields = dict(metadata)
        return Document(id, text, str(fields.pop("title", None) or ""), fields)

    return Index.build(document(*each) for each in texts)
