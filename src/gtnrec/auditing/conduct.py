"""Whether a group took its items in a burst, or rated them all alike, unlike the items' other users."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gtnrec.core.interactions import Interactions

BURST = 0.05  # the most that a group's times spread, as a share of how the others' do
LEAST_OTHERS = 5  # of an item, to compare with. Else the whole log stands in
ALIKE, MOST_USUAL = 0.9, 0.6  # the share of one extreme rating: in the group, and in the whole log


@dataclass(frozen=True, eq=False)
class Conduct:
    log: Interactions
    ratings: np.ndarray | None = None  # (pairs,)

    def of(self, users: np.ndarray, items: np.ndarray) -> tuple[bool, bool]:
        """Whether the users took the items in a burst, and whether they gave them one extreme rating."""
        if self._times is None and not self._extremes:
            return False, False
        order, starts = self._by_item
        edges = [order[starts[item] : starts[item + 1]] for item in items]
        is_own = [np.isin(self.log.edge_user[each], users) for each in edges]
        own = np.concatenate([each[chosen] for each, chosen in zip(edges, is_own, strict=True)])
        is_alike = any(is_extreme[own].mean() >= ALIKE for is_extreme in self._extremes)
        return self._is_burst(edges, is_own), is_alike

    def _is_burst(self, edges: list[np.ndarray], is_own: list[np.ndarray]) -> bool:
        if self._times is None:
            return False
        votes = []
        for each, chosen in zip(edges, is_own, strict=True):
            own, others = self._times[each[chosen]], self._times[each[~chosen]]
            usual = _spread(others) if len(others) >= LEAST_OTHERS else self._usual_spread
            votes += [_spread(own) < BURST * usual] if len(own) > 2 else []
        return sum(votes) >= 0.75 * len(edges)

    @cached_property
    def _by_item(self) -> tuple[np.ndarray, np.ndarray]:
        return np.argsort(self.log.edge_item, kind="stable"), np.append(0, np.cumsum(self.log.item_degree))

    @cached_property
    def _times(self) -> np.ndarray | None:
        """When each pair was first taken."""
        return None if self.log.time is None else self.log.time[self.log.edge_starts]

    @cached_property
    def _usual_spread(self) -> float:
        assert self._times is not None
        return _spread(self._times)

    @cached_property
    def _extremes(self) -> list[np.ndarray]:
        """For the best and the worst rating, unless it is the usual one, which pairs have it."""
        if self.ratings is None and self.log.weight is None:
            return []
        ratings = self.log.edge_total if self.ratings is None else self.ratings
        extremes = ratings == ratings.max(), ratings == ratings.min()
        return [each for each in extremes if each.mean() <= MOST_USUAL]


def _spread(times: np.ndarray) -> float:
    """The interquartile range."""
    times = np.sort(times)
    return float(times[-1 - len(times) // 4] - times[len(times) // 4])
