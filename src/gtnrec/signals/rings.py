"""The rings that cleaning found. Their pairs reach no other signal, and so no one else's list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.signals.base import ByItem, Signal, SparseSignal, Terms
from gtnrec.signals.weighting import WHOLE

LINKS = 50  # kept for each item


@dataclass(frozen=True, eq=False)
class RingTastes(SparseSignal):
    """What a ring's members take together, for them alone. They may be a club, with a taste of its own."""

    name = "rings"
    is_mixed = False

    of_user: Annotated[np.ndarray, ("users",)]  # the number of each one's ring, or 0
    of_item: ByItem

    @classmethod
    def of(cls, pushed: Interactions, of_user: np.ndarray, of_item: np.ndarray) -> Self:
        """From a log of the pushed pairs. A link is the share of one item's members who have the other."""
        from gtnrec.kernels.cpu.links import largest_of_product

        by_user = pushed.edges.with_values(np.ones(len(pushed.edge_item)))
        by_item = by_user.transposed(len(of_item))
        shares = by_item.with_values(1 / pushed.item_degree[by_item.owners()])
        return cls(largest_of_product(shares, by_user, LINKS), of_user, of_item)

    def user_side(self, history: History) -> Terms:
        pairs = history.pairs
        is_member = (history.users >= 0) & (self.of_user[history.users] > 0)
        is_pushed = (self.of_item[pairs.column] > 0) & is_member[pairs.owners()]
        return {
            WHOLE: (is_pushed / np.maximum(pairs.row_sums(is_pushed), 1)[pairs.owners()]).astype(np.float32)
        }

    def reason(self, term: str) -> str:
        return "item_to_item"


def pushed_pairs(log: Interactions, of_user: np.ndarray, of_item: np.ndarray) -> np.ndarray:
    """For each edge, whether it joins a member and an item of a ring: (pairs,)."""
    return (of_user > 0)[log.edge_user] & (of_item > 0)[log.edge_item]


def unpushed(log: Interactions, signals: Sequence[Signal]) -> Interactions:
    """A model's log without the pairs that its rings push."""
    for signal in signals:
        if isinstance(signal, RingTastes):
            return log.select_edges(~pushed_pairs(log, signal.of_user, signal.of_item))
    return log
