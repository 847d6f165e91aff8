"""What some users have done. A stored user, a guest and a user with a basket all have a `History`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gtnrec.core.arrays import filled, ranges, run_starts
from gtnrec.core.interactions import NO_ORDER, Interactions
from gtnrec.core.rows import Rows
from gtnrec.core.sequence import EventSequence

GUEST = -1
# In its own user's history a pair weighs its reliability to this power. It is low because a real pair that
# looks unlikely, such as the first in a new aisle, says much. Chosen on validation splits of noisy Gowalla.
TRUST_POWER = 0.25
LEAST_TOGETHER = 0.2  # the share of the events that come with others, in a log of carts
BASKET = NO_ORDER + 1  # the order that the events of a request's basket belong to

# The ways to weigh a history by its order. With each step back, an event's weight is multiplied by the decay.
# Chosen on validation splits of Beauty, MovieLens 1M, Diginetica and Yoochoose.
DECAYS = {"last": 0.0, "near": 0.6, "far": 0.9}
MOST_STEPS = 40  # earlier ones weigh nothing
# (decays, MOST_STEPS + 1): an event's weight by its steps back. Tiny ones are 0, to keep r sparse.
STEP_WEIGHTS = np.array(
    [[decay**back for back in range(MOST_STEPS)] + [0] for decay in DECAYS.values()], np.float32
)
STEP_WEIGHTS[STEP_WEIGHTS < 0.005] = 0
CART = "cart"  # a further way: only the events of the newest order, session or basket count


@dataclass(frozen=True, eq=False)
class History:
    """The events of a batch of users. All the events of one user and item make a pair."""

    users: np.ndarray  # (users,) each one's row in the model, or GUEST
    pairs: Rows  # users × items, with ascending columns; a value is the pair's weight
    first_event: np.ndarray  # (pairs + 1,) where each pair's events begin; they are oldest first
    time: np.ndarray  # (events,) microseconds; zeros in a log without times
    order: np.ndarray  # (events,) the same for the events of one order or session, or NO_ORDER
    place: np.ndarray  # (events,) 0 for a stored event; a basket's come later, and count up from 1
    span: tuple[int, int]  # when the model's log begins, and its "now"
    has_sessions: bool = False  # as in Interactions
    before_baskets: History | None = None

    @staticmethod
    def of_log(
        log: Interactions, trust: np.ndarray | None = None, span: tuple[int, int] | None = None
    ) -> History:
        """Every user of a log. `trust` is each edge's reliability, if the log was cleaned."""
        pairs = log.edges if trust is None else log.edges.with_values(log.edges.value * trust**TRUST_POWER)
        return History(
            np.arange(len(log.users)),
            pairs,
            np.append(log.edge_starts, len(log)),
            np.broadcast_to(np.int64(0), len(log)) if log.time is None else log.time,
            np.broadcast_to(np.int64(NO_ORDER), len(log)) if log.order is None else log.order,
            np.broadcast_to(np.int64(0), len(log)),
            span or log.span,
            log.has_sessions,
        )

    @staticmethod
    def of_baskets(
        baskets: Rows, span: tuple[int, int], place: np.ndarray | None = None, order: np.ndarray | None = None
    ) -> History:
        """Guests who have just taken the items in their row of `baskets`, where a value is the pair's weight.

        A row is oldest first and is one cart, unless `place` and `order` are given for its entries.
        """
        count, owner = len(baskets.column), baskets.owners()
        events = np.lexsort((baskets.column, owner))
        (starts,) = run_starts(owner, baskets.column[events]).nonzero()
        firsts = events[starts]
        pairs = Rows(starts.searchsorted(baskets.indptr), baskets.column[firsts], baskets.value[firsts])
        return History(
            filled(baskets.n_rows, GUEST, np.int64),
            pairs,
            np.concatenate([starts, [count]]),
            filled(count, span[1], np.int64),
            filled(count, BASKET, np.int64) if order is None else order[events],
            events + 1 if place is None else place[events],
            span,
        )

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
        return np.arange(len(self.pairs.column)).repeat(self.first_event[1:] - self.first_event[:-1])

    @cached_property
    def pair_age(self) -> np.ndarray:
        """How long before now each pair's last event was, within the span: (pairs,)."""
        return self.now - self.time[self.first_event[1:] - 1].clip(*self.span)

    @cached_property
    def activity(self) -> np.ndarray:
        """The logarithm of one plus each user's number of items: (users,)."""
        return np.log1p(self.pairs.row_sums(self.pairs.value > 0)).astype(np.float32)

    @cached_property
    def sequence(self) -> EventSequence:
        user, item = self.pairs.owners()[self.event_pair], self.pairs.column[self.event_pair]
        return EventSequence.of(user, item, self.time, self.order, self.place, self.has_sessions)

    @cached_property
    def by_order(self) -> dict[str, np.ndarray]:
        """For each of DECAYS and for CART, the sum of each pair's events' weights: (pairs,)."""
        sequence = self.sequence
        back = np.minimum(sequence.steps_back(), MOST_STEPS)
        weights = dict(zip(DECAYS, STEP_WEIGHTS[:, back], strict=True))
        weights[CART] = sequence.occasion == sequence.occasion[sequence.last()]
        pair, count = self.event_pair[sequence.event], len(self.pairs.column)
        return {name: np.bincount(pair, each, count).astype(np.float32) for name, each in weights.items()}

    @cached_property
    def weighed(self) -> dict[Any, Any]:
        """Where `Weighting` keeps what it has made of this history, for the signals that weigh alike."""
        return {}

    def in_order(self) -> Rows:
        """Each user's events as items, oldest first. An item appears as often as it was taken."""
        return Rows(
            self.first_event[self.pairs.indptr], self.sequence.item, np.ones(len(self.time), np.float32)
        )

    def newest(self, count: int) -> EventSequence:
        """The sequence of about so many of the newest events."""
        if len(self.time) <= count:
            return self.sequence
        return self.sequence.select(self.time[self.sequence.event] >= np.partition(self.time, -count)[-count])

    @cached_property
    def has_carts(self) -> bool:
        """Whether many items are taken together with others, and users have more occasions than one."""
        if not self.duration and (self.order == NO_ORDER).all():
            return False
        sizes = self.occasions.lengths()
        are_not_the_users = len(sizes) > 1.1 * np.count_nonzero(self.pairs.lengths())
        return bool(are_not_the_users and sizes[sizes > 1].sum() >= LEAST_TOGETHER * sizes.sum())

    @cached_property
    def occasions(self) -> Rows:
        """A row for each order, session or step, with its distinct items."""
        distinct, row = np.unique(self.sequence.occasion, return_inverse=True)
        return Rows.of_pairs(row, self.sequence.item, len(distinct))

    def recent_pairs(self, half_life: float) -> Rows:
        """`pairs`, each counting less the longer before its user's newest event it was last taken."""
        owners = self.pairs.owners()
        newest = filled(len(self), self.duration, np.int64)
        np.minimum.at(newest, owners, self.pair_age)
        decay = np.exp2((newest[owners] - self.pair_age) / half_life)
        return self.pairs.with_values(self.pairs.value * decay)

    def select(self, rows: np.ndarray) -> History:
        """Some of the users, in the order given. A row of -1 gives a guest with no events."""
        indptr, chosen = self.pairs.entries(rows)
        starts = self.first_event[chosen]
        first_event, events = ranges(starts, self.first_event[chosen + 1] - starts)
        pairs = Rows(indptr, self.pairs.column[chosen], self.pairs.value[chosen])
        users = np.where(rows >= 0, self.users[rows], GUEST)
        columns = self.time[events], self.order[events], self.place[events]
        return History(users, pairs, first_event, *columns, self.span, self.has_sessions)

    def with_baskets(self, baskets: History) -> History:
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
        place = np.concatenate([self.place, baskets.place])
        events = np.lexsort((time, place, event_pair))
        first_event = np.searchsorted(event_pair[events], np.arange(len(keys) + 1))
        pairs = pairs.with_values(weight)
        columns = time[events], order[events], place[events]
        return History(self.users, pairs, first_event, *columns, self.span, self.has_sessions, self)
