"""The one score form, and exact top-k under it.

score(u, i) = ⟨p_u, q_i⟩ + b_i + Σ_j r_uj B_ji
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from gtnrec.ranking.rules import NO_RULES, Rules
from gtnrec.rows import Rows

if TYPE_CHECKING:
    from gtnrec.kernels.cpu.codes import Codes

# One streamed block has at most this many lists, and this many entries unless one list has more.
BLOCK_LISTS = 1 << 14
BLOCK_RESULTS = 1 << 18


class Lists(NamedTuple):
    """A row for each query, best first. A list with fewer than k items ends in -1."""

    items: np.ndarray
    scores: np.ndarray

    @staticmethod
    def blank(queries: int, k: int) -> "Lists":
        return Lists(np.full((queries, k), -1, np.int32), np.full((queries, k), -np.inf, np.float32))


class Queries(NamedTuple):
    """The users' side of the score, a row for each list wanted."""

    vectors: np.ndarray  # p
    history: Rows  # r
    again: np.ndarray  # for each entry of r, what is added to that item's own score; -inf hides it

    @staticmethod
    def unseen(vectors: np.ndarray, history: Rows) -> "Queries":
        return Queries(vectors, history, np.full(len(history.column), -np.inf, np.float32))


@dataclass(frozen=True, eq=False)
class Scorer:
    user_vectors: np.ndarray  # p
    item_vectors: np.ndarray  # q
    bias: np.ndarray  # b
    history: Rows  # r: users × items; these items are the seen ones
    neighbours: Rows  # B: items × items
    # Loading the kernels takes as long as hundreds of lists do without them, so a short run goes without.
    compiled: bool = True

    @classmethod
    def of(cls, history: Rows, items: int, **parts: object) -> Self:
        """A scorer whose terms are zero but for the given parts."""
        user_vectors, item_vectors = (
            np.zeros((rows, 0), np.float32) for rows in (len(history.indptr) - 1, items)
        )
        blank = cls(user_vectors, item_vectors, np.zeros(items, np.float32), history, Rows.empty(items))
        return replace(blank, **parts)  # type: ignore[arg-type]

    def blocks(self, lists: int, k: int) -> list[slice]:
        """Slices of bounded size that cover so many lists. There is at least one."""
        step = min(BLOCK_LISTS, max(1, BLOCK_RESULTS // min(int(k), len(self.bias))))
        return [slice(start, start + step) for start in range(0, max(lists, 1), step)]

    def stream(self, users: np.ndarray, k: int) -> Iterator[tuple[slice, Lists]]:
        """Lists in blocks, each with its slice of `users`."""
        return ((part, self.top_k(users[part], k)) for part in self.blocks(len(users), k))

    def top_k(self, users: np.ndarray, k: int, rules: Rules = NO_RULES) -> Lists:
        return self.lists(self.queries(users), k, rules)

    def queries(self, users: np.ndarray) -> Queries:
        return Queries.unseen(self.user_vectors[users], self.history.select(users))

    def lists(self, queries: Queries, k: int, rules: Rules = NO_RULES) -> Lists:
        count = len(queries.vectors)
        lists, nothing = Lists.blank(count, min(k, len(self.bias))), Rows.empty(count)
        start = self.bias if rules.open is None else np.where(rules.open, self.bias, -np.inf)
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
        from gtnrec.kernels.cpu.runtime import even, spread

        model = self.item_vectors, self._codes, self.bias, self.neighbours
        arguments = queries, *model, start, opened, denied, *lists
        if count == 1:  # sharing out the work would take a tenth of the time
            best_items(*arguments, 0, 1)
        else:
            spread(best_items, even(count, len(self.bias) // 8 + 1), *arguments)
        return lists

    def similarity(self) -> Self:
        """A scorer whose "users" are the items: by cosine if there are vectors, else by their rows of B."""
        items = len(self.bias)
        itself = Rows(np.arange(items + 1), np.arange(items, dtype=np.int32), np.ones(items, np.float32))
        if not self.item_vectors.shape[1]:
            return self.of(itself, items, neighbours=self.neighbours, compiled=self.compiled)
        directions = self.directions
        return self.of(
            itself, items, user_vectors=directions, item_vectors=directions, compiled=self.compiled
        )

    def select(self, users: np.ndarray, items: np.ndarray) -> Self:
        """With only the users and the items where these are true."""
        return replace(
            self,
            user_vectors=self.user_vectors[users],
            item_vectors=self.item_vectors[items],
            bias=self.bias[items],
            history=self.history.select(np.flatnonzero(users)).select_columns(items),
            neighbours=self.neighbours.select(np.flatnonzero(items)).select_columns(items),
        )

    @cached_property
    def directions(self) -> np.ndarray:
        """The items' vectors at length 1."""
        return unit(self.item_vectors)

    @cached_property
    def _codes(self) -> "Codes":
        from gtnrec.kernels.cpu.codes import encode

        return encode(self.item_vectors)

    def _without_bias(self, queries: Queries, row: int) -> np.ndarray:
        entries = slice(*queries.history.indptr[row : row + 2])
        seen, weights = queries.history.column[entries], queries.history.value[entries]
        links = self.neighbours.select(seen)
        scores = self.item_vectors @ queries.vectors[row]
        scores += np.bincount(links.column, links.value * weights[links.owners()], len(scores))
        scores[seen] += queries.again[entries]
        return scores


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(norms(vectors), np.float32(1e-20))[:, None]


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
