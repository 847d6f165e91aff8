"""The catalogue as `where` and `max_per` read it. Conditions are parsed, and never run as code."""

import operator
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gtnrec.core.arguments import argument, check_number
from gtnrec.core.catalogue import MISSING, TRUTHS, Catalogue, as_numbers
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import texts
from gtnrec.io.logs.conditions import Condition
from gtnrec.io.tables.headers import key
from gtnrec.ranking.filters import NO_CAPS, NO_RULES, Caps, Rules
from gtnrec.settings import LONGEST_LIST

KEPT = 32  # of the latest conditions and caps, as a server gets the same ones time and again
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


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
            meets = [self._meeting(Condition.parse(text, argument("where"))) for text in given]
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

    def _meeting(self, condition: Condition) -> np.ndarray:
        column = self._column(condition.column, "where")
        if condition.operator in _ORDERS:
            return column.compared(condition) & column.is_told
        return (column.holds(condition) == (condition.operator == "=")) & column.is_told

    def _column(self, name: str, option: str) -> _Column:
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
    def _columns(self) -> dict[str, _Column]:
        log, everyone = self._log, np.ones(len(self._log.items), bool)
        own = {"item_id": np.array(texts(log.items.ids.tolist()), object), "item_name": log.item_names}
        columns = {name: _Column(name, cells, everyone) for name, cells in own.items() if cells is not None}
        is_told = self._catalogue.has(log.items)
        given = self._catalogue.by_item(log.items).items()
        return columns | {name: _Column(name, cells, is_told) for name, cells in given if name not in columns}


class _Column:
    """A cell of text may hold several tags, such as "Mugs|Gifts". Letter case plays no part."""

    def __init__(self, name: str, cells: np.ndarray, is_told: np.ndarray) -> None:
        self.name, self.cells = name, cells
        self.is_told = is_told  # an item that the catalogue lacks meets no condition on it

    def holds(self, condition: Condition) -> np.ndarray:
        """Whether each item's cell, or one of its tags, is one of the values: (items,)."""
        if self.cells.dtype != object:
            return pd.Index(self.cells).isin([self._number(value) for value in condition.values])
        codes, cells = self._distinct
        values = condition.values + condition.as_written
        wanted = {spelling for value in values for spelling in _spellings(_folded(value))}
        is_held = np.array(cells.isin(wanted))
        is_held[self._tags.index[self._tags.isin(wanted)]] = True
        return is_held[codes]

    def compared(self, condition: Condition) -> np.ndarray:
        """Whether each item's cell is in order with a number or a date: (items,). An empty one is not."""
        compare, bound = _ORDERS[condition.operator], condition.values[0]
        if self.cells.dtype != object:
            return compare(self.cells, self._number(bound))
        codes, cells = self._distinct
        if not condition.is_on_dates:
            return compare(as_numbers(cells.to_numpy(), self.name), float(bound))[codes]
        times = pd.to_datetime(cells.str.upper(), format="ISO8601", errors="coerce", utc=True)
        if len(odd := cells[times.isna() & ~cells.isin(MISSING)]):
            raise InputError(
                f"Cannot test {condition.text!r}: the column holds {odd.iloc[0][:40]!r}, not a date like it."
            )
        limit = pd.to_datetime(bound, errors="coerce", format="ISO8601", utc=True)
        if pd.isna(limit):
            raise InputError(f"Cannot test {condition.text!r}: there is no such date.")
        return compare(times if ":" in bound else times.dt.floor("D"), limit).to_numpy()[codes]

    @cached_property
    def groups(self) -> Rows:
        """A row for each value or tag, with the items that have it. An empty cell is in no group."""
        if self.cells.dtype != object:
            group, values = pd.factorize(self.cells)
            return Rows.of_pairs(group[group >= 0], np.flatnonzero(group >= 0), len(values))
        codes, cells = self._distinct
        tags = self._tags[~self._tags.isin(MISSING)]
        group, values = pd.factorize(tags)
        return Rows.of_pairs(tags.index.to_numpy(), group, len(cells)).select(codes).transposed(len(values))

    def _number(self, text: str) -> float:
        with suppress(ValueError):
            return np.nan if _folded(text) in MISSING else float(TRUTHS.get(_folded(text), text))
        raise InputError(f"The column {self.name!r} holds numbers, and {text[:40]!r} is not one.")

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, pd.Series]:
        """Each item's place among the distinct cells, and those."""
        codes, cells = pd.factorize(self.cells)
        return codes, pd.Series([_folded(cell) for cell in cells], dtype=object)

    @cached_property
    def _tags(self) -> pd.Series:
        """Each tag, under the place of its distinct cell. Commas part tags if most parts are shared."""
        cells = self._distinct[1]
        for mark in "|;," if self.name != "item_id" else "":
            if (has_mark := cells.str.contains(mark, regex=False)).any():
                tags = cells.str.split(mark, regex=False).explode().str.strip()
                if mark == "|" or tags.duplicated(keep=False)[has_mark].mean() > 0.5:
                    return tags
        return cells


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


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _spellings(value: str) -> list[str]:
    """A table may write 1 as "1.0", "yes" or "true". Only a whole word is a truth: "N" may be a size."""
    truths = {word: str(int(truth)) for word, truth in TRUTHS.items() if len(word) > 1}
    number = truths.get(value, value).removesuffix(".0")
    if not number.isdecimal():
        return [value]
    return [number, f"{number}.0", *(word for word, truth in TRUTHS.items() if str(int(truth)) == number)]
