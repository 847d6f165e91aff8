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
from gtnrec.data.filters import Filter, listed, read_filter
from gtnrec.data.interactions import Interactions
from gtnrec.data.vocabulary import Vocabulary
from gtnrec.errors import InputError
from gtnrec.evaluation.holdout import Holdout
from gtnrec.export import export
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.reasons import Reason, reasons
from gtnrec.ranking.rules import NO_RULES, Rules
from gtnrec.ranking.scorer import Lists, Scorer
from gtnrec.ranking.tables import Asked, Tables
from gtnrec.rows import Rows
from gtnrec.settings import check_number

LONGEST_LIST = 2**31 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Recommender:
    """Made by `gtnrec.fit` or `gtnrec.load`."""

    log: Interactions
    scorer: Scorer
    record: dict[str, Any]  # how it was fitted, as JSON values
    parameters: np.ndarray | None = None  # E_in, from which training can go on

    def recommend(
        self,
        users: Iterable[Any] | None = None,
        k: int = 10,
        *,
        basket: Iterable[Any] | None = None,
        allow: Any = None,
        deny: Any = None,
        include_seen: bool = False,
        fallback: str = "popular",
    ) -> pd.DataFrame:
        """Each user's best k unseen items: `user_id, item_id, score, rank`.

        `users=None` means all, or one guest if there is a `basket`: items that the users have just taken.
        `allow` and `deny` are anything that `filter` takes. A user of whom nothing is known gets the
        "popular" or "trending" items, and the table then has a `fallback` column.
        """
        filters = {"allow": allow, "deny": deny, "include_seen": include_seen, "fallback": fallback}
        return _joined(self.recommend_blocks(users, k, basket=basket, **filters))

    def recommend_blocks(
        self,
        users: Iterable[Any] | None = None,
        k: int = 10,
        *,
        basket: Iterable[Any] | None = None,
        allow: Any = None,
        deny: Any = None,
        include_seen: bool = False,
        fallback: str = "popular",
    ) -> Iterator[pd.DataFrame]:
        """The rows of `recommend`, in blocks of bounded size."""
        check_number("k", k, 1, LONGEST_LIST)
        self.ranker.fallback(fallback)
        asked = Asked.of(self.log.users, [None] if users is None and basket is not None else users)
        allow, deny, one_basket = self.filter(allow), self.filter(deny), self.basket(basket)
        cold = self.ranker.cold(asked.rows, one_basket)
        labelled = np.count_nonzero(cold)
        for part in self.scorer.blocks(len(cold), k):
            block = asked.part(part)
            baskets = one_basket and one_basket.select(np.zeros(len(block.rows), np.int64))
            rules = Rules.of(block.ids(), allow, deny) if allow or deny else NO_RULES
            lists = self.ranker.lists(block.rows, k, baskets, rules, include_seen, fallback)
            yield self._tables.of("user_id", block, lists, cold[part] if labelled else None)

    def similar(
        self, items: Iterable[Any] | None = None, k: int = 10, *, allow: Any = None, deny: Any = None
    ) -> pd.DataFrame:
        """Each item's k nearest others: `target_item_id, item_id, score, rank`. `items=None` means all."""
        return _joined(self.similar_blocks(items, k, allow=allow, deny=deny))

    def similar_blocks(
        self, items: Iterable[Any] | None = None, k: int = 10, *, allow: Any = None, deny: Any = None
    ) -> Iterator[pd.DataFrame]:
        """The rows of `similar`, in blocks of bounded size."""
        check_number("k", k, 1, LONGEST_LIST)
        scorer, asked = self.ranker.similarity, self._known_items(items)
        filters = self.filter(allow), self.filter(deny)
        if any(each and each.users is not None for each in filters):
            raise InputError("`similar` has no user, so it takes no per-user rules. Give a list of items.")
        for block in map(asked.part, scorer.blocks(len(asked.rows), k)):
            yield self._tables.of(
                "target_item_id", block, scorer.top_k(block.rows, k, Rules.of((), *filters))
            )

    def explain(self, user: Any, item: Any, *, basket: Iterable[Any] | None = None) -> pd.DataFrame:
        """The parts of one score, largest first: `signal, item_id, contribution`. `user=None` is a guest.

        `item_id` is the item of the user's history that a part came through, if it came through one.
        """
        target = self._known_items([item]).rows[0]
        parts = reasons(self.ranker, self.log.users.rows([user])[0], target, self.basket(basket))
        table = pd.DataFrame(parts, columns=Reason._fields).astype({"source": int, "contribution": float})
        source = table.pop("source").to_numpy()
        ids = pd.Series(self.log.items.ids[source])
        table.insert(
            1, "item_id", (ids if ids.dtype.kind == "O" else ids.convert_dtypes()).where(source >= 0)
        )
        if self.log.item_names is not None:
            table["item_name"] = np.where(source >= 0, self.log.item_names[source], "")
        return table

    def filter(self, source: Any) -> Filter | None:
        """Read an allow or deny list once for many calls: a path, a table, item ids or `{user: item ids}`."""
        return None if source is None else read_filter(source, self.log.items, self.record["columns"])

    def basket(self, items: Iterable[Any] | None) -> Rows | None:
        """One row with those of the items that the model knows, or None if it knows none."""
        if items is None:
            return None
        rows = self.log.items.rows(listed(items))
        return Rows.of_pairs(np.zeros(1), rows[rows >= 0], 1) if (rows >= 0).any() else None

    def evaluate(
        self,
        test: Any,
        k: int = 20,
        *,
        allow: Any = None,
        deny: Any = None,
        include_seen: bool = False,
        **columns: Any,
    ) -> dict[str, float]:
        """Metrics at k on a held-out log, with counts of the test rows that no list could have found."""
        from gtnrec.data.read import read_like

        check_number("k", k, 1, LONGEST_LIST)
        allow, deny = self.filter(allow), self.filter(deny)
        log, _ = read_like(test, self.record["columns"], {"time_col": "none"} | columns)
        holdout = Holdout.of(self.log, log)
        if not len(holdout.users):
            raise InputError("None of the test's users is in the model. Check the ids and the user column.")

        def lists(users: np.ndarray) -> Lists:
            rules = Rules.of(self.log.users.ids[users].tolist(), allow, deny)
            return self.scorer.lists(self.ranker.queries(users, None, include_seen), k, rules)

        blocks = ((part, lists(holdout.users[part])) for part in self.scorer.blocks(len(holdout.users), k))
        return {"k": k, **holdout.score(blocks, k).means(), **holdout.counts()}

    def export(self, folder: str | Path) -> str:
        """Write the vectors and ids as Parquet. Returns a statement of what part of the score they carry."""
        return export(self.log, self.scorer, Path(folder))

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
    def ranker(self) -> Ranker:
        """The same lists in row numbers."""
        return Ranker(self.log, self.scorer, self.record)

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self.log)

    def _known_items(self, items: Any) -> Asked:
        asked = Asked.of(self.log.items, items)
        if (asked.rows < 0).any():
            raise InputError(f"The item {asked.part(asked.rows < 0).ids()[0]!r} is not in the model's log.")
        return asked


_LOG_ARRAYS = "user", "item", "time", "weight", "item_names"
_SCORER_ARRAYS = "user_vectors", "item_vectors", "bias"
_SCORER_ROWS = "history", "neighbours"


def _joined(blocks: Iterator[pd.DataFrame]) -> pd.DataFrame:
    frames = list(blocks)
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
