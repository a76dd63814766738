"""Rows as vectors from a pretrained sentence model, or from any function of a program's."""

from functools import cache
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from nearword import progress
from nearword.arrays import Array, Floats
from nearword.core.dense import Directions
from nearword.core.threads import blocks
from nearword.errors import NearwordError, UsageError
from nearword.extras import needs
from nearword.indexer.averages import read_directions
from nearword.indexer.columns import Column, Encode, Tools
from nearword.indexer.options import OWN_ENCODER
from nearword.store.parts import Part
from nearword.store.snapshot import Placed, Snapshot

_BATCH = 256


class Encodings(Column[Directions], frozen=True):
    """Each row's title and text, encoded."""

    def compute(self, snapshot: Snapshot, placed: Placed, tools: Tools) -> dict[str, Array]:
        """Encoding is slow, so a text that an earlier part has is copied from there."""
        assert tools.encode
        segment, encode = placed.segment, tools.encode
        earlier = [snapshot.directory.read(name) for name in tools.earlier]
        texts = [
            f"{document.title}\n{document.text[start:end]}".removeprefix("\n")
            for number, document in enumerate(segment.read(np.arange(segment.documents)))
            for start, end in segment.spans[slice(*segment.first_rows[number : number + 2])]
        ]
        digests = np.array([xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)
        dim = earlier[0].shape("codes")[1] if earlier else encoded(encode, texts[:1]).shape[1]
        vectors, missing = Directions.zeros(len(texts), dim), np.ones(len(texts), bool)
        for part in earlier:
            known = part.array("digests", np.uint64, None)
            rows = np.flatnonzero(missing & np.isin(digests, known))
            if len(rows):
                order = np.argsort(known)
                there = order[np.searchsorted(known, digests[rows], sorter=order)]
                codes, scales = read_directions(part, len(known), dim)
                vectors.codes[rows], vectors.scales[rows] = codes[there], scales[there]
                missing[rows] = False
        todo = np.flatnonzero(missing)
        with progress.task("Encoding", len(todo)) as advance:
            for rows in (todo[block] for block in blocks(len(todo), _BATCH)):
                vectors.put(rows, encoded(encode, [texts[row] for row in rows], vectors))
                advance(len(rows))
        return {**vectors._asdict(), "digests": digests}

    def read(self, part: Part, rows: int, snapshot: Snapshot) -> Directions:
        return read_directions(part, rows, part.shape("codes")[-1])


def encoded(encode: Encode, texts: list[str], like: Directions | None = None) -> Floats:
    """The texts' vectors, checked against those that they will be compared with."""
    vectors = np.asarray(encode(texts), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise UsageError(
            f"an encoder must return a row of finite numbers for each text; "
            f"for {len(texts)} it returned an array of shape {vectors.shape}"
        )
    if like and Directions.shape(1, vectors.shape[1])[1] != like.codes.shape[1]:
        raise UsageError(
            f"this encoder's vectors have {vectors.shape[1]} numbers, unlike the index's. "
            "Use the encoder that built the index, or rebuild it."
        )
    return vectors


def encoder_for(name: str, own: Encode | None) -> Encode:
    """The program's own function, or else the named model, which is loaded when first used."""

    def encode(texts: list[str]) -> Any:
        if name == OWN_ENCODER:
            raise UsageError(
                "this index was built with a program's own encoder; "
                "pass it again, as Index.open(path, encoder=function), or name another ranker"
            )
        return _sentence_model(name).encode(texts, show_progress_bar=False)

    return own or encode


@cache
def _sentence_model(name: str) -> Any:
    with needs("encoder", "--encoder"):
        from sentence_transformers import SentenceTransformer
    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise NearwordError(f"cannot load the encoder {name!r}: {error}") from error
