"""Made-up collections, the same on every run."""

import json

import numpy as np

TOPICS = {
    "space": "rocket orbit launch satellite booster capsule thrust fuel lunar probe",
    "cooking": "oven flour butter dough recipe sugar bake yeast salt pan",
    "music": "violin melody chord tempo piano rhythm song choir flute note",
    "money": "bank loan credit debt tax fund budget price coin profit",
}
COMMON = "the of and a report study new small large first result method".split()


def topical(count=120, seed=0):
    """Documents that each draw on one topic's words, with a few fields."""
    random, records = np.random.default_rng(seed), []
    for number in range(count):
        topic = list(TOPICS)[number % len(TOPICS)]
        own = list(random.choice(TOPICS[topic].split(), 6, replace=False))
        words = random.choice(own * 3 + COMMON, random.integers(12, 50))
        record = {"id": f"d{number}", "title": own[0], "text": " ".join(words), "topic": topic}
        records.append(record | {"year": 2000 + number % 25})
    return records


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def scored(hits):
    return dict(zip(hits.ids, hits.scores.tolist(), strict=True))
