"""A log as arrays of row numbers, and the graph that it makes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gtnrec.data.vocabulary import Vocabulary
from gtnrec.rows import Rows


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

    def __len__(self) -> int:
        return len(self.user)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def active_shape(self) -> tuple[int, int]:
        """How many users and items have an edge."""
        return int(np.count_nonzero(np.diff(self.edges.indptr))), int(np.count_nonzero(self.item_degree))

    def select(self, events: np.ndarray) -> Self:
        """The chosen events, in the order given, with every id keeping its row."""
        return replace(
            self,
            user=self.user[events],
            item=self.item[events],
            time=None if self.time is None else self.time[events],
            weight=None if self.weight is None else self.weight[events],
        )

    def select_edges(self, chosen: np.ndarray) -> Self:
        """Every event of the edges where `chosen` is true."""
        if chosen.all():
            return self
        return self.select(np.repeat(chosen, np.diff(self.edge_starts, append=len(self))))

    def sorted(self) -> Self:
        """Put events that were given in any order into the order that this class requires."""
        pair = self.user.astype(np.int64) * len(self.items) + self.item
        return self.select(np.lexsort([key for key in (self.weight, self.time, pair) if key is not None]))

    @cached_property
    def edge_starts(self) -> np.ndarray:
        """The first event of each edge."""
        new = np.ones(len(self), dtype=bool)
        new[1:] = (self.user[1:] != self.user[:-1]) | (self.item[1:] != self.item[:-1])
        return np.flatnonzero(new)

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
        return Rows(indptr, self.edge_item, self.compressed(self._edge_total))

    def compressed(self, total: np.ndarray) -> np.ndarray:
        """What edges whose events' weights have these sums would weigh in this log."""
        if self.weight is None or not len(self):
            return np.ones(len(total), np.float32)
        median, mean = self._weight_scale
        return np.maximum(np.log1p(total / median) / mean, 1e-6).astype(np.float32)

    @cached_property
    def edge_time(self) -> np.ndarray:
        """The time of each edge's last event."""
        assert self.time is not None
        return np.maximum.reduceat(self.time, self.edge_starts)

    @property
    def _edge_total(self) -> np.ndarray:
        if self.weight is None or not len(self):
            return np.ones(len(self.edge_item))
        return np.add.reduceat(self.weight, self.edge_starts, dtype=np.float64)

    @cached_property
    def _weight_scale(self) -> tuple[float, float]:
        median = np.median(total := self._edge_total)
        return median, np.log1p(total / median).mean()

    @cached_property
    def item_degree(self) -> np.ndarray:
        """How many users each item has."""
        return np.bincount(self.edge_item, minlength=len(self.items))
