"""The items most like each item, with those that still sell first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.data.timeline import DAY
from gtnrec.ranking.rules import NO_RULES, Rules
from gtnrec.ranking.scorer import Lists, Scorer, norms

# An item is dormant if no one took it in so many days, nor in so large a share of the log's newest events.
DORMANT_DAYS, DORMANT_SHARE = 60, 0.1


@dataclass(frozen=True, eq=False)
class Similarity:
    log: Interactions
    scorer: Scorer  # whose users are the items

    def lists(self, items: np.ndarray, k: int, rules: Rules = NO_RULES) -> Lists:
        """Dormant items only fill a list that would be short. Items with nothing in common are not listed."""
        live, dormant = self._candidates
        lists = self._among(live, items, k, rules)
        short = np.flatnonzero(lists.items[:, -1] < 0)
        if len(short) and dormant.any():
            spare = self._among(dormant, items[short], k, rules.select(short))
            found, scores = (np.hstack([own[short], more]) for own, more in zip(lists, spare, strict=True))
            filled = np.argsort(found < 0, axis=1, kind="stable")[:, : lists.items.shape[1]]
            lists.items[short] = np.take_along_axis(found, filled, 1)
            lists.scores[short] = np.take_along_axis(scores, filled, 1)
        return lists

    def _among(self, candidates: np.ndarray, items: np.ndarray, k: int, rules: Rules) -> Lists:
        lists = self.scorer.top_k(items, k, rules.within(candidates))
        # An item with no vector scores 0 with all; without vectors, so does a pair with no link.
        unrelated = ~self._comparable[items] if self.scorer.item_vectors.shape[1] else lists.scores <= 0
        lists.items[unrelated], lists.scores[unrelated] = -1, -np.inf
        return lists

    @cached_property
    def _comparable(self) -> np.ndarray:
        vectors = self.scorer.item_vectors
        return norms(vectors) > 0 if vectors.shape[1] else np.ones(len(vectors), bool)

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """The live items and the dormant ones. One that has had no sales yet is new, and so live."""
        log, dormant = self.log, np.zeros(len(self.log.items), bool)
        if log.time is not None:
            since = min(log.span[1] - DORMANT_DAYS * DAY, np.quantile(log.time, 1 - DORMANT_SHARE))
            dormant[log.item] = True
            dormant[log.item[log.time >= since]] = False
        return self._comparable & ~dormant, self._comparable & dormant
