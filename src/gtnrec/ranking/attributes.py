"""The catalogue as `where` and `max_per` read it. Conditions are parsed, and never run as code."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from gtnrec.core.arguments import argument, check_number
from gtnrec.core.catalogue import Catalogue
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import texts
from gtnrec.io.logs.conditions import Condition
from gtnrec.io.tables.headers import key
from gtnrec.ranking.catalogue_column import Column
from gtnrec.ranking.filters import NO_CAPS, NO_RULES, Caps, Rules
from gtnrec.settings import LONGEST_LIST

KEPT = 32  # of the latest conditions and caps, as a server gets the same ones time and again


class Attributes:
    """The columns of `Recommender.items`."""

    def __init__(self, log: Interactions, catalogue: Catalogue) -> None:
        self._log, self._catalogue = log, catalogue
        self._kept: dict[Any, Any] = {}

    def rules(self, where: str | Iterable[str] | None) -> Rules:
        """The items that meet all the conditions."""
        if where is None:
            return NO_RULES
        if isinstance(where, Mapping) or not isinstance(where, Iterable):
            raise InputError(f"{argument('where')} takes conditions such as 'price<10', not {where!r}.")
        given = (where,) if isinstance(where, str) else tuple(map(str, where))
        if not given:
            return NO_RULES
        if (rules := self._kept.get(given)) is None:
            conditions = (Condition.parse(text, argument("where")) for text in given)
            meets = [self._column(each.column, "where").meets(each) for each in conditions]
            rules = self._keep(given, Rules(np.logical_and.reduce(meets)))
        return rules

    def caps(self, max_per: Mapping[str, int] | str | Iterable[str] | None) -> Caps:
        """From `{column: most}`, or from texts such as "brand=2"."""
        limits = () if max_per is None else _limits(max_per)
        if not limits:
            return NO_CAPS
        if (caps := self._kept.get(limits)) is None:
            members = [self._column(name, "max_per").groups for name, _ in limits]
            quota = np.repeat([most for _, most in limits], [each.n_rows for each in members])
            caps = self._keep(limits, Caps.of(Rows.stacked(members), quota, len(self._log.items)))
        return caps

    def _keep(self, asked: Any, answer: Any) -> Any:
        self._kept = dict(list(self._kept.items())[-KEPT:]) | {asked: answer}
        return answer

    def _column(self, name: str, option: str) -> Column:
        columns = self._columns
        found = [name] if name in columns else [own for own in columns if key(own) == key(name) != ""]
        if len(found) == 1:
            return columns[found[0]]
        names = ", ".join(repr(own[:60]) for own in list(columns)[:100])
        hint = "" if self._catalogue.columns else " Give `fit` or `update` a table of item features for more."
        raise InputError(
            f"{argument(option)}: there is no column {name[:60]!r}. The columns are {names}.{hint}"
        )

    @cached_property
    def _columns(self) -> dict[str, Column]:
        log, everyone = self._log, np.ones(len(self._log.items), bool)
        own = {"item_id": np.array(texts(log.items.ids.tolist()), object), "item_name": log.item_names}
        columns = {name: Column(name, cells, everyone) for name, cells in own.items() if cells is not None}
        is_told = self._catalogue.has(log.items)
        given = self._catalogue.by_item(log.items).items()
        return columns | {name: Column(name, cells, is_told) for name, cells in given if name not in columns}


def _limits(max_per: Any) -> tuple[tuple[str, int], ...]:
    option, limits = argument("max_per"), []
    if isinstance(max_per, Mapping):
        limits = [(str(name), most) for name, most in max_per.items()]
    else:
        for text in max_per if isinstance(max_per, list | tuple) else [max_per]:
            name, _, most = (part.strip() for part in str(text).rpartition("="))
            if not name or not most.isdecimal() or len(most) > 20:
                raise InputError(f"{option} takes a column and a number, such as 'brand=2', not {text!r}.")
            limits.append((name, int(most)))
    for _, most in limits:
        check_number("max_per", most, 1, LONGEST_LIST)
    return tuple(limits)
