"""The users likeliest to take an item.

A score orders one user's items. To compare users, their log odds are a fitted sum of features: how far their
score of the item, and each signal's part of it, stands out among all users', and how much they have taken, in
all and of late.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gtnrec.core.arrays import slices
from gtnrec.core.rows import Rows
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.request import Request
from gtnrec.ranking.scorer import Lists
from gtnrec.signals.base import DenseSignal, SparseSignal

RECENT = 1 / 16  # of the log's span: the half-life of recent activity
SCORES_AT_ONCE = 1 << 22


AudienceWeights = dict[str, float]  # by feature; one that is not named weighs nothing
SCORE = "score"
SAFE_WEIGHTS = {SCORE: 0.8, "activity": 0.7}  # as fitted on validation splits of Online Retail


@dataclass(frozen=True, eq=False)
class Features:
    """Of all the users of a ranker who have a history."""

    ranker: Ranker

    @cached_property
    def users(self) -> np.ndarray:
        return np.flatnonzero(self.ranker.history.pairs.lengths())

    def of_pairs(self, items: np.ndarray, own: np.ndarray | float = 0.0) -> Iterator[tuple[str, np.ndarray]]:
        """Each is (users, items). `own` is the term a of the score."""
        whole = np.zeros((len(self.users), len(items)), np.float32)
        for name, part in self._parts(items):
            whole += part
            yield name, _standing_out(part)
        yield SCORE, _standing_out(whole + own)

    @cached_property
    def of_users(self) -> dict[str, np.ndarray]:
        """Each is (users,)."""
        history = self.ranker.history
        age = (history.now - history.time[history.first_event[:-1]].clip(*history.span)) / max(
            history.duration, 1
        )
        return {
            "activity": history.activity[self.users],
            "recent_activity": np.log1p(history.pairs.row_sums(np.exp2(-age / RECENT)))[self.users],
        }

    def _parts(self, items: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each dense and sparse signal's part of the scores, from its columns of p or its rows of B."""
        ranker, scorer, start = self.ranker, self.ranker.scorer, 0
        for dense in ranker.mix.taking_part(ranker.signals, DenseSignal):
            columns = slice(start, start := start + dense.item_vectors.shape[1])
            part = ranker.stored_users.vectors[:, columns] @ scorer.item_vectors[items, columns].T
            yield dense.name, part[self.users]
        for name, (by_item, links) in self._sparse_sides.items():
            yield name, (by_item[items] @ links).toarray().T[self.users]

    @cached_property
    def _sparse_sides(self) -> dict[str, tuple[Any, Any]]:
        """For each sparse signal, the items × the rows of its table, and those rows × the users."""
        ranker, table, sides, start = self.ranker, self.ranker.scorer.table, {}, 0
        links = ranker.stored_users.links.matrix(table.n_rows).T.tocsr()
        for sparse in ranker.mix.taking_part(ranker.signals, SparseSignal):
            rows = slice(start, start := start + sparse.table.n_rows)
            sides[sparse.name] = table.matrix(len(ranker.log.items))[rows].T.tocsr(), links[rows]
        return sides


def _standing_out(scores: np.ndarray) -> np.ndarray:
    """How far each score, (users, items), stands out among its item's. Far ones count by their logarithm."""
    deviation = scores.std(0, dtype=np.float64)
    is_flat = deviation <= 1e-6 * np.abs(scores).max(0)
    mean, scale = scores.mean(0, dtype=np.float64), 1 / np.where(is_flat, np.inf, deviation)
    return np.arcsinh((scores - mean.astype(np.float32)) * scale.astype(np.float32))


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
        ranker, own = self.ranker, np.zeros((len(self._users), len(items)), np.float32)
        if include_seen:
            buyers = np.flatnonzero(self._has(items).any(1))
            side = ranker.mix.own_side(ranker.signals, ranker.history.select(self._users[buyers]))
            own[buyers] = side.at_columns(items, len(ranker.log.items))
        logits = np.zeros_like(own)
        for name, values in self._features.of_pairs(items, own):
            logits += self.weights.get(name, 0) * values
        for name, values in self._features.of_users.items():
            logits += self.weights.get(name, 0) * values.astype(np.float32)[:, None]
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
        buyers, has = self._buyers.select(items), np.zeros((len(self.ranker.log.users), len(items)), bool)
        has[buyers.column, buyers.owners()] = True
        return has[self._users]

    @cached_property
    def _buyers(self) -> Rows:
        return self.ranker.log.edges.transposed(len(self.ranker.log.items))

    @property
    def _users(self) -> np.ndarray:
        return self._features.users

    @cached_property
    def _features(self) -> Features:
        return Features(self.ranker)


def _best(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of the k best scores above -inf. Of equal ones, the lower place is first."""
    floor = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    places = np.flatnonzero((scores >= floor) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:k]]
