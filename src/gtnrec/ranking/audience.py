"""The users likeliest to take an item.

A score orders one user's items. To compare users, their log odds are a fitted sum of how far their score of
the item stands out among all users', of their activity, and of the level and the spread of their own scores.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gtnrec.core.arrays import slices, thinned
from gtnrec.core.interactions import Interactions
from gtnrec.ranking.mix import UserSide
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.request import Ids, Request
from gtnrec.ranking.scorer import Lists, Scorer

USUAL_ITEMS = 128  # on which the level and the spread of a user's scores are measured
SCORES_AT_ONCE = 1 << 22


class AudienceWeights(NamedTuple):
    score: float
    activity: float
    level: float
    spread: float


SAFE_WEIGHTS = AudienceWeights(0.8, 0.7, 0.0, 0.0)  # as fitted on validation splits of Online Retail


def item_features(scores: np.ndarray) -> np.ndarray:
    """How far each score, (users, items), stands out among its item's. Far ones count by their logarithm."""
    deviation = scores.std(0, dtype=np.float64)
    is_flat = deviation <= 1e-6 * np.abs(scores).max(0)
    return np.arcsinh((scores - scores.mean(0, dtype=np.float64)) / np.where(is_flat, np.inf, deviation))


def user_features(scorer: Scorer, side: UserSide, activity: np.ndarray, log: Interactions) -> np.ndarray:
    """Each user's activity, and the level and the spread of their scores: (users, 3)."""
    items, levels, spreads = thinned(np.sort(log.edge_item), USUAL_ITEMS), [], []
    for part in slices(len(activity), SCORES_AT_ONCE // USUAL_ITEMS):
        users = side.select(np.arange(len(activity))[part])
        scores = scorer.scores_of(users.vectors, users.links, items)
        levels.append(scores.mean(1))
        spreads.append(scores.std(1))
    level, spread = np.concatenate(levels), np.concatenate(spreads)
    usual = max(float(spread.mean()), 1e-12)
    return np.column_stack([activity, (level - np.median(level)) / usual, np.log(spread / usual + 0.05)])


@dataclass(frozen=True, eq=False)
class Audiences:
    ranker: Ranker
    weights: AudienceWeights

    def lists(self, request: Request) -> Lists:
        """For each item of the request, the best users. A score is a user's odds over the average user's.

        The request's filters say which items each user may be offered.
        """
        items, users = request.users.rows, self._users
        lists = Lists.blank(len(items), min(request.k, len(users)))
        for part in slices(len(items), SCORES_AT_ONCE // len(users)):
            odds = self._odds(items[part], request.include_seen)
            odds[~self._may_take(items[part], request)] = -np.inf
            for row, column in enumerate(odds.T, part.start):
                best = _best(column, request.k)
                lists.items[row, : len(best)], lists.scores[row, : len(best)] = users[best], column[best]
        return lists

    def _odds(self, items: np.ndarray, include_seen: bool) -> np.ndarray:
        """(users, items)."""
        ranker, side = self.ranker, self._side
        scores = ranker.scorer.scores_of(side.vectors, side.links, items)
        if include_seen:
            buyers = np.flatnonzero(self._has(items).any(1))
            own = ranker.mix.own_side(ranker.signals, ranker.history.select(self._users[buyers]))
            scores[buyers] += own.at_columns(items, len(ranker.log.items))
        logits = self.weights.score * item_features(scores) + self._user_logits[:, None]
        odds = np.exp(logits - logits.max(0))
        return odds / odds.mean(0)

    def _may_take(self, items: np.ndarray, request: Request) -> np.ndarray:
        """(users, items)."""
        log = self.ranker.log
        rules = replace(request, users=Ids.of_rows(log.users, self._users)).all_rules(self.ranker.rejections)
        may_take = np.ones((len(self._users), len(items)), bool)
        if rules.open is not None:
            may_take &= rules.open[items]
        if rules.opened is not None:
            may_take |= rules.opened.at_columns(items, len(log.items)) > 0
        if rules.denied is not None:
            may_take &= rules.denied.at_columns(items, len(log.items)) == 0
        return may_take if request.include_seen else may_take & ~self._has(items)

    def _has(self, items: np.ndarray) -> np.ndarray:
        log = self.ranker.log
        return log.edges.at_columns(items, len(log.items))[self._users] > 0

    @cached_property
    def _users(self) -> np.ndarray:
        """Those with a history."""
        return np.flatnonzero(self.ranker.log.user_degree)

    @cached_property
    def _side(self) -> UserSide:
        stored = self.ranker.stored_users
        return stored if len(self._users) == len(stored.vectors) else stored.select(self._users)

    @cached_property
    def _user_logits(self) -> np.ndarray:
        ranker = self.ranker
        features = user_features(ranker.scorer, self._side, ranker.history.activity[self._users], ranker.log)
        return features @ np.array(self.weights[1:])


def _best(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of the k best scores above -inf. Of equal ones, the lower place is first."""
    floor = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    places = np.flatnonzero((scores >= floor) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:k]]
