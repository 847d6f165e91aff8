"""Ids or names by row number, as the columns of pandas tables."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

# Up to so many texts are turned into Arrow's form anew, which is sooner done than Arrow's `take`.
FEW = 200


class Labels:
    def __init__(self, labels: np.ndarray | pd.Index) -> None:
        self.values, self._given = np.asarray(labels), labels

    @cached_property
    def index(self) -> pd.Index:
        return self._given if isinstance(self._given, pd.Index) else pd.Index(self._given)

    def column(self, rows: np.ndarray) -> Any:
        """The labels of some rows, as a NumPy array or as one of pandas' own kind."""
        whole = self._whole
        if type(whole) is not pd.arrays.ArrowStringArray or len(rows) > FEW:
            return whole.take(rows)
        return whole._from_sequence(self.values.take(rows), dtype=whole.dtype)

    @cached_property
    def _whole(self) -> Any:
        return self.index.values
