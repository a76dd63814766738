"""An index as a LangChain retriever."""

from collections.abc import Iterable
from typing import Any, Self

from nearword.apps.retrieved import index_of, metadata_of
from nearword.engine.reader import Reader
from nearword.extras import needs
from nearword.retrieval.query.filters import all_of
from nearword.retrieval.query.where import parse_where
from nearword.retrieval.results.hits import Hit

with needs("langchain", "The LangChain retriever"):
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import run_in_executor
    from pydantic import PrivateAttr


class NearwordRetriever(BaseRetriever, extra="forbid"):
    """Gives each hit's passage. `index` is an `Index` or a `View`.

    `invoke` also takes the options of `Index.search`, as in `invoke(query, k=10)`.
    """

    index: Reader
    k: int = 4
    ranker: str = "default"
    where: Any = None
    _metadata: dict[str, dict[str, Any]] = PrivateAttr(default_factory=dict)

    @classmethod
    def from_documents(cls, documents: Iterable[Document], **options: Any) -> Self:
        """Index documents in memory. One with no id has its position."""
        named = [(each.id or str(at), each) for at, each in enumerate(documents)]
        index = index_of((id, each.page_content, each.metadata) for id, each in named)
        retriever = cls(index=index, **options)
        retriever._metadata = {id: each.metadata for id, each in named}
        return retriever

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any = None, where: Any = None, **options: Any
    ) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own
        # A call's filter narrows the retriever's, and never replaces it.
        where = all_of(parse_where(self.where), parse_where(where))
        options = {"k": self.k, "ranker": self.ranker, **options}
        return [self._document(hit) for hit in self.index.search(query, where=where, **options)]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: Any = None, **options: Any
    ) -> list[Document]:
        return await run_in_executor(None, self._get_relevant_documents, query, **options)

    def _document(self, hit: Hit) -> Document:
        metadata = self._metadata.get(hit.id) or metadata_of(hit)
        return Document(hit.passage, id=hit.id, metadata=metadata | {"relevance_score": hit.score})
