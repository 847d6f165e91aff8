"""What a shop's own table says about its items."""

from dataclasses import dataclass, field

import numpy as np

from gtnrec.core.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Each column has a value for each id: float64 with NaN where it is missing, or text with ""."""

    ids: np.ndarray = field(default_factory=lambda: np.zeros(0, object))
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    def within(self, items: Vocabulary) -> "Catalogue":
        """Only the rows of these items."""
        kept = items.rows(self.ids.tolist()) >= 0
        return Catalogue(self.ids[kept], {name: values[kept] for name, values in self.columns.items()})

    def by_item(self, items: Vocabulary) -> dict[str, np.ndarray]:
        """Each column in the rows of `items`: (items,)."""
        rows = Vocabulary(self.ids).rows(items.ids.tolist())
        columns = {}
        for name, values in self.columns.items():
            missing = "" if values.dtype == object else np.nan
            columns[name] = np.where(rows >= 0, values[rows], missing)
        return columns
