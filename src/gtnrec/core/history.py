"""What some users have done. A stored user, a guest and a user with a basket all have a `History`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gtnrec.core.arrays import ranges
from gtnrec.core.interactions import NO_ORDER, Interactions
from gtnrec.core.rows import Rows

GUEST = -1
# In its own user's history a pair weighs its reliability to this power. It is low because a real pair that
# looks unlikely, such as the first in a new aisle, says much. Chosen on validation splits of noisy Gowalla.
TRUST_POWER = 0.25


@dataclass(frozen=True, eq=False)
class History:
    """The events of a batch of users. All the events of one user and item make a pair."""

    users: np.ndarray  # (users,) each one's row in the model, or GUEST
    pairs: Rows  # users × items, with ascending columns; a value is the pair's weight
    first_event: np.ndarray  # (pairs + 1,) where each pair's events begin; they are oldest first
    time: np.ndarray  # (events,) microseconds; zeros in a log without times
    order: np.ndarray  # (events,) the same for the events of one order or session, or NO_ORDER
    span: tuple[int, int]  # when the model's log begins, and its "now"
    before_baskets: "History | None" = None

    @staticmethod
    def of_log(
        log: Interactions, trust: np.ndarray | None = None, span: tuple[int, int] | None = None
    ) -> "History":
        """Every user of a log. `trust` is each edge's reliability, if the log was cleaned."""
        pairs = log.edges if trust is None else log.edges.with_values(log.edges.value * trust**TRUST_POWER)
        return History(
            np.arange(len(log.users)),
            pairs,
            np.append(log.edge_starts, len(log)),
            np.broadcast_to(np.int64(0), len(log)) if log.time is None else log.time,
            np.broadcast_to(np.int64(NO_ORDER), len(log)) if log.order is None else log.order,
            span or log.span,
        )

    @staticmethod
    def of_baskets(baskets: Rows, span: tuple[int, int]) -> "History":
        """Guests who have just taken each item of their row of `baskets`, once."""
        events = len(baskets.column)
        time, order = np.full(events, span[1]), np.full(events, NO_ORDER)
        return History(np.full(baskets.n_rows, GUEST), baskets, np.arange(events + 1), time, order, span)

    def __len__(self) -> int:
        return len(self.users)

    @property
    def now(self) -> int:
        return self.span[1]

    @property
    def duration(self) -> int:
        """The length of the span, which is 0 without times."""
        return self.span[1] - self.span[0]

    @cached_property
    def event_pair(self) -> np.ndarray:
        """The entry of `pairs` that each event belongs to: (events,)."""
        return np.repeat(np.arange(len(self.pairs.column)), np.diff(self.first_event))

    @cached_property
    def pair_age(self) -> np.ndarray:
        """How long before now each pair's last event was, within the span: (pairs,)."""
        return self.now - self.time[self.first_event[1:] - 1].clip(*self.span)

    @cached_property
    def activity(self) -> np.ndarray:
        """The logarithm of one plus each user's number of items: (users,)."""
        return np.log1p(self.pairs.row_sums(self.pairs.value > 0)).astype(np.float32)

    def in_order(self) -> Rows:
        """Each user's events as items, oldest first. An item appears as often as it was taken."""
        pair = self.event_pair
        events = np.lexsort((self.time, self.pairs.owners()[pair]))
        indptr = self.first_event[self.pairs.indptr]
        return Rows(indptr, self.pairs.column[pair[events]], np.ones(len(events), np.float32))

    def recent_pairs(self, half_life: float) -> Rows:
        """`pairs`, each counting less the longer before its user's newest event it was last taken."""
        owners = self.pairs.owners()
        newest = np.full(len(self), self.duration)
        np.minimum.at(newest, owners, self.pair_age)
        decay = np.exp2((newest[owners] - self.pair_age) / half_life)
        return self.pairs.with_values(self.pairs.value * decay)

    def select(self, rows: np.ndarray) -> "History":
        """Some of the users, in the order given. A row of -1 gives a guest with no events."""
        indptr, chosen = self.pairs.entries(rows)
        starts = self.first_event[chosen]
        first_event, events = ranges(starts, self.first_event[chosen + 1] - starts)
        pairs = Rows(indptr, self.pairs.column[chosen], self.pairs.value[chosen])
        users = np.where(rows >= 0, self.users[rows], GUEST)
        return History(users, pairs, first_event, self.time[events], self.order[events], self.span)

    def with_baskets(self, baskets: "History") -> "History":
        """Each user's events and those of their row of `baskets`. A pair in both keeps its larger weight."""
        if not len(self.time):
            return replace(baskets, users=self.users, before_baskets=self)
        pairs = self.pairs.union(baskets.pairs)
        keys = pairs.keys()
        old, new = (np.searchsorted(keys, part.pairs.keys()) for part in (self, baskets))
        weight = np.zeros(len(keys), np.float32)
        weight[old] = self.pairs.value
        weight[new] = np.maximum(weight[new], baskets.pairs.value)

        event_pair = np.concatenate([old[self.event_pair], new[baskets.event_pair]])
        time = np.concatenate([self.time, baskets.time])
        order = np.concatenate([self.order, baskets.order])
        events = np.lexsort((time, event_pair))
        first_event = np.searchsorted(event_pair[events], np.arange(len(keys) + 1))
        pairs = pairs.with_values(weight)
        return History(self.users, pairs, first_event, time[events], order[events], self.span, self)
