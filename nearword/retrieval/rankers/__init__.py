"""The rankers, and their text form."""

from nearword.indexer.columns import NotPreparedError
from nearword.retrieval.rankers.fusion import Sum
from nearword.retrieval.rankers.parsing import RANKERS, parse_ranker
from nearword.retrieval.scoring import Ranker

__all__ = ["RANKERS", "NotPreparedError", "Ranker", "Sum", "parse_ranker"]
