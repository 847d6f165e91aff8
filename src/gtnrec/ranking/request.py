"""What is asked of a model. Python, the command, HTTP, `evaluate`, `compare` and the adapter all make one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gtnrec.core.arguments import argument, check_choice, check_flag, check_number
from gtnrec.core.errors import InputError
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.ranking.filters import NO_CAPS, NO_RULES, Caps, Filter, Rules
from gtnrec.ranking.ids import Ids
from gtnrec.settings import LONGEST_LIST

FALLBACKS = "popular", "trending"
# A varied list is chosen from a pool so many times as long, with at most so many more items.
POOL_FACTOR, POOL_SPARE = 5, 500
LONGEST_VARIED = 1000


@dataclass(eq=False)
class Request:
    """A list of k items for each of some users. For `similar`, the "users" are items."""

    users: Ids
    k: int
    baskets: History | None = None  # what each user has just taken; or one row, which all share
    allow: Filter | None = None
    deny: Filter | None = None
    rules: Rules = NO_RULES  # which narrow the filters further; they open no item
    include_seen: bool = False
    fallback: str = "popular"
    only_seen: bool = False  # which implies `include_seen`
    caps: Caps = NO_CAPS
    variety: float = 0.0

    def __post_init__(self) -> None:
        check_number("k", self.k, 1, LONGEST_LIST)
        check_flag("include_seen", self.include_seen)
        check_choice("fallback", self.fallback, FALLBACKS)
        check_flag("only_seen", self.only_seen)
        check_number("variety", self.variety, 0.0, 1.0)
        if self.variety and self.k > LONGEST_VARIED:
            raise InputError(f"{argument('variety')} is for lists of at most {LONGEST_VARIED:,} items.")
        self.k, self.include_seen = int(self.k), self.include_seen or self.only_seen

    def __len__(self) -> int:
        return len(self.users.rows)

    @property
    def is_plain(self) -> bool:
        """Whether it asks for one list, and gives nothing but its length. Such a list takes a shorter way."""
        is_open = self.allow is None and self.deny is None and self.rules is NO_RULES and self.caps is NO_CAPS
        is_usual = (
            self.baskets is None and self.fallback == "popular" and not (self.include_seen or self.variety)
        )
        return is_open and is_usual and len(self.users.rows) == 1

    @property
    def pool(self) -> int:
        """How many of the best items each list is chosen from."""
        return min(POOL_FACTOR * self.k, self.k + POOL_SPARE) if self.variety else self.k

    def select(self, rows: np.ndarray) -> Request:
        """The same request for some of its users."""
        baskets = self.baskets
        if baskets is not None:
            baskets = baskets.select(rows if len(baskets) > 1 else np.zeros_like(rows))
        users, rules = self.users.select(rows), self.rules.select(rows)
        return replace(self, users=users, baskets=baskets, rules=rules)

    @cached_property
    def has_basket(self) -> np.ndarray:
        """Whether each user has a basket with an item in it: (users,)."""
        has_basket = np.zeros(len(self), bool)
        if self.baskets is not None:
            has_basket[:] = self.baskets.pairs.lengths() > 0
        return has_basket

    @cached_property
    def wants_next(self) -> np.ndarray:
        """Whether each user's basket was just taken, and is not a history of the past: (users,)."""
        wants_next = self.has_basket.copy()
        if self.baskets is not None and not self.baskets.place.all():
            sequence = self.baskets.sequence
            wants_next &= (
                np.bincount(sequence.user, self.baskets.place[sequence.event], len(self.baskets)) > 0
            )
        return wants_next

    def all_rules(self, rejections: Filter | None = None) -> Rules:
        """What its filters and its rules leave, less the items that each user rejected."""
        rules = self.rules
        if self.allow is not None:
            rules = rules.allowing(self.allow.shared, self._own(self.allow))
        for deny in (self.deny, rejections):
            if deny is not None:
                rules = rules.denying(deny.unshared, self._own(deny))
        return rules

    def _own(self, rules: Filter) -> Rows | None:
        """Each user's particular items in a filter. Ids are looked up only if there is a stranger."""
        if rules.users is None or rules.by_user is None:
            return None
        if self.users.labels is rules.log.users.labels:
            return rules.by_user.select(rules.places[self.users.rows])
        return rules.by_user.select(rules.users.rows(self.users.tolist()))
