"""A ranker of your own: InL2, from the divergence-from-randomness family.

python examples/custom_ranker.py SOURCE QUERY
"""

import sys
from dataclasses import dataclass

import numpy as np

from nearword import Index
from nearword.retrieval.custom import Similarity, register

source, query = sys.argv[1:] if len(sys.argv) == 3 else sys.exit(__doc__)


@register
@dataclass(frozen=True)
class InL2(Similarity):
    """Amati and van Rijsbergen's model. A greater `c` makes a passage's length matter less."""

    name = "inl2"

    c: float = 1.0

    def score_term(self, term, freqs, lengths):
        """The term's score in each passage that has it."""
        normalised = freqs * np.log2(1 + self.c * term.mean_length / lengths)
        return normalised / (normalised + 1) * np.log2((term.passages + 1) / (term.doc_freq + 0.5))


for hit in Index.build(source).search(query, 3, "0.7*inl2(c=2) + 0.3*cosine"):
    print(f"{hit.score:.3f} {hit.id}")
    for ranker, term, value in hit.explanation:
        print(f"  {value:+.3f} {ranker} {term or ''}")
