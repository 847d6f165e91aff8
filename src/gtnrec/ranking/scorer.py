"""The one score form, and exact top-k under it.

score(u, i) = ⟨p_u, q_i⟩ + Σ_j r_uj B_ji + b_i + a_ui
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gtnrec.core.arrays import filled
from gtnrec.core.rows import Rows
from gtnrec.ranking.filters import NO_CAPS, NO_RULES, Caps, Rules

if TYPE_CHECKING:
    from gtnrec.kernels.cpu.lists import ItemSide


class Lists(NamedTuple):
    """A row for each query, best first. A list with fewer than k items ends in -1."""

    items: np.ndarray  # (queries, k)
    scores: np.ndarray  # (queries, k)

    @staticmethod
    def blank(queries: int, k: int) -> Lists:
        return Lists(filled((queries, k), -1, np.int32), filled((queries, k), -np.inf, np.float32))

    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The query, the item, the score and the rank from 1 of each place that is filled."""
        items, scores = self
        if len(items) == 1 and items.size and items.item(-1) >= 0:
            return np.zeros(items.size, np.int64), items[0], scores[0], np.arange(1, items.size + 1)
        query, place = is_filled = (items >= 0).nonzero()
        return query, items[is_filled], scores[is_filled], place + 1


class Queries(NamedTuple):
    """The users' side of the score, with a row for each list."""

    vectors: np.ndarray  # p: (queries, d)
    links: Rows  # r: its columns are rows of B
    own: Rows  # a: its columns are items, and a value of -inf hides one

    @staticmethod
    def of_strangers(count: int) -> Queries:
        """For a scorer that has only a bias."""
        return Queries(np.zeros((count, 0), np.float32), Rows.empty(count), Rows.empty(count))


def hiding(seen: Rows) -> Rows:
    """The term a that keeps these items out of their rows' lists."""
    return Rows(seen.indptr, seen.column, filled(len(seen.column), -np.inf, np.float32))


@dataclass(frozen=True, eq=False)
class Scorer:
    """The items' side of the score."""

    item_vectors: np.ndarray  # q: (items, d)
    table: Rows  # B: the tables of the sparse signals, one below the other
    bias: np.ndarray  # b: (items,)
    # Loading the kernels takes as long as hundreds of lists do without them, so a short run goes without.
    compiled: bool = True

    @staticmethod
    def of_vectors(item_vectors: np.ndarray, compiled: bool = True) -> Scorer:
        """With no term but the inner product."""
        return Scorer(item_vectors, Rows.empty(0), np.zeros(len(item_vectors), np.float32), compiled)

    def top_k(
        self,
        queries: Queries,
        k: int,
        rules: Rules = NO_RULES,
        caps: Caps = NO_CAPS,
        begun: Lists | None = None,
    ) -> Lists:
        """Each query's best k items among those that the rules leave. Of equal ones, the lower is first.

        An item is passed over if a group of it is full. Lists that are `begun` are filled up, in place.
        """
        lists = begun or Lists.blank(len(queries.vectors), min(k, len(self.bias)))
        limits = *rules.spelled_out(len(queries.vectors)), caps
        if self.compiled:
            self._kernel.fill_lists(*lists, queries, *limits)
        else:
            self._fill_lists(queries, *limits, *lists, 0)
        return lists

    def scores_at(self, queries: Queries, places: Rows) -> np.ndarray:
        """The score of each entry of `places`, which has a row of items for each query: (entries,)."""
        if not self.compiled:
            rows = [self._without_bias(queries, row)[places.row(row)] for row in range(places.n_rows)]
            return np.concatenate(rows) + self.bias[places.column]

        from gtnrec.kernels.cpu.links import product_at
        from gtnrec.kernels.cpu.pairs import dots

        dense = dots(queries.vectors, places.owners(), self.item_vectors, places.column)
        sparse = product_at(queries.links, self.table, places, len(self.bias))
        return dense + sparse + self.bias[places.column] + queries.own.at(places)

    @cached_property
    def _kernel(self) -> ItemSide:
        from gtnrec.kernels.cpu.lists import ItemSide

        return ItemSide(self.item_vectors, self.bias, self.table)

    def _fill_lists(
        self,
        queries: Queries,
        is_open: np.ndarray,
        opened: Rows,
        denied: Rows,
        caps: Caps,
        best: np.ndarray,
        top: np.ndarray,
        first: int,
    ) -> None:
        """As the kernel does, from every item's score."""
        for place, row in enumerate(range(first, first + len(best))):
            scores = np.where(is_open, self.bias, -np.inf) if len(is_open) else self.bias.copy()
            scores[opened.row(row)] = self.bias[opened.row(row)]
            scores += self._without_bias(queries, row)
            scores[denied.row(row)] = -np.inf
            _fill(best[place], top[place], scores, caps)

    def _without_bias(self, queries: Queries, row: int) -> np.ndarray:
        weights, own = (each.select(np.array([row])) for each in (queries.links, queries.own))
        links = self.table.select(weights.column)
        scores = self.item_vectors @ queries.vectors[row]
        scores += np.bincount(links.column, links.value * weights.value[links.owners()], len(scores))
        scores[own.column] += own.value
        return scores


class OneAtATime:
    """`Scorer.top_k` for one row of queries that are known in advance, with the least overhead."""

    def __init__(self, scorer: Scorer, queries: Queries, rules: Rules) -> None:
        self.scorer, self._fixed = scorer, (queries, *rules.spelled_out(len(queries.vectors)), NO_CAPS)

    def __call__(self, row: int, k: int) -> Lists:
        lists = Lists.blank(1, min(k, len(self.scorer.bias)))
        self._fill_lists(*lists, row)
        return lists

    def __getstate__(self) -> dict[str, Any]:
        return {"scorer": self.scorer, "_fixed": self._fixed}  # compiled code cannot be pickled

    @cached_property
    def _fill_lists(self) -> Callable[[np.ndarray, np.ndarray, int], None]:
        scorer = self.scorer
        return (
            scorer._kernel.bound_to(*self._fixed)
            if scorer.compiled
            else partial(scorer._fill_lists, *self._fixed)
        )


def _fill(best: np.ndarray, top: np.ndarray, scores: np.ndarray, caps: Caps) -> None:
    """Fill one list's empty places from every item's score, as the kernel does."""
    room, is_left = caps.quota.copy(), scores > -np.inf
    in_order = (item for item in np.argsort(-scores, kind="stable") if is_left[item])
    for place in range(len(best)):
        if best[place] < 0:
            if (item := next(in_order, None)) is None:
                return
            best[place], top[place] = item, scores[item]
        is_left[best[place]] = False
        for group in caps.groups.row(best[place]) if len(room) else ():
            room[group] -= 1
            if room[group] == 0:
                is_left[caps.members.row(group)] = False
