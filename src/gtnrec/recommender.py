"""A fitted model as users hold it: their own ids in, tables out. It needs no torch."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gtnrec import store
from gtnrec.data.interactions import Interactions
from gtnrec.data.vocabulary import Vocabulary
from gtnrec.errors import InputError
from gtnrec.evaluation.holdout import Holdout
from gtnrec.ranking.scorer import Lists, Scorer
from gtnrec.rows import Rows
from gtnrec.settings import Columns, check_number

LONGEST_LIST = 2**31 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Recommender:
    """Made by `gtnrec.fit` or `gtnrec.load`."""

    log: Interactions
    scorer: Scorer
    record: dict[str, Any]  # how it was fitted, as JSON values
    parameters: np.ndarray | None = None  # E_in, from which training can go on

    def recommend(self, users: Iterable[Any] | None = None, k: int = 10) -> pd.DataFrame:
        """Each user's best k unseen items: `user_id, item_id, score, rank`. `users=None` means all.

        A user with no history gets the most popular items, and the table then has a `fallback` column.
        """
        return _joined(self.recommend_blocks(users, k))

    def recommend_blocks(self, users: Iterable[Any] | None = None, k: int = 10) -> Iterator[pd.DataFrame]:
        """The rows of `recommend`, in blocks of bounded size."""
        check_number("k", k, 1, LONGEST_LIST)
        ids, rows = _look_up(self.log.users, users)
        indptr = self.scorer.history.indptr
        cold = (rows < 0) | (indptr[rows + 1] == indptr[rows])
        labelled = cold.any()
        for part, lists in self.scorer.stream(np.maximum(rows, 0), k):
            if labelled:
                lists.items[cold[part]], lists.scores[cold[part]] = self._popular.top_k(np.zeros(1, int), k)
            yield self._table("user_id", ids[part], lists, cold[part] if labelled else None)

    def similar(self, items: Iterable[Any] | None = None, k: int = 10) -> pd.DataFrame:
        """Each item's k nearest others: `target_item_id, item_id, score, rank`. `items=None` means all."""
        return _joined(self.similar_blocks(items, k))

    def similar_blocks(self, items: Iterable[Any] | None = None, k: int = 10) -> Iterator[pd.DataFrame]:
        """The rows of `similar`, in blocks of bounded size."""
        check_number("k", k, 1, LONGEST_LIST)
        if self.record["model"] == "popularity":
            raise InputError("A popularity model does not know which items are alike. Fit another model.")
        ids, rows = _look_up(self.log.items, items)
        if (rows < 0).any():
            raise InputError(f"The item {ids[rows < 0].tolist()[0]!r} is not in the model's log.")
        for part, lists in self._similarity.stream(rows, k):
            yield self._table("target_item_id", ids[part], lists)

    def evaluate(self, test: Any, k: int = 20, **columns: Any) -> dict[str, float]:
        """Metrics at k on a held-out log, with counts of the test rows that no list could have found."""
        from gtnrec.data.read import read_log

        check_number("k", k, 1, LONGEST_LIST)
        given: dict[str, Any] = {"time_col": "none"} | columns
        try:  # a test file may be laid out like the training log, or have plain names
            log, _ = read_log(test, Columns(**self.record["columns"] | given))
        except InputError:
            if not self.record["columns"]:
                raise
            log, _ = read_log(test, Columns(**given))
        holdout = Holdout.of(self.log, log)
        if not len(holdout.users):
            raise InputError("None of the test's users is in the model. Check the ids and the user column.")
        return {"k": k, **holdout.score(self.scorer.stream(holdout.users, k), k).means(), **holdout.counts()}

    def info(self) -> dict[str, Any]:
        """The model's size, its settings, and what `fit` found."""
        size = {"users": len(self.log.users), "items": len(self.log.items), "pairs": len(self.log.edge_item)}
        return size | copy.deepcopy(self.record)

    def save(self, path: str | Path) -> None:
        """Write one file, atomically. It holds the ids and each user's history."""
        log, scorer = self.log, self.scorer
        arrays = {"users": log.users.ids, "items": log.items.ids, "parameters": self.parameters}
        arrays |= {f"log.{name}": getattr(log, name) for name in _LOG_ARRAYS}
        arrays |= {name: getattr(scorer, name) for name in _SCORER_ARRAYS}
        for name in _SCORER_ROWS:
            arrays |= {f"{name}.{part}": array for part, array in getattr(scorer, name)._asdict().items()}
        store.write(path, {name: array for name, array in arrays.items() if array is not None}, self.record)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a saved model."""
        arrays, record = store.read(path)
        events: dict[str, Any] = {name: arrays.get(f"log.{name}") for name in _LOG_ARRAYS}
        log = Interactions(Vocabulary(arrays["users"]), Vocabulary(arrays["items"]), **events)
        parts: dict[str, Any] = {name: arrays[name] for name in _SCORER_ARRAYS}
        parts |= {name: Rows(*(arrays[f"{name}.{part}"] for part in Rows._fields)) for name in _SCORER_ROWS}
        return cls(log, Scorer(**parts), record, arrays.get("parameters"))

    def __repr__(self) -> str:
        return "<Recommender {model}: {users:,} users, {items:,} items>".format(**self.info())

    @cached_property
    def _popular(self) -> Scorer:
        return Scorer.of(Rows.empty(1), len(self.log.items), bias=self.log.item_degree.astype(np.float32))

    @cached_property
    def _similarity(self) -> Scorer:
        return self.scorer.similarity()

    def _table(
        self, key: str, ids: pd.Index, lists: Lists, fallback: np.ndarray | None = None
    ) -> pd.DataFrame:
        query, position = np.nonzero(lists.items >= 0)
        item = lists.items[query, position]
        table = {key: ids.take(query), "item_id": self.log.items.index.take(item)}
        table |= {"score": lists.scores[query, position], "rank": position + 1}
        if self.log.item_names is not None:
            table["item_name"] = self.log.item_names[item]
        if fallback is not None:
            table["fallback"] = fallback[query]
        return pd.DataFrame(table, copy=False)


_LOG_ARRAYS = "user", "item", "time", "weight", "item_names"
_SCORER_ARRAYS = "user_vectors", "item_vectors", "bias"
_SCORER_ROWS = "history", "neighbours"


def _look_up(vocabulary: Vocabulary, ids: Any) -> tuple[pd.Index, np.ndarray]:
    """The ids to show and their rows. A known id is shown as the log has it, an unknown one as given."""
    if ids is None:
        return vocabulary.index, np.arange(len(vocabulary))
    given = list(dict.fromkeys([ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids))
    rows = vocabulary.rows(given)
    shown = vocabulary.index.take(rows)
    if (rows < 0).any():
        shown = pd.Index(
            [id_ if row < 0 else known for id_, known, row in zip(given, shown, rows, strict=True)]
        )
    return shown, rows


def _joined(blocks: Iterator[pd.DataFrame]) -> pd.DataFrame:
    frames = list(blocks)
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
