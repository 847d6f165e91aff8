"""Which items each list may hold. Filters apply before the top k, so they leave no gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gtnrec.core.arrays import placed
from gtnrec.core.console import counted
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import Vocabulary, texts, without_point
from gtnrec.io.logs.item_lists import RuleList


@dataclass(frozen=True, eq=False)
class Filter:
    """Items in one model's row numbers: some for every user, and some for particular users."""

    log: Interactions  # the model's
    shared: np.ndarray  # a flag for each item
    users: Vocabulary | None = None
    by_user: Rows | None = None  # a row for each of `users`
    unknown_items: Sequence[Any] = ()  # the ids that the model lacks
    unknown_users: Sequence[Any] = ()  # their rules still apply, to the fallback and to baskets

    @staticmethod
    def of(rules: RuleList, log: Interactions) -> Filter:
        rows, shared = log.items.rows(rules.items), np.zeros(len(log.items), bool)
        unknown = list(dict.fromkeys(rules.items[n] for n in np.flatnonzero(rows < 0).tolist()))
        spellings = _spellings(rules.users, log.users)
        if not spellings:
            shared[rows[rows >= 0]] = True
            return Filter(log, shared, unknown_items=unknown)
        named = Vocabulary(np.array(list(dict.fromkeys(spellings.values())), object))
        owner = named.rows(map(spellings.get, rules.users))
        shared[rows[(rows >= 0) & (owner < 0)]] = True
        own = (rows >= 0) & (owner >= 0)
        by_user = Rows.of_pairs(owner[own], rows[own], len(named))
        return Filter(log, shared, named, by_user, unknown, log.users.unknown(named.ids.tolist()))

    @staticmethod
    def of_rejections(log: Interactions) -> Filter | None:
        """The items that each user disliked or returned whole."""
        withdrawn = log.withdrawn
        if withdrawn is None:
            return None
        user = log.users.rows(withdrawn.users.ids.tolist())
        item = log.items.rows(withdrawn.items.ids.tolist())[withdrawn.edge_item]
        owner = withdrawn.edge_user
        still_liked = log.edges.select(user).holds(owner, item)
        rejected = (item >= 0) & ~still_liked
        by_user = Rows.of_pairs(owner[rejected], item[rejected], len(user))
        return Filter(log, np.zeros(len(log.items), bool), withdrawn.users, by_user)

    @cached_property
    def unshared(self) -> np.ndarray | None:
        """A flag for each item that is not for every user; None if that is all of them."""
        return ~self.shared if self.shared.any() else None

    @cached_property
    def places(self) -> np.ndarray:
        """For each of the model's users, their row of `by_user`, or -1."""
        assert self.users is not None
        rows = self.log.users.rows(self.users.ids.tolist())
        return placed(np.arange(1, len(rows) + 1), rows, len(self.log.users)) - 1

    def summary(self) -> str:
        text = f"{counted(int(self.shared.sum()), 'item')} for everyone"
        if self.users is not None and self.by_user is not None:
            text += f" and {counted(len(self.by_user.column), 'rule')} for {counted(len(self.users), 'user')}"
        if users := self.unknown_users:
            text += f"; {counted(len(users), 'unknown user')} among them, as {users[0]!r}"
        if items := self.unknown_items:
            text += f"; ignored {counted(len(items), 'id')} that the model lacks, as {items[0]!r}"
        return text


def _spellings(users: Sequence[Any], known: Vocabulary) -> dict[Any, str]:
    """For each user that rules name, the one way to write their id: the log's, if the log has it."""
    distinct = [user for user in dict.fromkeys(users) if user is not None]
    plain = [without_point(text.strip()) for text in texts(distinct)]
    rows = known.rows(distinct)
    rows = np.where(rows >= 0, rows, known.rows(plain))
    own = texts(known.ids[rows].tolist())
    return {user: own[n] if rows[n] >= 0 else plain[n] for n, user in enumerate(distinct)}


class Rules(NamedTuple):
    """What the filters leave for a batch of lists, in the form that the kernel takes."""

    open: np.ndarray | None = None  # (items,) whether every list may hold the item; None means all
    opened: Rows | None = None  # for each list, further items that it may hold
    denied: Rows | None = None  # and items that it may not

    def allowing(self, shared: np.ndarray, own: Rows | None) -> Rules:
        """Narrowed to the items that are flagged, and to each list's own. Only one filter may open items."""
        narrowed = Rules(shared, own, self.denied)
        return narrowed if self.open is None else narrowed.within(self.open)

    def denying(self, left: np.ndarray | None, own: Rows | None) -> Rules:
        """Narrowed to the items that are `left`, less each list's own. A denial beats a permission."""
        rules = self if left is None else self.within(left)
        if own is None or not len(own.column):
            return rules
        return rules._replace(denied=own if rules.denied is None else rules.denied.union(own))

    def within(self, items: np.ndarray) -> Rules:
        """Narrowed to the items where `items` is true."""
        opened = None if self.opened is None else self.opened.keep(items[self.opened.column])
        return Rules(items if self.open is None else self.open & items, opened, self.denied)

    def among(self, own: Rows, items: int) -> Rules:
        """Narrowed, for each list, to the items in its row of `own`."""
        return Rules(np.zeros(items, bool), own.keep(self.leaves(own)))

    def leaves(self, places: Rows) -> np.ndarray:
        """Whether each list may hold each item in its row of `places`: (entries,)."""
        is_left = np.ones(len(places.column), bool) if self.open is None else self.open[places.column]
        if self.opened is not None:
            is_left |= self.opened.holds(places.owners(), places.column)
        if self.denied is not None:
            is_left &= ~self.denied.holds(places.owners(), places.column)
        return is_left

    def select(self, lists: np.ndarray) -> Rules:
        opened = None if self.opened is None else self.opened.select(lists)
        denied = None if self.denied is None else self.denied.select(lists)
        return Rules(self.open, opened, denied)

    def spelled_out(self, lists: int) -> tuple[np.ndarray, Rows, Rows]:
        """With an empty array or empty rows in place of each None."""
        nothing = Rows.empty(lists)
        return _ALL_OPEN if self.open is None else self.open, self.opened or nothing, self.denied or nothing


NO_RULES, _ALL_OPEN = Rules(), np.zeros(0, bool)


class Caps(NamedTuple):
    """How many items of each group a list may hold. An item may be in several groups, or in none."""

    groups: Rows  # items × groups
    members: Rows  # groups × items
    quota: np.ndarray  # (groups,) int32

    @staticmethod
    def of(members: Rows, quota: np.ndarray, items: int) -> Caps:
        return Caps(members.transposed(items), members, quota.astype(np.int32))


NO_CAPS = Caps(Rows.empty(0), Rows.empty(0), np.zeros(0, np.int32))
