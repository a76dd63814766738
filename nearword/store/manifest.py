"""The manifest: the one small file that says what an index holds now."""

from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from nearword.errors import StoreError
from nearword.text.analysis.analyzer import Analyzer

FORMAT = 1
NO_MODEL = "none"  # as the option `model`
OWN_ENCODER = "<function>"  # stands in the manifest for a program's own encoder


class SegmentEntry(msgspec.Struct, frozen=True):
    """A segment in a commit: the names of its part, its deletions and its derived data."""

    serial: int  # never used twice in one index
    part: str
    shard: int = 0  # merges and neighbours stay within a shard, and one worker searches it
    deleted: str | None = None
    columns: dict[str, str] = {}  # the part of each kind of derived data, by its key


class Manifest(msgspec.Struct, frozen=True):
    """One commit. The names of the fields are in the stored format."""

    options: dict[str, Any]  # those that the user chose; the rest follow the collection
    analyzer: Analyzer | None = None  # none until the first documents arrive
    segments: tuple[SegmentEntry, ...] = ()
    next_serial: int = 0
    model: str | None = None
    model_columns: dict[str, str] = {}  # the parts of data derived from the model alone, by key
    needs: dict[str, bool] = {}  # the derived data to keep, and whether the user asked for each
    terms_at_training: int = 0
    terms_added: int = 0  # since then
    serial_at_training: int = 0  # segments from this one on came later
    ranker: str | None = None  # a default of the user's
    sources: str | None = None  # the files that were read
    next_id: int | None = None  # no record has been given this number, or a later one, as its id
    retired: tuple[str, ...] = ()  # parts that only the commit before needs, and may be in use

    def parts(self) -> set[str]:
        """The name of every part that this commit needs."""
        names = {self.model, self.sources, *self.model_columns.values()}
        for entry in self.segments:
            names |= {entry.part, entry.deleted, *entry.columns.values()}
        return {name for name in names if name}


class NewerFormatError(StoreError):
    """The manifest is from a later version of nearword, and so is no damage to be repaired."""


class _Envelope(msgspec.Struct):
    format: int
    checksum: str = ""
    index: msgspec.Raw = msgspec.Raw(b"null")


def encode_manifest(manifest: Manifest) -> bytes:
    """The contents of the manifest's file, with the format number and a checksum."""
    body = msgspec.json.encode(manifest)
    return msgspec.json.encode(_Envelope(FORMAT, xxh3_64_hexdigest(body), msgspec.Raw(body)))


def decode_manifest(text: bytes, path: str) -> Manifest:
    """The manifest in a file, which must be whole and of a format that we know."""
    try:
        envelope = msgspec.json.decode(text, type=_Envelope)
        if envelope.format > FORMAT:
            raise NewerFormatError(
                f"{path} has format {envelope.format}, from a newer nearword; this one reads "
                f"format {FORMAT}. Upgrade nearword."
            )
        if envelope.checksum != xxh3_64_hexdigest(bytes(envelope.index)):
            raise ValueError("its checksum is wrong")
        return msgspec.json.decode(envelope.index, type=Manifest)
    except ValueError as error:
        raise StoreError(
            f"{path} is cut off or altered ({error}). `nearword recover` brings the documents back."
        ) from error
