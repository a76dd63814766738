"""A map as one HTML page, with hover, zoom and search, and nothing to fetch."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from nearword.explore.colours import colouring
from nearword.explore.scene import Scene


def to_html(scene: Scene, title: str = "") -> str:
    """A scene as a page. Its Content-Security-Policy lets only its own script run."""
    page, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "js")
    )
    centred = scene.points - (scene.points.min(axis=0) + scene.points.max(axis=0)) / 2
    x, y = np.round(centred.astype(float) / (np.abs(centred).max() or 1), 6).T.tolist()
    data = {
        "x": x,
        "y": y,
        "labels": scene.labels,
        "ids": scene.ids,
        "groups": scene.groups,
        "order": scene.label_order().tolist(),
        "edges": [] if scene.edges is None else scene.edges.tolist(),
        **colouring(scene.groups, len(x))._asdict(),
    }
    return Template(page).substitute(
        title=escape(title or "nearword map"),
        legend=escape(scene.legend),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        digest=b64encode(sha256(script.encode()).digest()).decode(),
    )
