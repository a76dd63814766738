"""An evaluation experiment: do the learned vectors beat BM25 on a judged collection?

python examples/experiment.py FOLDER

The folder is in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/test.tsv.
"""

import sys
from pathlib import Path

from nearword import Index
from nearword.eval import Experiment, to_markdown

folder = Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
index = Index.build(folder / "corpus.jsonl")
experiment = Experiment(folder / "queries.jsonl", folder / "qrels" / "test.tsv")

# The first ranker is the baseline, and the others are tested against it.
print(to_markdown(experiment.compare(index, ["bm25", "cosine", "default"], ["nDCG@10", "AP"])))

tuning = experiment.tune(index, "bm25 + cosine", weights_only=True)
print(f"Tuned: {tuning.ranker}, with nDCG@10 {tuning.held_out:.3f} on held-out topics")
