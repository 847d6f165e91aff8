"""What is asked of a model. Python, the command, HTTP, `evaluate`, `compare` and the adapter all make one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gtnrec.core.arguments import argument, check_choice, check_flag, check_number
from gtnrec.core.arrays import filled
from gtnrec.core.errors import InputError
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import Vocabulary, id_list
from gtnrec.ranking.filters import NO_CAPS, NO_RULES, Caps, Filter, Rules
from gtnrec.settings import LONGEST_LIST

FALLBACKS = "popular", "trending"
# A varied list is chosen from a pool so many times as long, with at most so many more items.
POOL_FACTOR, POOL_SPARE = 5, 500
LONGEST_VARIED = 1000


class Ids(NamedTuple):
    """The users or the items that lists are wanted for."""

    rows: np.ndarray  # in the model; -1 where it lacks the id
    labels: pd.Index
    places: np.ndarray  # of each one's id in `labels`

    @staticmethod
    def of(vocabulary: Vocabulary, ids: Any) -> Ids:
        """None means all. A known id is shown as the log has it, and an unknown one as given."""
        if isinstance(ids, Ids):
            return ids
        if ids is None:
            return Ids.of_rows(vocabulary, np.arange(len(vocabulary)))
        given = id_list(ids)
        rows = vocabulary.rows(given)
        if -1 not in rows.tolist():
            return Ids.of_rows(vocabulary, rows)
        known = vocabulary.ids[rows].tolist()
        shown = [id_ if row < 0 else own for id_, own, row in zip(given, known, rows, strict=True)]
        has_guest = any(id_ is None for id_ in given)  # beside which pandas would turn integers to floats
        return Ids(rows, pd.Index(shown, object if has_guest else None), np.arange(len(rows)))

    @staticmethod
    def of_column(vocabulary: Vocabulary, ids: Sequence[Any]) -> tuple[Ids, np.ndarray]:
        """The distinct ones among ids that may repeat, and the place of each id among those."""
        distinct = Ids.of(vocabulary, ids)
        place = {id_: n for n, id_ in enumerate(dict.fromkeys(ids))}
        return distinct, np.array([place[id_] for id_ in ids], np.int64)

    @staticmethod
    def of_rows(vocabulary: Vocabulary, rows: np.ndarray) -> Ids:
        return Ids(rows, vocabulary.index, rows)

    @staticmethod
    def of_guests(count: int) -> Ids:
        return Ids(filled(count, -1, np.int64), _GUEST, np.zeros(count, np.int64))

    def select(self, chosen: slice | np.ndarray) -> Ids:
        return Ids(self.rows[chosen], self.labels, self.places[chosen])

    def tolist(self) -> list[Any]:
        return self.labels.take(self.places).tolist()


_GUEST = pd.Index([None], object)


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
        if self.users.labels is rules.log.users.index:
            return rules.by_user.select(rules.places[self.users.rows])
        return rules.by_user.select(rules.users.rows(self.users.tolist()))
