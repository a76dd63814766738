"""An index as a LlamaIndex retriever."""

import asyncio
from collections.abc import Iterable
from typing import Any, Self

from nearword.apps.retrieved import index_of, metadata_of
from nearword.engine.reader import Reader
from nearword.extras import needs
from nearword.retrieval.query.where import Where

with needs("llamaindex", "The LlamaIndex retriever"):
    from llama_index.core.callbacks import CallbackManager
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle, TextNode


class NearwordRetriever(BaseRetriever):
    """Gives each hit's passage as a node. `index` is an `Index` or a `View`."""

    def __init__(
        self,
        index: Reader,
        similarity_top_k: int = 4,
        ranker: str = "default",
        where: Where | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager)
        self.index, self.similarity_top_k = index, similarity_top_k
        self.ranker, self.where = ranker, where
        self._nodes: dict[str, BaseNode] = {}

    @classmethod
    def from_nodes(cls, nodes: Iterable[BaseNode], **options: Any) -> Self:
        """Index nodes in memory. They come back as they were, with their relationships."""
        nodes = list(nodes)
        index = index_of((node.node_id, node.get_content(), node.metadata) for node in nodes)
        retriever = cls(index, **options)
        retriever._nodes = {node.node_id: node for node in nodes}
        return retriever

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        query, k = query_bundle.query_str, self.similarity_top_k
        return [
            NodeWithScore(
                node=self._nodes.get(hit.id)
                or TextNode(id_=hit.id, text=hit.passage, metadata=metadata_of(hit)),
                score=hit.score,
            )
            for hit in self.index.search(query, k, self.ranker, where=self.where)
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
