"""The one score form, and exact top-k under it.

score(u, i) = ⟨p_u, q_i⟩ + Σ_j r_uj B_ji + b_i + a_ui
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gtnrec.core.rows import Rows
from gtnrec.ranking.filters import NO_RULES, Rules

if TYPE_CHECKING:
    from gtnrec.kernels.cpu.codes import Codes


class Lists(NamedTuple):
    """A row for each query, best first. A list with fewer than k items ends in -1."""

    items: np.ndarray  # (queries, k)
    scores: np.ndarray  # (queries, k)

    @staticmethod
    def blank(queries: int, k: int) -> "Lists":
        return Lists(np.full((queries, k), -1, np.int32), np.full((queries, k), -np.inf, np.float32))


class Queries(NamedTuple):
    """The users' side of the score, with a row for each list."""

    vectors: np.ndarray  # p: (queries, d)
    links: Rows  # r: its columns are rows of B
    own: Rows  # a: its columns are items, and a value of -inf hides one


def hiding(seen: Rows) -> Rows:
    """The term a that keeps these items out of their rows' lists."""
    return Rows(seen.indptr, seen.column, np.full(len(seen.column), -np.inf, np.float32))


@dataclass(frozen=True, eq=False)
class Scorer:
    """The items' side of the score."""

    item_vectors: np.ndarray  # q: (items, d)
    table: Rows  # B: the tables of the sparse signals, one below the other
    bias: np.ndarray  # b: (items,)
    # Loading the kernels takes as long as hundreds of lists do without them, so a short run goes without.
    compiled: bool = True

    @staticmethod
    def of_vectors(item_vectors: np.ndarray, compiled: bool = True) -> "Scorer":
        """With no term but the inner product."""
        return Scorer(item_vectors, Rows.empty(0), np.zeros(len(item_vectors), np.float32), compiled)

    def top_k(self, queries: Queries, k: int, rules: Rules = NO_RULES) -> Lists:
        """Each query's best k items among those that the rules leave. Of equal ones, the lower is first."""
        count = len(queries.vectors)
        lists = Lists.blank(count, min(k, len(self.bias)))
        start = self.bias if rules.open is None else np.where(rules.open, self.bias, -np.inf)
        nothing = Rows.empty(count)
        opened, denied = rules.opened or nothing, rules.denied or nothing
        if not self.compiled:
            for row in range(count):
                scores = start.copy()
                scores[opened.row(row)] = self.bias[opened.row(row)]
                scores += self._without_bias(queries, row)
                scores[denied.row(row)] = -np.inf
                best = np.argsort(-scores, kind="stable")[: min(k, np.count_nonzero(scores > -np.inf))]
                lists.items[row, : len(best)], lists.scores[row, : len(best)] = best, scores[best]
            return lists

        from gtnrec.kernels.cpu.lists import best_items
        from gtnrec.kernels.cpu.runtime import parallel_for, uniform_work

        item_side = self.item_vectors, self._codes, self.bias, self.table
        arguments = queries, *item_side, start, opened, denied, *lists
        if count == 1:  # sharing out the work would take a tenth of the time
            best_items(*arguments, 0, 1)
        else:
            parallel_for(best_items, uniform_work(count, len(self.bias) // 8 + 1), *arguments)
        return lists

    @cached_property
    def _codes(self) -> "Codes":
        from gtnrec.kernels.cpu.codes import encode

        return encode(self.item_vectors)

    def _without_bias(self, queries: Queries, row: int) -> np.ndarray:
        weights, own = (each.select(np.array([row])) for each in (queries.links, queries.own))
        links = self.table.select(weights.column)
        scores = self.item_vectors @ queries.vectors[row]
        scores += np.bincount(links.column, links.value * weights.value[links.owners()], len(scores))
        scores[own.column] += own.value
        return scores
