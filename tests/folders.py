"""Folders to index, and what an index of them should hold."""

import base64
import os
import random

import pytest
from msgspec.structs import replace

from nearword import Index
from nearword.store.folder import Folder
from nearword.store.parts import json_array

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and free file names")

KEY_BODY = base64.encodebytes(random.Random(0).randbytes(300)).decode()  # of no real key


def pem(kind="PRIVATE KEY", body=KEY_BODY):
    return f"-----BEGIN {kind}-----\n{body}-----END {kind}-----\n"


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def contents(index):
    return {d.id: (d.title, d.text, d.fields, d.source) for d in index.documents()}


def fresh(*sources):
    return contents(Index.build(list(sources), model="none"))


def as_first_released(path):
    """Leave an index with only what the first release kept: its files, with no ctime."""
    folder = Folder(path)
    with folder.writing():
        manifest = folder.manifest()
        files = folder.read(manifest.sources).json("files", dict)
        arrays = {"files": json_array({at: file[:6] for at, file in files.items()})}
        folder.commit(replace(manifest, sources=folder.write("sources", arrays)))
    return Index.open(path)
