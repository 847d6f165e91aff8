"""Lists and explanations as pandas tables, with users' own ids.

For one list pandas takes as long as the scoring, so this calls it as little as it can.
"""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from gtnrec.core.interactions import Interactions
from gtnrec.core.labels import Labels
from gtnrec.ranking.explanations import Reason
from gtnrec.ranking.ids import Ids
from gtnrec.ranking.reranking import Ranking
from gtnrec.ranking.scorer import Lists


class Frames:
    def __init__(self, log: Interactions) -> None:
        self.log = log
        # The last is the name of the row -1, which is an unknown item.
        self.names = None if log.item_names is None else Labels(np.append(log.item_names, ""))

    def of_lists(
        self,
        key: str,
        ids: Ids,
        lists: Lists,
        fallback: np.ndarray | None = None,
        seen: np.ndarray | None = None,
    ) -> pd.DataFrame:
        """A row for each item: `key, item_id, score, rank`, and perhaps `item_name, fallback, seen`."""
        query, item, score, rank = lists.entries()
        columns = {
            key: ids.labels.column(ids.places.take(query)),
            "item_id": self.log.items.labels.column(item),
            "score": score,
            "rank": rank,
        }
        if self.names is not None:
            columns["item_name"] = self.names.column(item)
        if fallback is not None:
            columns["fallback"] = fallback[query]
        if seen is not None:
            columns["seen"] = seen[query, rank - 1]
        return _table(columns)

    def of_ranking(self, users: Ids, items: Ids, ranking: Ranking, fallback: np.ndarray) -> pd.DataFrame:
        """As `of_lists`, from the user, the item and the fallback of each pair that was given."""
        users, items = users.select(ranking.pairs), items.select(ranking.pairs)
        columns = {
            "user_id": users.labels.column(users.places),
            "item_id": items.labels.column(items.places),
            "score": ranking.scores,
            "rank": ranking.ranks,
        }
        if self.names is not None:
            columns["item_name"] = self.names.column(items.rows)
        if fallback.any():
            columns["fallback"] = fallback[ranking.pairs]
        return _table(columns)

    def of_audiences(self, items: Ids, lists: Lists) -> pd.DataFrame:
        """From lists of users: `item_id, user_id, score, rank`, and perhaps `item_name`."""
        query, user, score, rank = lists.entries()
        columns = {
            "item_id": self.log.items.labels.column(items.rows[query]),
            "user_id": self.log.users.labels.column(user),
            "score": score,
            "rank": rank,
        }
        if self.names is not None:
            columns["item_name"] = self.names.column(items.rows[query])
        return _table(columns)

    def of_reasons(self, reasons: list[Reason]) -> pd.DataFrame:
        """A row for each reason: `signal, item_id, contribution`, and perhaps `item_name`."""
        table = pd.DataFrame(reasons, columns=Reason._fields).astype({"source": int, "contribution": float})
        source = table.pop("source").to_numpy()
        ids = pd.Series(self.log.items.ids[source])
        if ids.dtype.kind != "O":
            ids = ids.convert_dtypes()  # so that integers stay so beside a missing id
        table.insert(1, "item_id", ids.where(source >= 0))
        if self.log.item_names is not None:
            table["item_name"] = np.where(source >= 0, self.log.item_names[source], "")
        return table


def _table(columns: dict[str, Any]) -> pd.DataFrame:
    """From arrays that nothing else holds. `pd.DataFrame` would take three times as long to inspect them."""
    header, places = _layout(*columns)
    blocks = [each[None] if isinstance(each, np.ndarray) else each for each in columns.values()]
    index = pd.RangeIndex.from_range(range(len(columns["rank"])))
    return create_dataframe_from_blocks(list(zip(blocks, places, strict=True)), index, header.view())


@cache
def _layout(*names: str) -> tuple[pd.Index, list[np.ndarray]]:
    """The header of a table, and the place of each column."""
    return pd.Index(names), list(np.arange(len(names))[:, None])
