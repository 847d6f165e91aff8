"""Ids or names by row number, as the columns of pandas tables."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

# Up to so many texts are turned into Arrow's form anew, which is sooner done than Arrow's `take`.
FEW = 200


class Labels:
    def __init__(self, values: np.ndarray, dtype: type | None = None) -> None:
        """Without a `dtype`, pandas chooses the one that suits the values."""
        self.values, self._dtype = values, dtype

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.values, self._dtype)

    def column(self, rows: np.ndarray) -> Any:
        """The labels of some rows, as a NumPy array or as one of pandas' own kind."""
        whole = self._whole
        if type(whole) is not pd.arrays.ArrowStringArray or len(rows) > FEW:
            return whole.take(rows)
        return whole._from_sequence(self.values.take(rows), dtype=whole.dtype)

    @cached_property
    def _whole(self) -> Any:
        return self.index.values
