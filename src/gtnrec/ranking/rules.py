"""Which items each of some lists may hold. Rules apply before the top k, so they leave no gaps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gtnrec.rows import Rows

if TYPE_CHECKING:
    from gtnrec.data.filters import Filter


class Rules(NamedTuple):
    open: np.ndarray | None = None  # for each item, whether every list may hold it; None means all
    opened: Rows | None = None  # for each list, further items that it may hold
    denied: Rows | None = None  # and items that it may not

    @staticmethod
    def of(users: Sequence[Any], allow: "Filter | None", *denials: "Filter | None") -> "Rules":
        """For lists of the users with these ids. None is a guest. A denial beats a permission."""
        rules = NO_RULES if allow is None else Rules(allow.shared, allow.own(users))
        for deny in filter(None, denials):
            if deny.shared.any():
                rules = rules.within(~deny.shared)
            own, before = deny.own(users), rules.denied
            rules = rules._replace(denied=before.union(own) if before and own else before or own)
        return rules

    def within(self, items: np.ndarray) -> "Rules":
        """Narrowed to the items where `items` is true."""
        opened = self.opened and self.opened.keep(items[self.opened.column])
        return Rules(items if self.open is None else self.open & items, opened, self.denied)

    def select(self, lists: np.ndarray) -> "Rules":
        return Rules(self.open, *(rows and rows.select(lists) for rows in (self.opened, self.denied)))


NO_RULES = Rules()
