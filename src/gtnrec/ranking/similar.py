"""The items most like each item, or most often taken with it, with those that still sell first."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gtnrec.core.arrays import filled, norms
from gtnrec.core.errors import InputError
from gtnrec.core.rows import Rows
from gtnrec.core.timeline import DAY
from gtnrec.ranking.filters import Caps, Rules
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.request import Request
from gtnrec.ranking.scorer import Lists, OneAtATime, Queries, Scorer, hiding
from gtnrec.signals.base import DenseSignal, SparseSignal

# An item is dormant if no one took it in so many days, nor in so large a share of the log's newest events.
DORMANT_DAYS, DORMANT_SHARE = 60, 0.1
LONE_SALES = 5


@dataclass(frozen=True, eq=False)
class Neighbours:
    """An item's query has its own vector in the scorer, and its row of `links`."""

    ranker: Ranker
    scorer: Scorer
    links: Rows | None = None  # items × the rows of the scorer's table

    @staticmethod
    def alike(ranker: Ranker) -> Neighbours:
        """By the cosine of the item vectors if the model has any, and else by its item-to-item table."""
        if ranker.mix.taking_part(ranker.signals, DenseSignal):
            return Neighbours(ranker, Scorer.of_vectors(ranker.directions, ranker.compiled))
        if not ranker.mix.taking_part(ranker.signals, SparseSignal):
            raise InputError("A popularity model does not know which items are alike. Fit another model.")
        return Neighbours(ranker, ranker.scorer, _itself(np.arange(len(ranker.log.items))))

    @staticmethod
    def together(ranker: Ranker) -> Neighbours:
        """By the cosine of two items' sets of orders or sessions; in a log with none, of their users."""
        log, items = ranker.log, len(ranker.log.items)
        history = ranker.public_history()  # a copy, so that the model does not keep its sorted events
        groups = history.occasions if history.has_carts or log.order is not None else history.pairs
        # A count of 1 would be a perfect match for two rare items, so each has a few imagined lone sales.
        counts = np.bincount(groups.column, minlength=items) + LONE_SALES
        groups = groups.with_values(counts[groups.column] ** -0.5)
        scorer = Scorer(
            np.zeros((items, 0), np.float32), groups, np.zeros(items, np.float32), ranker.compiled
        )
        return Neighbours(ranker, scorer, groups.transposed(items))

    def lists(self, request: Request) -> Lists:
        """Dormant items only fill a list that would be short. Items with nothing in common are not listed."""
        if request.is_plain and self._comparable[item := request.users.rows.item()]:
            lists = self._plain_list(item, request.k)
            if lists.scores.item(-1) > 0:  # so it is full, and all its items are related
                return lists
        # Rules for particular users play no part, even where a user's id is also an item's.
        is_filtered = request.allow is not None or request.deny is not None
        rules = (
            replace(request, users=Ids.of_guests(len(request))).all_rules() if is_filtered else request.rules
        )
        items, (live, dormant) = request.users.rows, self._candidates
        lists = Lists.blank(len(items), min(request.pool, len(live)))
        self._fill(lists, items, rules.within(live), request.caps)
        (short,) = (lists.items[:, : request.k][:, -1] < 0).nonzero()
        if len(short) and dormant.any():
            begun = Lists(lists.items[short, : request.k], lists.scores[short, : request.k])
            self._fill(begun, items[short], rules.select(short).within(dormant), request.caps)
            lists.items[short, : request.k], lists.scores[short, : request.k] = begun
        return self.ranker.varied(lists, request)

    def _fill(self, lists: Lists, items: np.ndarray, rules: Rules, caps: Caps) -> None:
        links = Rows.empty(len(items)) if self.links is None else self.links.select(items)
        queries = Queries(self.scorer.item_vectors.take(items, 0), links, hiding(_itself(items)))
        self.scorer.top_k(queries, lists.items.shape[1], rules, caps, lists)
        # An item with no vector scores 0 with all; without vectors, so does a pair with no link.
        unrelated = ~self._comparable[items] if self.links is None else lists.scores <= 0
        if np.count_nonzero(unrelated):
            lists.items[unrelated], lists.scores[unrelated] = -1, -np.inf

    @cached_property
    def _plain_list(self) -> OneAtATime:
        vectors = self.scorer.item_vectors
        queries = Queries(
            vectors, self.links or Rows.empty(len(vectors)), hiding(_itself(np.arange(len(vectors))))
        )
        return OneAtATime(self.scorer, queries, Rules(self._candidates[0]))

    @cached_property
    def _comparable(self) -> np.ndarray:
        vectors = self.scorer.item_vectors
        return norms(vectors) > 0 if self.links is None else np.ones(len(vectors), bool)

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """The live items and the dormant ones. One that has had no sales yet is new, and so live."""
        log, dormant = self.ranker.log, np.zeros(len(self.ranker.log.items), bool)
        if log.time is not None:
            since = min(
                self.ranker.history.now - DORMANT_DAYS * DAY, np.quantile(log.time, 1 - DORMANT_SHARE)
            )
            dormant[log.item] = True
            dormant[log.item[log.time >= since]] = False
        return self._comparable & ~dormant, self._comparable & dormant


def _itself(items: np.ndarray) -> Rows:
    return Rows(np.arange(len(items) + 1), items.astype(np.int32), filled(len(items), 1, np.float32))
