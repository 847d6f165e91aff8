"""EASE (Steck, WWW 2019): ridge regression of each item on the others."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np

from gtnrec.core import threads
from gtnrec.core.arrays import slices
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.signals.base import ItemToItem, Terms
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.weighting import WHOLE, WHOLE_ONLY, Weighting

# The side of the largest matrix that is inverted. The last takes 0.9 GB, several times over.
SIDES, PLAIN_SIDE = {"quick": 1000, "normal": 4000, "high": 10_000}, 15_000
# The auto recipe leaves EASE out where the items that it can hold have less than this share of the log.
LEAST_COVER = 0.6
# It also does on a large catalogue whose users have fewer items than this. There it added nothing to the
# paths, on validation splits of Beauty, MovieTweetings and Yoochoose.
SHORT_HISTORY = 8
# In the mix, this ridge did as well on validation splits of five logs as the best of a search.
RIDGE = 300.0
RIDGE_FACTOR, MOST_RIDGE_STEPS = 2.5, 8
ENTRIES_AT_ONCE = 4_000_000
BYTES_AN_ENTRY = 70  # for the blocks, and the tables of the ridges that are tried
# On a busy machine, BLAS threads wait for each other far longer than a smaller matrix takes to invert.
LEAST_SIDE_SHARED = 2000


@dataclass(frozen=True, eq=False)
class Ease(ItemToItem):
    name = "ease"
    safe_weight = 0.3
    entries: ClassVar[int] = 1_000_000  # kept in all, with at least 100 a row; more added nothing to the mix

    ridge: float
    side: int

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        if validation is None or not covers(inputs.trusted, inputs.effort):
            return None
        side, (users, items) = SIDES[inputs.effort], inputs.trusted.active_shape
        if items > side and len(inputs.trusted.edge_item) < SHORT_HISTORY * users:
            return None
        table = Regression(inputs.trusted, side).table(RIDGE, cls.entries)
        return cls(table, Weighting.for_log(inputs, validation), RIDGE, side)

    def rebuild(self, inputs: Inputs) -> Self:
        return replace(self, table=Regression(inputs.trusted, self.side).table(self.ridge, self.entries))

    @classmethod
    def peak_bytes(cls, log: Interactions, effort: str) -> float:
        return _peak_bytes(log, SIDES[effort])


@dataclass(frozen=True, eq=False)
class PlainEase(Ease):
    """EASE as a model of its own, which reads a history as it is."""

    name = "plain_ease"
    is_mixed = False
    needs_validation = True
    entries = 4_000_000

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None, side: int | None = None) -> Self:
        """Climb a geometric grid of ridges."""
        side = side or PLAIN_SIDE
        regression = Regression(inputs.trusted, side)

        @cache
        def signal(step: int) -> Any:
            ridge = RIDGE * RIDGE_FACTOR**step
            return cls(regression.table(ridge, cls.entries), WHOLE_ONLY, ridge, side)

        if validation is None:
            return signal(0)
        merit = cache(lambda step: validation.merit(signal(step)))
        best = 0
        for direction in (-1, 1):
            while abs(best) < MOST_RIDGE_STEPS and merit(best + direction) > merit(best):
                best += direction
        return signal(best)

    @classmethod
    def peak_bytes(cls, log: Interactions, effort: str) -> float:
        return _peak_bytes(log, PLAIN_SIDE)

    def user_side(self, history: History) -> Terms:
        return {WHOLE: history.pairs.value}

    def caveat(self, log: Interactions) -> str | None:
        covered, items = len(chosen_items(log, self.side)), log.active_shape[1]
        if covered == items:
            return None
        return f"EASE covers only the {covered:,} most popular of {items:,} items, to fit in memory."


def covers(log: Interactions, effort: str) -> bool:
    """Whether the auto recipe has EASE among this log's signals."""
    covered_pairs = log.item_degree[chosen_items(log, SIDES[effort])].sum()
    return bool(covered_pairs >= LEAST_COVER * len(log.edge_item))


def chosen_items(log: Interactions, side: int) -> np.ndarray:
    """The `side` most popular items, or up to four times as many if the users are few."""
    users, items = log.active_shape
    has_few_users = users * items <= side**2 and items <= 4 * side
    if items <= side or has_few_users:
        return np.flatnonzero(log.item_degree)
    return np.sort(np.argsort(-log.item_degree, kind="stable")[:side])


def _peak_bytes(log: Interactions, side: int) -> float:
    users, items = log.active_shape[0], len(chosen_items(log, side))
    floats = 2 * items**2 if items <= users else 2 * users**2 + 2 * users * items
    return 4 * floats + BYTES_AN_ENTRY * min(items**2, ENTRIES_AT_ONCE)


class Regression:
    """One matrix is inverted, over the users or the items. Only `chosen_items` take part."""

    def __init__(self, log: Interactions, side: int) -> None:
        self.items, self.chosen = len(log.items), chosen_items(log, side)
        matrix = log.edges.matrix(self.items)[np.flatnonzero(log.user_degree)]
        self.matrix = matrix[:, self.chosen]
        self.by_users = self.matrix.shape[0] < self.matrix.shape[1]

    @cached_property
    def gram(self) -> np.ndarray:
        """A block at a time, because the whole product would take thrice the memory as a sparse matrix."""
        side = self.matrix if self.by_users else self.matrix.T.tocsr()
        size, transposed = side.shape[0], side.T.tocsr()
        gram = np.empty((size, size), np.float32)
        threads.each(lambda rows: (side[rows] @ transposed).toarray(out=gram[rows]), _blocks(size))
        return gram

    def table(self, ridge: float, entries: int) -> Rows:
        """Items × items: the weights that are largest in size in each row."""
        from gtnrec.kernels.cpu.links import largest_in_rows

        count = len(self.chosen)
        keep = min(count, max(100, entries // count))
        weights = self._weights(ridge)

        def largest_weights(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            block = weights(rows)
            np.fill_diagonal(block[:, rows.start :], 0)
            largest = largest_in_rows(block, keep)
            return self.chosen.astype(np.int32)[largest].ravel(), np.take_along_axis(
                block, largest, 1
            ).ravel()

        columns, values = zip(*threads.each(largest_weights, _blocks(count)), strict=True)
        lengths = np.bincount(self.chosen + 1, minlength=self.items + 1) * keep
        return Rows(np.cumsum(lengths), np.concatenate(columns), np.concatenate(values))

    def _weights(self, ridge: float) -> Callable[[slice], np.ndarray]:
        """What gives rows of `-P / diag(P)`, with `P = (RᵀR + ridge I)^-1`, right but for the diagonal."""
        inverse = _ridge_inverse(self.gram, ridge)
        if not self.by_users:
            return lambda rows: inverse[rows] / -inverse.diagonal()
        # Woodbury: ridge P = I - Rᵀ (R Rᵀ + ridge I)^-1 R.
        by_item = self.matrix.T.tocsr()
        solved = by_item @ inverse
        solved /= (1 - by_item.multiply(solved).sum(1))[:, None]
        solved = np.ascontiguousarray(solved.T)
        return lambda rows: by_item[rows] @ solved


def _ridge_inverse(gram: np.ndarray, ridge: float) -> np.ndarray:
    """`(gram + ridge I)^-1` by Cholesky, in one copy of `gram`."""
    from scipy import linalg

    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += ridge
    with threads.serial_blas() if len(gram) < LEAST_SIDE_SHARED else nullcontext():
        # The transpose is the same matrix in the order that LAPACK can overwrite.
        factor = linalg.cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)
        inverse = linalg.lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
    for rows in _blocks(len(gram)):  # only the upper triangle is filled
        inverse[rows.stop :, rows] = inverse[rows, rows.stop :].T
        inverse[rows, rows] += np.triu(inverse[rows, rows], 1).T
    return inverse


def _blocks(side: int) -> list[slice]:
    """The rows of a square matrix, in blocks of which all the threads hold about ENTRIES_AT_ONCE."""
    return slices(side, ENTRIES_AT_ONCE // (side * threads.count()))
