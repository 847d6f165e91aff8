"""Scoring every row of a comparison with the one evaluator."""

from collections.abc import Iterator

import numpy as np

from gtnrec.comparison.samples import LISTED
from gtnrec.evaluation.holdout import Holdout, Scores
from gtnrec.ranking.filters import Rules
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.request import Request
from gtnrec.ranking.scorer import Queries, Scorer


class Scoreboard:
    """Each row's scores, and the tops of its lists for the users who are `shown`."""

    def __init__(self, holdout: Holdout, k: int, include_seen: bool, shown: np.ndarray) -> None:
        log, self.holdout, self.shown = holdout.train, holdout, shown
        # The split keeps every id, and no model may list an item that only the future knows.
        rules = Rules(log.item_degree > 0)
        self.request = Request(
            Ids.of_rows(log.users, holdout.users), k, rules=rules, include_seen=include_seen
        )
        self.is_new = log.user_degree[holdout.users] == 0
        self.scores: dict[str, Scores] = {}
        self.samples: dict[str, np.ndarray] = {}

    def add(self, name: str, ranker: Ranker, for_new_users: Scorer | None) -> None:
        """`for_new_users` has only a bias."""
        request = self.request

        def blocks() -> Iterator[tuple[slice, np.ndarray]]:
            for part, block in ranker.blocks(request):
                items = ranker.lists(block).items
                if for_new_users is not None:
                    shared = for_new_users.top_k(Queries.of_strangers(1), request.k, request.rules)
                    items[self.is_new[part]] = shared.items
                yield part, items

        self.add_lists(name, blocks())

    def add_lists(self, name: str, blocks: Iterator[tuple[slice, np.ndarray]]) -> None:
        tops = []

        def keeping_tops() -> Iterator[tuple[slice, np.ndarray]]:
            for part, items in blocks:
                tops.append(items[:, :LISTED].copy())
                yield part, items

        self.scores[name] = self.holdout.score(keeping_tops(), self.request.k)
        self.samples[name] = np.vstack(tops)[self.shown]
