"""Putting given candidates in order, such as a search's results."""

from typing import NamedTuple

import numpy as np

from gtnrec.core.rows import Rows
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.request import Request


class Ranking(NamedTuple):
    """Each has an entry for each pair. Users come in the request's order, and their items best first."""

    pairs: np.ndarray  # places among those that were given
    scores: np.ndarray
    ranks: np.ndarray


def rerank(ranker: Ranker, request: Request, owner: np.ndarray, items: np.ndarray) -> Ranking:
    """Order the pairs of the request's rows `owner` and of `items`.

    Those with no score come last. They, and those with equal scores, stay in the order given.
    """
    by_user = np.argsort(owner, kind="stable")
    owner = owner[by_user]
    indptr = np.searchsorted(owner, np.arange(len(request) + 1))
    candidates, rows = Rows(indptr, items[by_user], np.ones(len(items), np.float32)), np.arange(len(request))
    scores = np.concatenate(
        [ranker.scores_at(block, candidates.select(rows[part])) for part, block in ranker.blocks(request)]
    )
    best_first = np.lexsort((-scores, owner))
    return Ranking(by_user[best_first], scores[best_first], np.arange(len(items)) - indptr[owner] + 1)
