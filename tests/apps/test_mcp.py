import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from nearword import Index
from nearword.apps.mcp import create_server


def call(server, tool, **arguments):
    async def session():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(session())


def test_the_command_serves_a_real_client_and_follows_commits(copy, index):
    arguments = ["-m", "nearword", "mcp", "-i", str(copy)]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def session():
        async with Client(command) as client:

            async def search(**arguments):
                return (await client.call_tool("search", arguments)).structured_content["hits"]

            tools = (await client.list_tools()).tools
            assert len(tools) == 5 and all(tool.annotations.read_only_hint for tool in tools)
            found = await search(query="anchor", k=3, where=["year=2021"])
            expected = index.search("anchor", 3, where="year=2021")
            assert [(h["id"], h["text"]) for h in found] == [(h.id, h.text) for h in expected] != []
            Index.open(copy).add([{"id": "new", "text": "quokka"}])
            assert [hit["id"] for hit in await search(query="quokka")] == ["new"]

    asyncio.run(session())


def test_a_long_file_is_found_by_its_passage_and_read_in_parts(index):
    server, whole = create_server(index), index.get("log.txt").text
    hit = call(server, "search", query="albatross", meaning=0).structured_content["hits"][0]
    assert "albatross" in hit["text"] and len(hit["text"]) <= 2000 and hit["line"] == 4001
    parts, offset = [], 0
    while offset is not None:
        part = call(server, "read_document", id="log.txt", offset=offset).structured_content
        parts.append(part["text"])
        offset = part["next_offset"]
    assert len(parts) > 1 and "".join(parts) == whole


def test_the_other_tools(index):
    server = create_server(index)
    similar = call(server, "similar_documents", id="garden/0").structured_content["hits"]
    assert [hit["id"] for hit in similar] == index.search(like="garden/0", k=5).ids
    related = call(server, "related_words", words="rose").structured_content["result"]
    assert related == [found._asdict() for found in index.related("rose")]
    assert call(server, "describe_collection").structured_content["documents"] == len(index)


def test_a_models_mistake_is_explained_to_it(index):
    server = create_server(index)
    for tool, arguments, says in [
        ("read_document", {"id": "absent"}, "no document has the id"),
        ("search", {"query": "rose", "where": ["colour=red"]}, "topic, year"),
        ("search", {"query": "rose", "k": 101}, "100"),
    ]:
        result = call(server, tool, **arguments)
        assert result.is_error and says in result.content[0].text


def test_every_tool_refuses_unknown_arguments_and_its_schema_says_so(index):
    server = create_server(index)
    values = {"query": "rose", "words": "rose", "id": "emoji"}

    async def session():
        async with Client(server) as client:
            return (await client.list_tools()).tools

    for tool in asyncio.run(session()):
        arguments = {name: values[name] for name in tool.input_schema.get("required", [])}
        assert tool.input_schema["additionalProperties"] is False
        assert not call(server, tool.name, **arguments).is_error
        result = call(server, tool.name, **arguments, filter=["topic=baking"])
        assert result.is_error and "no argument 'filter'" in result.content[0].text
        assert all(name in result.content[0].text for name in tool.input_schema["properties"])


def test_a_failure_of_the_server_names_no_path(copy, caplog):
    (model,) = copy.glob("model-*")
    stored = model.read_bytes()
    quarter = len(stored) // 4
    model.write_bytes(stored[:quarter] + bytes(2 * quarter) + stored[3 * quarter :])
    result = call(create_server(Index.open(copy)), "search", query="rose")
    assert result.is_error and str(copy) not in result.content[0].text and str(copy) in caplog.text
