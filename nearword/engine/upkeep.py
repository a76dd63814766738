"""What `nearword info` and `nearword check` do."""

from typing import Any

from nearword.indexer.options import IndexOptions
from nearword.indexer.sync.known import known_files, known_sources
from nearword.indexer.writer import derived_named
from nearword.retrieval.presets import offered, resolve
from nearword.retrieval.query.where import live_fields
from nearword.retrieval.retrievers.postings import live_statistics
from nearword.store.derived.base import SegmentData
from nearword.store.manifest import FORMAT
from nearword.store.snapshot import Snapshot
from nearword.store.staleness import outgrown


def describe(snapshot: Snapshot) -> dict[str, Any]:
    """Figures about an index, and its options."""
    model, analyzer, files = snapshot.model, snapshot.manifest.analyzer, known_files(snapshot)
    options = IndexOptions.of(snapshot.manifest.options)
    return {
        "path": snapshot.directory.path and str(snapshot.directory.path),
        "format": FORMAT,
        "documents": snapshot.documents,
        "passages": snapshot.size[0],
        "terms": _distinct_terms(snapshot),
        "tokens": snapshot.size[1],
        "language": analyzer and ",".join(analyzer.languages),
        "fields": live_fields(snapshot),
        "sources": list(known_sources(snapshot)),
        "files": len(files),
        "skipped": sum(file.error is not None for file in files.values()),
        "segments": len(snapshot.segments),
        "bytes": sum(part.size for part in snapshot.parts.values()),
        "word_vectors": model.size if model else 0,
        "dimensions": model.dim if model else 0,
        "reproducible": model.training.reproducible if model else True,
        "outgrown": options.training is not None and outgrown(snapshot),
        "rankers": offered(snapshot),
        "default_ranker": str(resolve(snapshot)),
        "options": options.flat(),
    }


def check(snapshot: Snapshot) -> None:
    """Compare every byte with its checksum, and read every array as a search would."""
    snapshot.parts.require_all()
    for part in snapshot.parts.values():
        part.check()
    known_files(snapshot)
    for reader in snapshot.segments:
        segment = reader.segment
        _ = segment.postings, segment.stream, segment.spans, segment.sources, reader.live_passages
        stored = [document.id for document in reader.read()]
        live = zip(segment.ids.strings(), reader.live_documents, strict=True)
        segment.part.require(stored == [id for id, lives in live if lives], "ids")
        for need in map(derived_named, reader.entry.columns):
            assert isinstance(need, SegmentData)
            need.of(snapshot, reader)


def _distinct_terms(snapshot: Snapshot) -> int:
    """Count each term at the first segment that has it, if it lives in any."""
    count, segments = 0, [reader.segment for reader in snapshot.segments]
    for at, segment in enumerate(segments):
        counted = live_statistics(snapshot, segment.terms)[0] > 0
        for earlier in segments[:at]:
            counted &= earlier.terms.find_table(segment.terms) < 0
        count += int(counted.sum())
    return count
