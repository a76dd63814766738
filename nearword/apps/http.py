"""The HTTP API and the search page, as an ASGI app."""

import json
import os
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import ExitStack, asynccontextmanager
from importlib.resources import files
from typing import Annotated, Any, TypeVar

from nearword import __version__
from nearword.engine.index import Index
from nearword.engine.inputs import Source
from nearword.errors import NearwordError
from nearword.extras import needs

with needs("serve", "The HTTP server"):
    import anyio
    from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
    from fastapi.exceptions import RequestValidationError
    from fastapi.responses import JSONResponse
    from fastapi.security import HTTPBearer
    from starlette.middleware.body_limit import RequestBodyLimitMiddleware

    from nearword.apps import messages
    from nearword.apps.access import Access, Guard
    from nearword.apps.service import Service, for_client, is_short

Result = TypeVar("Result")
_NoParameters = Annotated[messages.Parameters, Query()]

MOST_BODY_BYTES = 16 * 2**20
MOST_WAITING = 256
_QUICK_HITS = 30
_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/hits.js": ("hits.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": messages.Problem, "description": "The request is refused, or makes no sense."},
    503: {"model": messages.Problem, "description": "The server is busy, or its index is damaged."},
}


def create_app(
    index: Index | Source | None = None, access: Access | None = None, cluster: str | None = None
) -> FastAPI:
    """The app for an index or its folder, warmed and ready to answer.

    With no arguments it reads the environment, as `uvicorn --factory` needs. A writable app
    starts empty if the folder has no index.
    """
    if index is None:
        index = os.environ.get("NEARWORD_INDEX") or ".nearword"
        access = access or Access.from_environment()
    access = access or Access()
    with ExitStack() as stack:
        if not isinstance(index, Index):
            index = stack.enter_context(Index.open(index, create=access.writable, cluster=cluster))
        service = Service(index)
        service.warm()
        opened = stack.pop_all()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with opened:
            yield

    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(
        title="nearword",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        responses=_PROBLEMS,
        dependencies=[Depends(_refuse_ignored_input)],
        generate_unique_id_function=lambda route: route.name,
    )
    _add_routes(app.router, service, access)
    for path, (name, media_type) in _PAGE.items():
        app.add_route(path, _page_file(name, media_type), include_in_schema=False)
    for kind in (NearwordError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _problem)
    app.add_middleware(RequestBodyLimitMiddleware, MOST_BODY_BYTES)
    app.add_middleware(Guard, access, [*_PAGE, "/health", "/openapi.json"])
    return app


class _Lane:
    """A queue with its own threads, so that one kind of work cannot hold up another."""

    def __init__(self, threads: int, most_waiting: int = MOST_WAITING) -> None:
        self._threads, self._most_waiting = threads, most_waiting
        self._limiter = anyio.CapacityLimiter(threads)
        self._admitted = 0

    async def __call__(self, work: Callable[..., Result], *arguments: Any) -> Result:
        if self._admitted >= self._threads + self._most_waiting:
            raise HTTPException(503, "the server is busy; try again soon", {"Retry-After": "1"})
        self._admitted += 1
        try:
            return await anyio.to_thread.run_sync(work, *arguments, limiter=self._limiter)
        finally:
            self._admitted -= 1


def _add_routes(router: APIRouter, service: Service, access: Access) -> None:
    quick, slow, wording, watching, writing = _Lane(2), _Lane(1), _Lane(1), _Lane(1), _Lane(1, 32)
    bearer = [Depends(HTTPBearer(auto_error=False))]  # for the description; `Guard` checks it
    reader = bearer if access.token and not access.public else []

    @router.get("/search", dependencies=reader)
    async def search(request: Annotated[messages.Search, Query()]) -> messages.Results:
        """The best documents for a query."""
        return await (quick if _is_quick(request) else slow)(service.results, request)

    @router.get("/similar", dependencies=reader)
    async def similar(request: Annotated[messages.Similar, Query()]) -> messages.Results:
        """The documents that are most like one."""
        return await slow(service.results, request)

    @router.get("/document", dependencies=reader)
    async def document(request: Annotated[messages.Lookup, Query()]) -> messages.Document:
        """One document, whole."""
        return await quick(service.document, request.id)

    @router.get("/related", dependencies=reader)
    async def related(request: Annotated[messages.Related, Query()]) -> list[messages.Word]:
        """The words that this collection uses most like the given ones."""
        return await wording(service.related, request.q, request.k)

    @router.get("/suggest", dependencies=reader)
    async def suggest(request: Annotated[messages.Words, Query()]) -> messages.Suggestion:
        """A query with its spelling corrected."""
        return await wording(service.suggest, request.q)

    @router.get("/info", dependencies=reader)
    async def info(_: _NoParameters) -> messages.Info:
        """The size of the index, its fields and its rankers."""
        return await quick(service.info)

    @router.get("/health")
    async def health() -> messages.Health:
        """Whether the server is answering from the latest commit."""
        return await watching(service.health)

    if not access.writable:
        return

    @router.post("/documents", dependencies=bearer)
    async def change(
        change: messages.Change, request: Request, _: _NoParameters
    ) -> messages.Changed:
        """Add and delete documents, in one commit that is durable on return."""
        _refuse_repeats(
            name for name, _ in json.loads(await request.body(), object_pairs_hook=list)
        )
        return await writing(service.change, change)

    @router.delete("/document", dependencies=bearer)
    async def delete(request: Annotated[messages.Lookup, Query()]) -> messages.Changed:
        """Delete one document, if it is there."""
        return await writing(service.change, messages.Change(delete=[request.id]))


async def _refuse_ignored_input(request: Request) -> None:
    """FastAPI would take the last of a repeated parameter, and skip a body that no route reads."""
    _refuse_repeats(name for name, _ in request.query_params.multi_items() if name != "where")
    if request.method != "POST" and await request.body():
        raise HTTPException(422, f"a {request.method} takes its parameters in the URL, and no body")


def _refuse_repeats(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise HTTPException(422, f"{name!r:.100}: give it only once")


def _is_quick(request: messages.Search) -> bool:
    plain = not (request.syntax or request.explain) and request.ranker in ("default", "bm25")
    return plain and request.k <= _QUICK_HITS and is_short(request.q)


def _page_file(name: str, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    """The file is read now, so no request ever names one."""
    content = files("nearword.apps").joinpath("page", name).read_bytes()

    async def respond(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return respond


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:])) or first["loc"][0]
        status, message = 422, f"{place!r:.100}: {first['msg']}"
        if first["type"] == "json_invalid":
            message = f"the body is not JSON at character {place}: {first['ctx']['error']}"
    else:
        status, message = for_client(error)
    return JSONResponse({"detail": message}, status)
