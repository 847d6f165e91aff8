"""The one mapping between users' own ids and row numbers."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Distinct ids in row order: an array of integers or floats, or an object array of str."""

    ids: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def rows(self, ids: Iterable[Any]) -> np.ndarray:
        """The row of each id, or -1. Ids match by their text, so "17" finds 17 and 17.0, but not "017"."""
        find = self._row_by_text.get
        return np.array([find(_text(id_), -1) for id_ in ids], dtype=np.int32)

    def unknown(self, ids: Sequence[Any]) -> list[Any]:
        """Those of the ids that have no row."""
        return [id_ for id_ in ids if _text(id_) not in self._row_by_text]

    def joined(self, other: "Vocabulary") -> "Vocabulary":
        """With the other's new ids, in the order of a log that held both. Numbers stay so if all can."""
        new = other.ids[self.rows(other.ids.tolist()) < 0]
        if not len(new):
            return self
        texts = [str(_text(id_)) for id_ in (*self.ids.tolist(), *new.tolist())]
        ids = np.array(sorted(texts, key=lambda text: (len(text), text)), object)
        for dtype in () if self.ids.dtype == object else (self.ids.dtype, np.dtype(np.int64)):
            with suppress(ValueError, OverflowError):
                if list(map(_text, (numbers := ids.astype(dtype)).tolist())) == ids.tolist():
                    return Vocabulary(numbers)
        return Vocabulary(ids)

    @cached_property
    def index(self) -> pd.Index:
        """The ids in the form that tables are quickest to build from."""
        return pd.Index(self.ids)

    @cached_property
    def _row_by_text(self) -> dict[str | None, int]:
        return {_text(id_): row for row, id_ in enumerate(self.ids.tolist())}


def _text(id_: Any) -> str | None:
    if id_ is None or isinstance(id_, str):  # None is a guest, and never the id "None"
        return id_
    # pandas turns a column of integers into floats as soon as one value is missing.
    return str(int(id_)) if isinstance(id_, float | np.floating) and id_.is_integer() else str(id_)
