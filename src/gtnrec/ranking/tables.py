"""From users' ids to row numbers, and from lists back to tables.

For one list pandas takes as long as the scoring, so this calls it as little as it can.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gtnrec.data.filters import listed
from gtnrec.data.interactions import Interactions
from gtnrec.data.vocabulary import Vocabulary
from gtnrec.ranking.scorer import Lists


class Asked(NamedTuple):
    """The users or items that lists were asked for."""

    rows: np.ndarray  # -1 where unknown
    labels: pd.Index
    places: np.ndarray  # of each one's id in `labels`

    @staticmethod
    def of(vocabulary: Vocabulary, ids: Any) -> "Asked":
        """None means all. A known id is shown as the log has it, and an unknown one as given."""
        if ids is None:
            return Asked(rows := np.arange(len(vocabulary)), vocabulary.index, rows)
        rows = vocabulary.rows(given := listed(ids))
        if -1 not in rows.tolist():
            return Asked(rows, vocabulary.index, rows)
        known = vocabulary.ids[rows].tolist()
        shown = [id_ if row < 0 else own for id_, own, row in zip(given, known, rows, strict=True)]
        has_guest = any(id_ is None for id_ in given)  # beside which pandas would turn integers to floats
        return Asked(rows, pd.Index(shown, object if has_guest else None), np.arange(len(rows)))

    def part(self, chosen: slice | np.ndarray) -> "Asked":
        return Asked(self.rows[chosen], self.labels, self.places[chosen])

    def ids(self) -> list[Any]:
        return self.labels.take(self.places).tolist()


class Tables:
    def __init__(self, log: Interactions) -> None:
        self.items = log.items.index
        self.names = None if log.item_names is None else pd.Index(log.item_names)

    def of(self, key: str, asked: Asked, lists: Lists, fallback: np.ndarray | None = None) -> pd.DataFrame:
        query, position = filled = (lists.items >= 0).nonzero()
        item = lists.items[filled]
        columns = {key: asked.labels.array.take(asked.places[query]), "item_id": self.items.array.take(item)}
        columns |= {"score": lists.scores[filled], "rank": position + 1}
        if self.names is not None:
            columns["item_name"] = self.names.array.take(item)
        if fallback is not None:
            columns["fallback"] = fallback[query]
        table = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
        table.columns = _header(*columns).view()
        return table


@cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)
