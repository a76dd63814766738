"""The collections and the queries that speed is measured on."""

import json
import random
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.common import data, records, scratch, wikipedia
from benchmarks.quality import code_hash
from nearword import Index


def corpus(size: str) -> Path:
    """`small` is SciFact, `large` the Wikipedia passages, and `million` ten times those."""
    if size == "small":
        return data() / "collections/scifact/corpus.jsonl"
    return wikipedia() if size == "large" else million()


@cache
def queries(size: str) -> list[str]:
    """SciFact's topics; or runs of 3 to 12 words from a thousand passages."""
    if size == "small":
        return [topic["text"] for topic in records(data() / "collections/scifact/queries.jsonl")]
    chance, drawn = random.Random(1), []
    for record in chance.sample(records(wikipedia()), 1000):
        words, count = record["text"].split(), chance.randint(3, 12)
        first = chance.randrange(max(len(words) - count, 1))
        drawn.append(" ".join(words[first : first + count]))
    return drawn


def index_path(size: str) -> Path:
    """A default index, which is built once."""
    path = scratch() / code_hash() / size
    if not (path / "nearword.json").exists():
        Index.build(corpus(size), path)
    return path


def million() -> Path:
    """Ten copies of the passages. In each, a fiftieth of the words are respelled to be new ones."""
    path = scratch() / "million.jsonl"
    if not path.exists():
        passages, chance = records(wikipedia()), np.random.default_rng(1)
        with path.with_suffix(".partial").open("w") as file:
            for copy in range(10):
                for record in passages:
                    words = record["text"].split(" ")
                    for at in chance.integers(len(words), size=len(words) // 50).tolist():
                        words[at] = f"{'bcdfghjklm'[copy]}q{words[at]}"
                    changed = {"_id": f"{copy}-{record['_id']}", "text": " ".join(words)}
                    file.write(json.dumps(record | changed) + "\n")
        path.with_suffix(".partial").rename(path)
    return path
