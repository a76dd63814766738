"""`nearword serve` and `nearword mcp`."""

from typing import Annotated

from typer import Option

from nearword.commands.options import DEFAULT_INDEX, Cluster, IndexPath


def serve(
    path: IndexPath = DEFAULT_INDEX,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. All but loopback need a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    workers: Annotated[int, Option(min=1, help="Processes that answer requests.")] = 1,
    token: Annotated[
        str | None,
        Option(envvar="NEARWORD_TOKEN", help="A secret that requests must carry."),
    ] = None,
    writable: Annotated[
        bool,
        Option("--writable", envvar="NEARWORD_WRITABLE", help="Let the token change documents."),
    ] = False,
    public: Annotated[
        bool, Option("--public", envvar="NEARWORD_PUBLIC", help="Let anyone read, with no token.")
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            envvar="NEARWORD_ALLOW_HOST",
            help="A name that clients know this server by. Repeatable.",
        ),
    ] = None,
    compile_only: Annotated[
        bool, Option("--compile-only", help="Fill the kernel cache for a server, and stop.")
    ] = False,
    cluster: Cluster = None,
) -> None:
    """Serve a search page and an HTTP API."""
    from nearword.apps import server
    from nearword.apps.access import Access

    if compile_only:
        server.compile_kernels(path, create=writable)
    else:
        access = Access(token, public, writable, allow_host or ())
        server.serve(path, access, host=host, port=port, workers=workers, cluster=cluster)


def mcp(path: IndexPath = DEFAULT_INDEX) -> None:
    """Offer the index to an MCP client, on stdio."""
    from nearword import Index
    from nearword.apps.mcp import create_server

    with Index.open(path) as index:
        create_server(index).run()
