"""An index as a LangChain retriever."""

from collections.abc import Iterable
from typing import Any, Self

from nearword.apps.retrieved import index_of, metadata_of
from nearword.engine.reader import Reader
from nearword.extras import needs

with needs("langchain", "The LangChain retriever"):
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import run_in_executor


class NearwordRetriever(BaseRetriever, extra="forbid"):
    """Gives each hit's passage. `index` is an `Index` or a `View`.

    `invoke` also takes the options of `Index.search`, as in `invoke(query, k=10)`.
    """

    index: Reader
    k: int = 4
    ranker: str = "default"
    where: Any = None

    @classmethod
    def from_documents(cls, documents: Iterable[Document], **options: Any) -> Self:
        """Index documents in memory. One with no id has its position."""
        texts = (
            (each.id or str(at), each.page_content, each.metadata)
            for at, each in enumerate(documents)
        )
        return cls(index=index_of(texts), **options)

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any = None, where: Any = None, **options: Any
    ) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own
        # A call's filter narrows the retriever's, and never replaces it.
        index = self.index.view(self.where) if self.where else self.index
        options = {"k": self.k, "ranker": self.ranker, **options}
        return [
            Document(
                hit.passage, id=hit.id, metadata=metadata_of(hit) | {"relevance_score": hit.score}
            )
            for hit in index.search(query, where=where, **options)
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: Any = None, **options: Any
    ) -> list[Document]:
        return await run_in_executor(None, self._get_relevant_documents, query, **options)
