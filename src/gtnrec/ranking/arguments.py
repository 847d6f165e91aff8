"""Reading the arguments of `Recommender`'s methods, which hold users' own ids, into a `Request`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.arrays import filled
from gtnrec.core.catalogue import Catalogue
from gtnrec.core.errors import InputError
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import id_list
from gtnrec.io.logs.item_lists import read_rules
from gtnrec.io.logs.reading import Reading
from gtnrec.ranking.attributes import Attributes
from gtnrec.ranking.filters import Filter
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.request import Request


class Requests:
    """For one model. `reading` is how its log was read, and `span` is as in `History`."""

    def __init__(
        self, log: Interactions, catalogue: Catalogue, reading: Reading, span: tuple[int, int]
    ) -> None:
        self.attributes = Attributes(log, catalogue)
        self._log, self._reading, self._span = log, reading, span

    def for_users(
        self,
        users: Iterable[Any] | Ids | None = None,
        k: int = 10,
        *,
        basket: Iterable[Any] | None = None,
        baskets: Any = None,
        allow: Any = None,
        deny: Any = None,
        include_seen: bool = False,
        only_seen: bool = False,
        fallback: str = "popular",
        where: str | Iterable[str] | None = None,
        max_per: Mapping[str, int] | list[str] | None = None,
        variety: float = 0.0,
    ) -> Request:
        """From the arguments of `recommend`."""
        ids, history = self._with_baskets(users, basket, baskets)
        filters = self.filter(allow), self.filter(deny)
        rules, caps = self.attributes.rules(where), self.attributes.caps(max_per)
        return Request(ids, k, history, *filters, rules, include_seen, fallback, only_seen, caps, variety)

    def for_similar(self, items: Iterable[Any] | None, k: int, **shape: Any) -> Request:
        """`shape` has the filters, conditions, caps and variety."""
        request = self.for_users(self.known_items(items), k, **shape)
        for found in (request.allow, request.deny):
            if found is not None and found.users is not None:
                raise InputError(
                    "`similar` has no user, so it takes no per-user rules. Give a list of items."
                )
        return request

    def known_items(self, items: Iterable[Any] | None) -> Ids:
        """None means all. An item that the model lacks is an error."""
        ids = Ids.of(self._log.items, items)
        if ids.labels is not self._log.items.labels:
            raise InputError(f"The item {ids.select(ids.rows < 0).tolist()[0]!r} is not in the model's log.")
        return ids

    def filter(self, source: Any) -> Filter | None:
        if source is None:
            return None
        if not isinstance(source, Filter):
            return Filter.of(read_rules(source, self._log.items, self._reading), self._log)
        if source.log.items is not self._log.items:
            raise InputError("This filter was read for another model. Read it again with `model.filter`.")
        return source

    def _with_baskets(
        self, users: Any, basket: Iterable[Any] | None, baskets: Any
    ) -> tuple[Ids, History | None]:
        known = self._log.users
        if baskets is None:
            if basket is None:
                return Ids.of(known, users), None
            return Ids.of_guests(1) if users is None else Ids.of(known, users), self._one_basket(basket)
        if basket is not None:
            raise InputError(f"Give {argument('basket')} or {argument('baskets')}, not both.")

        from gtnrec.io.logs.baskets import read_baskets

        owners, every_basket = read_baskets(baskets, self._log, self._reading, self._span)
        ids = Ids.of(known, owners.ids if users is None else users)
        return ids, every_basket.select(owners.rows(ids.tolist()))

    def _one_basket(self, items: Iterable[Any]) -> History | None:
        """Those of the items that the model knows, or None if it knows none."""
        rows = self._log.items.rows(id_list(items, keeps_repeats=True))
        known = rows[rows >= 0]
        if not len(known):
            return None
        basket = Rows(np.array([0, len(known)]), known, filled(len(known), 1, np.float32))
        has_no_order = isinstance(items, set | frozenset)
        return History.of_baskets(basket, self._span, np.ones(len(known), np.int64) if has_no_order else None)
