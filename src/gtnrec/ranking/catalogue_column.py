"""One column of the catalogue: the items that meet a condition on it, and the groups that its values make."""

import operator
import unicodedata
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from gtnrec.core.catalogue import MISSING, TRUTHS, as_numbers
from gtnrec.core.errors import InputError
from gtnrec.core.rows import Rows
from gtnrec.io.logs.conditions import Condition

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Column:
    """A cell of text may hold several tags, such as "Mugs|Gifts". Letter case plays no part."""

    def __init__(self, name: str, cells: np.ndarray, is_told: np.ndarray) -> None:
        self.name, self.cells = name, cells
        self.is_told = is_told  # an item that the catalogue lacks meets no condition on it

    def meets(self, condition: Condition) -> np.ndarray:
        """Whether each item meets the condition: (items,)."""
        if condition.operator in _ORDERS:
            return self._compared(condition) & self.is_told
        return (self._holds(condition) == (condition.operator == "=")) & self.is_told

    def _holds(self, condition: Condition) -> np.ndarray:
        """Whether each item's cell, or one of its tags, is one of the values: (items,)."""
        if self.cells.dtype != object:
            return pd.Index(self.cells).isin([self._number(value) for value in condition.values])
        codes, cells = self._distinct
        values = condition.values + condition.as_written
        wanted = {spelling for value in values for spelling in _spellings(_folded(value))}
        is_held = np.array(cells.isin(wanted))
        is_held[self._tags.index[self._tags.isin(wanted)]] = True
        return is_held[codes]

    def _compared(self, condition: Condition) -> np.ndarray:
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


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _spellings(value: str) -> list[str]:
    """A table may write 1 as "1.0", "yes" or "true". Only a whole word is a truth: "N" may be a size."""
    truths = {word: str(int(truth)) for word, truth in TRUTHS.items() if len(word) > 1}
    number = truths.get(value, value).removesuffix(".0")
    if not number.isdecimal():
        return [value]
    return [number, f"{number}.0", *(word for word, truth in TRUTHS.items() if str(int(truth)) == number)]
