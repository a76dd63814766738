"""Passages as vectors from a pretrained sentence model, or from any function of a program's.

A model's name or folder can come to hold another model. So before stored vectors are relied on,
one of their passages is encoded again, as a probe.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from nearword import progress
from nearword.arrays import Array, Floats
from nearword.core.int8 import Int8Vectors
from nearword.core.threads import blocks
from nearword.errors import StoreError, UsageError
from nearword.store.derived.base import Encode, SegmentData, Tools
from nearword.store.derived.embeddings import read_int8_vectors
from nearword.store.derived.sentence_model import SentenceModel
from nearword.store.manifest import OWN_ENCODER
from nearword.store.parts import Part
from nearword.store.segment import Segment
from nearword.store.snapshot import SegmentReader, Snapshot

_BATCH = 256
_PROBE_TERMS = 100
_SAME_COSINE = 0.999  # allows for rounding, which differs between devices


class Encodings(SegmentData[Int8Vectors], frozen=True, tag="encodings"):
    """Each passage's title and text as an int8 vector from the index's encoder."""

    def compute(self, snapshot: Snapshot, reader: SegmentReader, tools: Tools) -> dict[str, Array]:
        """Encoding is slow, so a text that an earlier part has is copied from there."""
        assert tools.encode
        segment, encode = reader.segment, tools.encode
        require_same_model(snapshot, encode)
        earlier = []
        for name in tools.earlier:
            with suppress(FileNotFoundError, StoreError):
                earlier.append(snapshot.directory.read(name))
        texts = _texts(segment, np.arange(segment.documents))
        digests = np.array([xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)
        if isinstance(encode, SentenceModel):
            dim = encode.loaded.dim
        else:
            dim = earlier[0].shape("codes")[1] if earlier else encoded(encode, texts[:1]).shape[1]
        vectors, missing = Int8Vectors.zeros(len(texts), dim), np.ones(len(texts), bool)
        for part in earlier:
            with suppress(StoreError):  # damaged, or of another width
                known = part.array("digests", np.uint64, None)
                passages = np.flatnonzero(missing & np.isin(digests, known))
                if not len(passages):
                    continue
                order = np.argsort(known)
                there = order[np.searchsorted(known, digests[passages], sorter=order)]
                stored = read_int8_vectors(part, len(known), dim)
                at = _probe(segment.lengths[passages])
                if _made_by(encode, texts[passages[at]], stored.floats(there[at])):
                    vectors.codes[passages] = stored.codes[there]
                    vectors.scales[passages] = stored.scales[there]
                    missing[passages] = False
        todo = np.flatnonzero(missing)
        with progress.task("Encoding", len(todo)) as advance:
            for passages in (todo[block] for block in blocks(len(todo), _BATCH)):
                vectors.put(passages, encoded(encode, [texts[at] for at in passages], vectors))
                advance(len(passages))
        return {**vectors._asdict(), "digests": digests}

    def read(self, part: Part, passages: int, snapshot: Snapshot) -> Int8Vectors:
        return read_int8_vectors(part, passages, part.shape("codes")[-1])


def require_same_model(snapshot: Snapshot, encode: Encode | None) -> None:
    """Refuse a sentence model that did not make the index's vectors.

    Every write checks this, so the first segment stands for all. The answer is kept with the model.
    """
    key = Encodings().key
    reader = next((each for each in snapshot.segments if key in each.entry.columns), None)
    if reader is None or not isinstance(encode, SentenceModel):
        return
    segment, part, checked = reader.segment, reader.entry.columns[key], encode.loaded.checked
    if part not in checked:
        passage = _probe(segment.lengths)
        document = segment.first_passages.searchsorted([passage], "right") - 1
        text = _texts(segment, document)[passage - segment.first_passages[document[0]]]
        checked[part] = _made_by(encode, text, Encodings().of(snapshot, reader).floats(passage))
    if not checked[part]:
        raise StoreError(
            f"the encoder {encode.name!r} is not the model that made the index's vectors. Put that "
            "model back, or run `nearword index --rebuild` to encode the documents with this one."
        )


def encoded(encode: Encode, texts: list[str], like: Int8Vectors | None = None) -> Floats:
    """The texts' vectors, checked against those that they will be compared with."""
    vectors = np.asarray(encode(texts), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise UsageError(
            f"an encoder must return a row of finite numbers for each text; "
            f"for {len(texts)} it returned an array of shape {vectors.shape}"
        )
    if like and Int8Vectors.shape(1, vectors.shape[1])[1] != like.codes.shape[1]:
        raise UsageError(
            f"this encoder's vectors have {vectors.shape[1]} numbers, unlike the index's. "
            "Use the encoder that built the index, or rebuild it."
        )
    return vectors


def encoder_for(name: str, own: Encode | None) -> Encode:
    """The program's own function, or else the named model, which is loaded when first used."""
    return own or (_missing_function if name == OWN_ENCODER else SentenceModel(name))


def _missing_function(texts: list[str]) -> Any:
    raise UsageError(
        "this index was built with a program's own encoder; "
        "pass it again, as Index.open(path, encoder=function), or name another ranker"
    )


def _texts(segment: Segment, documents: Array) -> list[str]:
    """What is encoded for each passage of these documents."""
    return [
        f"{document.title}\n{document.text[start:end]}".removeprefix("\n")
        for number, document in zip(documents, segment.read(documents), strict=True)
        for start, end in segment.spans[slice(*segment.first_passages[number : number + 2])]
    ]


def _probe(lengths: Array) -> int:
    """The index of a passage that is long enough to tell models apart, and quick to encode."""
    return int(np.abs(lengths.astype(np.int64) - _PROBE_TERMS).argmin())


def _made_by(encode: Encode, text: str, stored: Floats) -> bool:
    """Whether an encoder gives a text this direction. A program's own function is trusted."""
    if not isinstance(encode, SentenceModel):
        return True
    again = Int8Vectors.zeros(1, encode.loaded.dim)
    again.put(slice(1), encoded(encode, [text]))
    vector = again.floats(0)
    # As a distance, by which two zero vectors agree too.
    return len(vector) == len(stored) and bool(
        np.square(vector - stored).sum() <= 2 * (1 - _SAME_COSINE)
    )
