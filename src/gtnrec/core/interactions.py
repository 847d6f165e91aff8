"""A log as arrays of row numbers, and the graph that it makes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gtnrec.core import timeline
from gtnrec.core.arrays import run_starts
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import Vocabulary

EVENT_COLUMNS = "user", "item", "time", "weight", "units", "order", "row"
NO_ORDER = -(2**62)
# This, and the square root on the other edges, were chosen on validation splits of Gowalla with noise.
SET_ASIDE_BELOW = 0.2


@dataclass(frozen=True, eq=False)
class Interactions:
    """Events sorted by user, item and time. All the events of one user and item make one edge."""

    users: Vocabulary
    items: Vocabulary
    user: np.ndarray  # int32 rows of `users`
    item: np.ndarray  # int32 rows of `items`
    time: np.ndarray | None = None  # int64 microseconds since 1970, UTC
    weight: np.ndarray | None = None  # float32, finite and above zero
    item_names: np.ndarray | None = None  # object array of str by item row; "" where there is none
    units: np.ndarray | None = None  # float32, as negatives.py defines them; None means one for each event
    order: np.ndarray | None = None  # int64, the same for the events of one order or session; or NO_ORDER
    has_sessions: bool = False  # whether those are sessions, whose events follow one another
    row: np.ndarray | None = None  # int64, each event's place in its table; kept only for baskets
    withdrawn: Interactions | None = None  # returns, dislikes and what they undid, with ids of their own
    edge_factor: np.ndarray | None = None  # on each edge's weight, as `trusting` sets it

    def __len__(self) -> int:
        return len(self.user)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def active_shape(self) -> tuple[int, int]:
        """How many users and items have an edge."""
        return int(np.count_nonzero(self.user_degree)), int(np.count_nonzero(self.item_degree))

    @property
    def columns(self) -> dict[str, Any]:
        """The arrays with a value for each event, of those that this log has."""
        return {name: values for name in EVENT_COLUMNS if (values := getattr(self, name)) is not None}

    @cached_property
    def is_negative(self) -> np.ndarray:
        """For each event, whether it is a return or a dislike. A settled log has none."""
        return np.zeros(len(self), bool) if self.units is None else self.units < 0

    def select(self, events: np.ndarray) -> Self:
        """The chosen events, in the order given, with every id keeping its row."""
        events = np.flatnonzero(events) if events.dtype == bool else events  # one scan for all columns
        chosen = {name: values[events] for name, values in self.columns.items()}
        return replace(self, edge_factor=None, **chosen)

    def select_edges(self, chosen: np.ndarray) -> Self:
        """Every event of the edges where `chosen` is true."""
        if chosen.all():
            return self
        return self.select(np.repeat(chosen, np.diff(self.edge_starts, append=len(self))))

    def trusting(self, trust: np.ndarray | None) -> Self:
        """The log that similarity is learned from, given each edge's reliability. None trusts all."""
        if trust is None:
            return self
        kept = trust >= SET_ASIDE_BELOW
        factor = np.sqrt(trust[kept])
        return replace(self.select_edges(kept), edge_factor=factor / factor.mean())

    def without(self, events: np.ndarray) -> Self:
        """Without the events where this is true, and without the users and items that had no others."""
        return self.select(~events)._numbered_anew(*self.ids_left_by(events)) if events.any() else self

    def ids_left_by(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each user and each item, whether it has no event at all or one where `events` is false."""
        users, items = (np.ones(size, bool) for size in self.shape)
        for kept, ends in ((users, self.user), (items, self.item)):
            kept[ends[events]] = False
            kept[ends[~events]] = True
        return users, items

    def with_ids(self, users: np.ndarray, items: np.ndarray) -> Self:
        """Only the users and items where these are true. The others' ids, names and events are gone."""
        return self.select(users[self.user] & items[self.item])._numbered_anew(users, items)

    def _numbered_anew(self, users: np.ndarray, items: np.ndarray) -> Self:
        """With only the ids where these are true, which include those of all events."""
        user_row, item_row = (np.cumsum(kept, dtype=np.int32) - 1 for kept in (users, items))
        return replace(
            self,
            users=Vocabulary(self.users.ids[users]),
            items=Vocabulary(self.items.ids[items]),
            user=user_row[self.user],
            item=item_row[self.item],
            item_names=None if self.item_names is None else self.item_names[items],
        )

    def renumbered(self, users: Vocabulary, items: Vocabulary, named: Interactions | None = None) -> Self:
        """In the rows of vocabularies that hold all its ids. `named` gives the names that this log lacks."""
        names = None
        for log in (named, self):
            if log is not None and log.item_names is not None:
                names = np.full(len(items), "", object) if names is None else names
                has_name = log.item_names != ""
                names[items.rows(log.items.ids[has_name].tolist())] = log.item_names[has_name]
        user = users.rows(self.users.ids.tolist())[self.user]
        item = items.rows(self.items.ids.tolist())[self.item]
        return replace(self, users=users, items=items, user=user, item=item, item_names=names)

    def labels(self, items: np.ndarray) -> list[str]:
        """What to call these items in a message: the id, and the name if there is one."""
        ids = self.items.ids[items].tolist()
        names = [""] * len(ids) if self.item_names is None else self.item_names[items]
        return [f"{id_} ({name})" if name else str(id_) for id_, name in zip(ids, names, strict=True)]

    def sorted(self) -> Self:
        """Put events that were given in any order into the order that this class requires."""
        pair = self.user.astype(np.int64) * len(self.items) + self.item
        return self.select(np.lexsort([key for key in (self.weight, self.time, pair) if key is not None]))

    @cached_property
    def edge_starts(self) -> np.ndarray:
        """The first event of each edge."""
        return np.flatnonzero(run_starts(self.user, self.item))

    @property
    def event_edge(self) -> np.ndarray:
        """The edge of each event."""
        return np.repeat(np.arange(len(self.edge_starts)), np.diff(self.edge_starts, append=len(self)))

    @cached_property
    def edge_user(self) -> np.ndarray:
        return self.user[self.edge_starts]

    @cached_property
    def edge_item(self) -> np.ndarray:
        return self.item[self.edge_starts]

    @cached_property
    def edges(self) -> Rows:
        """Users × items. An edge weighs log(1 + w / median w), scaled to mean 1, with w its events' sum.

        The filter adds 1 to each degree, so a weight's unit would otherwise change the model.
        """
        indptr = np.searchsorted(self.edge_user, np.arange(len(self.users) + 1, dtype=np.int32))
        weights = self.compressed(self.edge_total)
        return Rows(
            indptr, self.edge_item, weights if self.edge_factor is None else weights * self.edge_factor
        )

    def compressed(self, total: np.ndarray) -> np.ndarray:
        """What edges whose events' weights have these sums would weigh in this log."""
        if self.weight is None or not len(self):
            return np.ones(len(total), np.float32)
        median, mean = self._weight_scale
        return np.maximum(np.log1p(total / median) / mean, 1e-6).astype(np.float32)

    @cached_property
    def span(self) -> tuple[int, int]:
        """When the log begins, and its "now". Every statistic of time goes by these, not by single rows."""
        return (0, 0) if self.time is None else timeline.span(self.time)

    @property
    def edge_total(self) -> np.ndarray:
        """The sum of the weights of each edge's events."""
        if self.weight is None or not len(self):
            return np.ones(len(self.edge_item))
        return np.add.reduceat(self.weight, self.edge_starts, dtype=np.float64)

    @cached_property
    def _weight_scale(self) -> tuple[float, float]:
        median = np.median(total := self.edge_total)
        return median, np.log1p(total / median).mean()

    @property
    def user_degree(self) -> np.ndarray:
        """How many items each user has."""
        return self.edges.lengths()

    @cached_property
    def item_degree(self) -> np.ndarray:
        """How many users each item has."""
        return np.bincount(self.edge_item, minlength=len(self.items))
