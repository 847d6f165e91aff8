"""What a shop's own table says about its items."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gtnrec.core.errors import InputError
from gtnrec.core.vocabulary import Vocabulary

MISSING = "na", "n/a", "#n/a", "nan", "null", "none", "-", ""
TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Each column has a value for each id: float64 with NaN where it is missing, or text with ""."""

    ids: np.ndarray = field(default_factory=lambda: np.zeros(0, object))
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    def select(self, rows: np.ndarray) -> Catalogue:
        return Catalogue(self.ids[rows], {name: values[rows] for name, values in self.columns.items()})

    def within(self, items: Vocabulary) -> Catalogue:
        """Only the rows of these items."""
        return self.select(items.rows(self.ids.tolist()) >= 0)

    def has(self, items: Vocabulary) -> np.ndarray:
        """For each of the items, whether it has a row here: (items,)."""
        return items.among(self.ids.tolist())

    def by_item(self, items: Vocabulary) -> dict[str, np.ndarray]:
        """Each column in the rows of `items`: (items,)."""
        rows, columns = items.rows(self.ids.tolist()), {}
        for name, values in self.columns.items():
            columns[name] = _blank(len(items), values)
            columns[name][rows[rows >= 0]] = values[rows >= 0]
        return columns

    def descriptions(self) -> Catalogue:
        """The columns of text, but for those of two values, such as "in stock" and "sold out"."""
        texts = {name: values for name, values in self.columns.items() if values.dtype == object}
        return Catalogue(self.ids, {name: each for name, each in texts.items() if len(set(each) - {""}) > 2})

    def updated(self, changes: Catalogue) -> Catalogue:
        """With the cells of `changes` in place of its own. Other rows and columns stay as they are."""
        if not len(self.ids):
            return changes
        ids = Vocabulary(self.ids).joined(Vocabulary(changes.ids))
        columns, rows = self.by_item(ids), ids.rows(changes.ids.tolist())
        for name, values in changes.columns.items():
            column = columns.setdefault(name, _blank(len(ids), values))
            column[rows] = values if values.dtype == column.dtype else as_numbers(values, name)
        return Catalogue(ids.ids, columns)


def as_numbers(texts: np.ndarray, column: str) -> np.ndarray:
    """Text as numbers, with NaN where one is missing. Yes and true are 1, and no and false are 0."""
    cells = pd.Series(texts, dtype=object).str.strip().str.lower()
    numbers = pd.to_numeric(cells, errors="coerce").astype(float).fillna(cells.map(TRUTHS))
    if len(odd := texts[(numbers.isna() & ~cells.isin(MISSING)).to_numpy()]):
        raise InputError(f"The column {column!r} must hold numbers here, and it has {odd[0][:40]!r}.")
    return numbers.to_numpy(np.float64)


def _blank(rows: int, like: np.ndarray) -> np.ndarray:
    return np.full(rows, "" if like.dtype == object else np.nan, like.dtype)
