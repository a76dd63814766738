"""Search inside a small web app.

python examples/web_app.py FOLDER, then open http://127.0.0.1:8000
"""

import sys
from html import escape
from pathlib import Path
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Query
from fastapi.responses import HTMLResponse
from starlette.middleware.trustedhost import TrustedHostMiddleware

from nearword import Hit, Index


def marked(piece: str, related: bool | None) -> str:
    """A piece of a snippet: plain, one of the query's words, or a word related to them."""
    tag = {None: "span", False: "mark", True: "u"}[related]
    return f"<{tag}>{escape(piece)}</{tag}>"


def item(hit: Hit) -> str:
    return f"<li><b>{escape(hit.title or hit.id)}</b><p>{hit.highlighted(marked)}</li>"


def create_app(index: Index) -> FastAPI:
    app = FastAPI()
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1"])

    @app.get("/", response_class=HTMLResponse)
    def search(q: Annotated[str, Query(max_length=200)] = "") -> str:
        form = f'<form><input name="q" value="{escape(q)}" aria-label="Search" autofocus></form>'
        items = "".join(map(item, index.search(q)))
        return f"<!doctype html><title>Search</title>{form}<ol>{items}</ol>"

    return app


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
    uvicorn.run(create_app(Index.build(folder)), host="127.0.0.1")
