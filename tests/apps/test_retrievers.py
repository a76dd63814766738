import asyncio

import pytest
from langchain_core.documents import Document
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnablePassthrough
from llama_index.core import Document as LlamaDocument
from llama_index.core.llms import MockLLM
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.query_engine import RetrieverQueryEngine

from nearword.apps import langchain, llamaindex


def test_langchain_gets_the_hits_however_it_calls(index):
    retriever, hits = langchain.NearwordRetriever(index=index), index.search("rose", 2)
    found = retriever.invoke("rose", k=2)
    assert found == [
        Document(hit.text, id=hit.id, metadata=hit.fields | {"relevance_score": hit.score})
        for hit in hits
    ]
    assert asyncio.run(retriever.ainvoke("rose", k=2)) == found
    assert [each[:2] for each in retriever.batch(["rose", "rose"])] == [found, found]


def test_langchain_chains_get_a_long_files_passage(index):
    retriever = langchain.NearwordRetriever(index=index, k=1, ranker="bm25")
    inputs = {"context": retriever | (lambda found: found[0]), "question": RunnablePassthrough()}
    chain = inputs | PromptTemplate.from_template("{context}\n{question}")
    prompt = chain.invoke("albatross?").text
    assert "Saw an albatross" in prompt and "'line': 4001" in prompt and len(prompt) < 2000


def test_a_calls_filter_cannot_widen_the_retrievers(index):
    retriever = langchain.NearwordRetriever(index=index, k=99, where={"topic": "garden"})
    found = retriever.invoke("rose anchor", where={"year": 2021})
    assert {(each.metadata["topic"], each.metadata["year"]) for each in found} == {("garden", 2021)}
    assert retriever.invoke("rose anchor", where={"topic": "sailing"}) == []


def test_a_misnamed_filter_is_an_error(index):
    with pytest.raises(ValueError, match="filter"):
        langchain.NearwordRetriever(index=index, filter={"topic": "garden"})
    with pytest.raises(TypeError, match="filter"):
        langchain.NearwordRetriever(index=index).invoke("rose", filter={"topic": "garden"})


def test_langchain_documents_keep_their_metadata():
    metadata = {"source": "a.pdf", "page": 0, "id": 9, "title": "Tides", "text": "x", "score": 5}
    documents = [Document("bread and butter"), Document("the moon pulls", metadata=metadata)]
    (found,) = langchain.NearwordRetriever.from_documents(documents, k=1).invoke("moon")
    assert found.metadata.pop("relevance_score") > 0
    assert found == Document("the moon pulls", id="1", metadata=metadata)


def test_llamaindex_gets_the_hits_however_it_calls(index):
    retriever = llamaindex.NearwordRetriever(index, 3, "bm25", where="year=2021")
    expected = [(h.id, h.text, h.score) for h in index.search("rose", 3, "bm25", where="year=2021")]
    for found in (retriever.retrieve("rose"), asyncio.run(retriever.aretrieve("rose"))):
        assert [(node.node_id, node.text, node.score) for node in found] == expected != []


def test_a_llamaindex_query_engine_prompts_with_its_own_nodes():
    document = LlamaDocument(text="bread and butter pudding the moon pulls tides")
    splitter = TokenTextSplitter(chunk_size=6, chunk_overlap=0, tokenizer=str.split)
    nodes = splitter.get_nodes_from_documents([document])
    retriever = llamaindex.NearwordRetriever.from_nodes(nodes, similarity_top_k=1)
    answer = RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query("moon")
    assert "pulls tides" in str(answer)  # this model repeats its prompt
    assert [found.node for found in answer.source_nodes] == nodes[-1:]


def test_both_stay_inside_a_view(index):
    view = index.view({"topic": "baking"})
    documents = langchain.NearwordRetriever(index=view, k=99).invoke("rose oven")
    nodes = llamaindex.NearwordRetriever(view, 99).retrieve("rose oven")
    for found in (documents, nodes):
        assert {each.metadata["topic"] for each in found} == {"baking"}
