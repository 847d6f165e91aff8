"""A user's side of the score from a history alone, with no training: for guests, new users and baskets.

It reads only the scorer, the log and the record, so it serves every model and every model file.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.scorer import Queries, Scorer, norms, unit
from gtnrec.ranking.signals import own_history, recent_view, unit_rows
from gtnrec.rows import Rows

MOST_TEACHERS = 20_000  # users whose vectors the linear map is fitted to
STEP = 1.5  # along the gradient of the softmax loss
LOGITS_AT_ONCE = 1 << 22


class Histories(NamedTuple):
    edges: Rows
    last: np.ndarray  # the time of each edge's last event; zeros in a log without times


class Recency(NamedTuple):
    """For each entry of a history, what recency adds: its item's direction times this to p, and this to r."""

    in_vectors: np.ndarray
    in_links: np.ndarray


@dataclass(frozen=True, eq=False)
class Profiles:
    log: Interactions
    scorer: Scorer
    record: dict[str, Any]
    trust: np.ndarray | None  # for each edge, if the log was cleaned
    # A sample of this size stands for the catalogue in the step of training.
    most_negatives: int | None = None

    def queries(self, users: np.ndarray, baskets: Rows) -> Queries:
        """For these users, or strangers where -1, had they just taken their rows of `baskets`."""
        before, after = self.histories(users), self.histories(users, baskets)
        vectors = self._tastes(after.edges)
        # What training learned about a user beyond their items fades as the basket outweighs those.
        known = np.flatnonzero(users >= 0)
        learned = self.scorer.user_vectors[users[known]] - self._recent_vectors(before)[known]
        learned -= self._tastes(before.edges.select(known))
        old, new = (np.diff(history.edges.indptr)[known] for history in (before, after))
        if self.mix is not None:  # the mix lengthens a vector that comes from features alone
            learned[old == 0] = unit(learned[old == 0])
        vectors[known] += learned * np.where(old > 0, old / np.maximum(new, 1), 1 / (1 + new))[:, None]
        links = after.edges.value
        if self.mix is not None:
            links = unit_rows(after.edges).value * self._activity(after.edges) + self.recency(after).in_links
        return Queries.unseen(self._finished(vectors, after), after.edges.with_values(links))

    def vectors(self, users: np.ndarray) -> np.ndarray:
        """What p would be for strangers with these users' histories."""
        histories = self.histories(users)
        return self._finished(self._tastes(histories.edges), histories)

    def histories(self, users: np.ndarray, baskets: Rows | None = None) -> Histories:
        """The users' edges. Those of `baskets` join them, at the time of the log's last event."""
        edges, last = self._stored
        entries = edges._replace(column=self._entries).select(np.maximum(users, 0))
        entries = entries.keep((users >= 0)[entries.owners()])
        own = Histories(entries._replace(column=edges.column[entries.column]), last[entries.column])
        if baskets is None:
            return own
        owners = np.concatenate([own.edges.owners(), baskets.owners()])
        items = np.concatenate([own.edges.column, baskets.column])
        joined = Rows.of_pairs(owners, items, len(users))
        old, new = (np.searchsorted(joined.keys(), part.keys()) for part in (own.edges, baskets))
        value, times = np.zeros(len(joined.column)), np.full(len(joined.column), self.now)
        value[old], times[old] = own.edges.value, own.last
        value[new], times[new] = np.maximum(value[new], baskets.value), self.now
        return Histories(joined.with_values(value), times)

    def recency(self, histories: Histories) -> Recency:
        edges = histories.edges
        if self.mix is None or not (half_life := self.record["clock"]["recency"]):
            return Recency(*np.zeros((2, len(edges.column)), np.float32))
        view = recent_view(edges, histories.last, half_life)
        return Recency(
            self.mix.vectors_recency * self.unit_sum(view),
            self.mix.links_recency * view.value * self._activity(edges),
        )

    def unit_sum(self, edges: Rows) -> np.ndarray:
        """The edges' weights, scaled so that each row's weighted sum of item directions has length 1."""
        return edges.value / np.maximum(norms(self._sums(edges)), np.float32(1e-20))[edges.owners()]

    @cached_property
    def linear_map(self) -> np.ndarray:
        """Takes the direction of a user's items nearest to that user's trained vector, by least squares."""
        users = np.flatnonzero(np.diff(self.scorer.history.indptr))
        users = users[:: 1 + len(users) // MOST_TEACHERS]
        histories = self.histories(users)
        given = unit(self._sums(histories.edges))
        wanted = self.scorer.user_vectors[users] - self._recent_vectors(histories)
        # With few users, the ridge leaves the map near a multiple of the identity.
        ridge = np.eye(given.shape[1])
        plain = np.einsum("ij,ij->", given, wanted) / len(users)
        return np.linalg.solve(given.T @ given + ridge, given.T @ wanted + plain * ridge).astype(np.float32)

    @cached_property
    def mix(self) -> Mix | None:
        return Mix(**self.record["mix"]) if "mix" in self.record else None

    @cached_property
    def now(self) -> int:
        return 0 if self.log.time is None else self.log.span[1]

    def _tastes(self, edges: Rows) -> np.ndarray:
        """The linear map's guess at each row's vector, improved by a step of training where that is cheap."""
        sums, training = self._sums(edges), self.record.get("training", {})
        vectors = unit(sums) @ self.linear_map
        if training.get("loss") != "softmax":
            return vectors
        (directions, chances), lengths, guesses = self._negatives, norms(vectors), unit(vectors)
        total = np.bincount(edges.owners(), edges.value, len(sums))
        gradient = sums / np.maximum(total, 1e-20).astype(np.float32)[:, None]
        step = max(1, LOGITS_AT_ONCE // len(directions))
        for part in (slice(start, start + step) for start in range(0, len(sums), step)):
            odds = (guesses[part] / training["temperature"]) @ directions.T
            np.exp(odds, out=odds)  # a logit is at most 1 / temperature, so it cannot overflow
            odds *= chances
            gradient[part] -= (odds @ directions) * (training["contrast"] / odds.sum(1, keepdims=True))
        gradient -= guesses * np.einsum("ij,ij->i", gradient, guesses)[:, None]
        return unit(guesses + STEP * gradient) * lengths[:, None]

    def _finished(self, tastes: np.ndarray, histories: Histories) -> np.ndarray:
        return tastes if self.mix is None else unit(tastes) + self._recent_vectors(histories)

    def _recent_vectors(self, histories: Histories) -> np.ndarray:
        weights = self.recency(histories).in_vectors
        return self._sums(histories.edges.with_values(weights).keep(weights != 0))

    def _sums(self, edges: Rows) -> np.ndarray:
        return edges.matrix(len(self.scorer.bias)) @ self.scorer.directions

    def _activity(self, edges: Rows) -> np.ndarray:
        """For each entry, the mix's factor on its row of r."""
        assert self.mix is not None
        owners = edges.owners()
        activity = np.log1p(np.bincount(owners, edges.value > 0)) - self._usual_activity
        return np.exp(self.mix.links_by_activity * activity)[owners].astype(np.float32)

    @cached_property
    def _usual_activity(self) -> float:
        degree = np.bincount(self.log.edge_user, self._stored.edges.value > 0)
        return float(np.log1p(degree[degree > 0]).mean())

    @cached_property
    def _negatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Item directions, and how often training draws each."""
        chances = self.log.item_degree ** self.record["training"]["negative_power"]
        if self.most_negatives is None or len(chances) <= self.most_negatives:
            return self.scorer.directions, chances.astype(np.float32)
        strata = (np.arange(self.most_negatives) + 0.5) / self.most_negatives * chances.sum()
        drawn, counts = np.unique(np.searchsorted(np.cumsum(chances), strata), return_counts=True)
        return self.scorer.directions[drawn], counts.astype(np.float32)

    @cached_property
    def _stored(self) -> Histories:
        log = self.log
        last = np.zeros(len(log.edge_item), np.int64) if log.time is None else log.edge_time
        return Histories(own_history(log, self.trust), last)

    @cached_property
    def _entries(self) -> np.ndarray:
        return np.arange(len(self.log.edge_item))
