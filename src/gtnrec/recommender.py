"""A fitted model as users hold it: their own ids in, tables out. It needs no torch."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gtnrec import store
from gtnrec.data.filters import Filter, listed, read_rules
from gtnrec.errors import InputError
from gtnrec.evaluation.holdout import Holdout
from gtnrec.export import export
from gtnrec.files import Access, check_output, locked
from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.reasons import Reason, reasons
from gtnrec.ranking.rules import NO_RULES, Rules
from gtnrec.ranking.scorer import Lists
from gtnrec.ranking.tables import Asked, Tables
from gtnrec.rows import Rows
from gtnrec.settings import Columns, check_flag, check_names, check_number, options
from gtnrec.state import ModelState, pack, unpack

LONGEST_LIST = 2**31 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Recommender(ModelState):
    """Made by `gtnrec.fit` or `gtnrec.load`."""

    access: Access = field(default_factory=Access)  # who may read its sources, and so what it writes
    # By path, the header of the file that this model, or one that it was updated from, last read or wrote.
    files_seen: dict[str, dict[str, str]] = field(default_factory=dict)
    is_update: bool = False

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
        check_flag("include_seen", include_seen)
        self.ranker.fallback(fallback)
        asked = Asked.of(self.log.users, [None] if users is None and basket is not None else users)
        allow, deny, one_basket = self.filter(allow), self.filter(deny), self.basket(basket)
        cold = self.ranker.cold(asked.rows, one_basket)
        labelled = np.count_nonzero(cold)
        for part in self.scorer.blocks(len(cold), k):
            block = asked.part(part)
            baskets = one_basket and one_basket.select(np.zeros(len(block.rows), np.int64))
            rules = self.rules(block.ids(), allow, deny) if allow or deny or self._rejections else NO_RULES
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
        similarity, asked = self.ranker.similarity, self._known_items(items)
        filters = self.filter(allow), self.filter(deny)
        if any(each and each.users is not None for each in filters):
            raise InputError("`similar` has no user, so it takes no per-user rules. Give a list of items.")
        for block in map(asked.part, self.scorer.blocks(len(asked.rows), k)):
            lists = similarity.lists(block.rows, k, Rules.of((), *filters))
            yield self._tables.of("target_item_id", block, lists)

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
        if isinstance(source, Filter) and source.items is not self.log.items:
            raise InputError("This filter was read for another model. Read it again with `model.filter`.")
        if source is None or isinstance(source, Filter):
            return source
        return Filter.of(read_rules(source, self.log.items, self.reading), self.log)

    def rules(self, users: Sequence[Any], allow: Filter | None = None, deny: Filter | None = None) -> Rules:
        """What the lists of the users with these ids may hold: never an item that the user rejected."""
        return Rules.of(users, allow, deny, self._rejections)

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
        fallback: str = "popular",
        **columns: Any,
    ) -> dict[str, float]:
        """Metrics at k for the lists that `recommend` gives the users of a held-out log."""
        from gtnrec.data.read import read_log

        check_number("k", k, 1, LONGEST_LIST)
        check_flag("include_seen", include_seen)
        check_names(columns, [setting.name for setting in options(Columns)])
        self.ranker.fallback(fallback)
        allow, deny = self.filter(allow), self.filter(deny)
        columns.setdefault("time_col", "none")
        # An excluded item is one that no list can hold, and so a miss.
        reading = replace(self.reading, excluded=[])
        log, _ = read_log(test, Columns(**columns), reading, self.log)
        holdout, ids = Holdout.of(self.log, log), log.users.ids[np.unique(log.user)]
        if (holdout.users < 0).all():
            raise InputError("None of the test's users is in the model. Check the ids and the user column.")

        def lists(part: slice) -> Lists:
            rules = self.rules(ids[part].tolist(), allow, deny)
            return self.ranker.lists(holdout.users[part], k, None, rules, include_seen, fallback)

        blocks = ((part, lists(part)) for part in self.scorer.blocks(len(holdout.users), k))
        return {"k": int(k), **holdout.score(blocks, k).means(), **holdout.counts()}

    def export(self, folder: str | Path) -> str:
        """Write the vectors and ids as Parquet. Returns a statement of what part of the score they carry."""
        return export(self.log, self.scorer, Path(folder), self.access)

    def info(self) -> dict[str, Any]:
        """The model's size, its settings, and what `fit` found."""
        size = {"users": len(self.log.users), "items": len(self.log.items), "pairs": len(self.log.edge_item)}
        kept_out = {
            "excluded_items": len(self.reading.excluded),
            "forgotten_users": len(self.forgotten.until),
        }
        return size | {name: count for name, count in kept_out.items() if count} | copy.deepcopy(self.record)

    def save(self, path: str | Path) -> None:
        """Write one file, atomically. It holds the ids and each user's history.

        An updated model is refused if the file that it came from has changed since, as that would be undone.
        """
        check_output(path)
        real_path = os.path.realpath(path)
        with locked(path):
            seen = self.files_seen.get(real_path) if self.is_update else None
            if seen is not None and store.read_header(path) not in (seen, None):
                raise InputError(
                    f"{path} was changed after this model was loaded, and saving would undo that change. "
                    "Load it again and repeat the update."
                )
            self.files_seen[real_path] = store.write(path, *pack(self), self.access)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a saved model."""
        arrays, record, version, header = store.read(path)
        return cls(
            **unpack(arrays, record, version),
            access=Access.of(path),
            files_seen={os.path.realpath(path): header},
        )

    def __repr__(self) -> str:
        return "<Recommender {model}: {users:,} users, {items:,} items>".format(**self.info())

    @cached_property
    def ranker(self) -> Ranker:
        """The same lists in row numbers."""
        return Ranker(self.log, self.scorer, self.record, self.trust)

    @cached_property
    def _rejections(self) -> Filter | None:
        return Filter.of_rejections(self.log, self.scorer.history)

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self.log)

    def _known_items(self, items: Any) -> Asked:
        asked = Asked.of(self.log.items, items)
        if (asked.rows < 0).any():
            raise InputError(f"The item {asked.part(asked.rows < 0).ids()[0]!r} is not in the model's log.")
        return asked


def _joined(blocks: Iterator[pd.DataFrame]) -> pd.DataFrame:
    frames = list(blocks)
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
