"""Item-to-item tables of bounded size. Row j holds what having item j adds to other items' scores."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property

import numpy as np
from scipy import linalg

from gtnrec import threads
from gtnrec.data.interactions import Interactions
from gtnrec.kernels.cpu.links import largest_of_product
from gtnrec.rows import Rows

# A user's paths run through about this many of their items at most, which keeps the cost linear in the log.
MOST_ITEMS_WALKED = 300
# EASE keeps about this many entries in all, and builds them this many at a time.
EASE_ENTRIES = 4_000_000
# On a busy machine, BLAS threads wait for each other far longer than a smaller matrix takes to invert.
LEAST_SIDE_SHARED = 2000


def paths(log: Interactions, count: int = 100) -> Rows:
    """The largest entries of `Di^-0.7 Rᵀ Du^-1 R Di^-0.3`: two-step walks, leaning to popular items."""
    by_user, by_item, user_degree, item_degree = walks(log.edges, len(log.items))
    left = by_item.value * item_degree[by_item.owners()] ** -0.7 / user_degree[by_item.column]
    right = by_user.value * item_degree[by_user.column] ** -0.3
    return largest_of_product(by_item.with_values(left), by_user.with_values(right), count)


def walks(edges: Rows, items: int) -> tuple[Rows, Rows, np.ndarray, np.ndarray]:
    """Each user's items, thinned for hubs; each item's users; and both sides' weighted degrees."""
    matrix = edges.matrix(items)
    share = np.minimum(1, MOST_ITEMS_WALKED / np.maximum(np.diff(edges.indptr), 1))[edges.owners()]
    walked = edges.with_values(edges.value / share).keep(np.random.default_rng(0).random(len(share)) < share)
    return walked, Rows.of(matrix.T.tocsr()), matrix.sum(1), matrix.sum(0)


class Ease:
    """Steck's EASE (WWW 2019): ridge regression of each item on the others.

    One matrix is inverted, over the users or the items. Only the `most` most popular items take part, or up
    to four times as many if the users are few: every pair of them is visited.
    """

    def __init__(self, log: Interactions, most: int) -> None:
        self.items = len(log.items)
        self.chosen = np.flatnonzero(log.item_degree)
        matrix = log.edges.matrix(self.items)[np.flatnonzero(np.diff(log.edges.indptr))]
        few_users = matrix.shape[0] * len(self.chosen) <= most**2 and len(self.chosen) <= 4 * most
        if len(self.chosen) > most and not few_users:
            self.chosen = np.sort(np.argsort(-log.item_degree, kind="stable")[:most])
        self.matrix = matrix[:, self.chosen]
        self.by_users = self.matrix.shape[0] < self.matrix.shape[1]

    @cached_property
    def gram(self) -> np.ndarray:
        side = self.matrix if self.by_users else self.matrix.T.tocsr()
        return (side @ side.T).toarray()

    def table(self, ridge: float) -> Rows:
        count = len(self.chosen)
        keep = min(count, max(100, EASE_ENTRIES // count))
        columns, values = [], []
        for start, block in self._weights(ridge, max(1, EASE_ENTRIES // count)):
            np.fill_diagonal(block[:, start:], 0)
            largest = np.sort(np.argpartition(np.abs(block), count - keep, axis=1)[:, count - keep :], axis=1)
            columns.append(self.chosen.astype(np.int32)[largest].ravel())
            values.append(np.take_along_axis(block, largest, 1).ravel())
        lengths = np.bincount(self.chosen + 1, minlength=self.items + 1) * keep
        return Rows(np.cumsum(lengths), np.concatenate(columns), np.concatenate(values))

    def _weights(self, ridge: float, rows: int) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of rows of `-P / diag(P)`, with `P = (RᵀR + ridge I)^-1`, right but for the diagonal."""
        shifted = self.gram.copy()
        shifted.flat[:: len(shifted) + 1] += ridge
        with threads.serial_blas() if len(shifted) < LEAST_SIDE_SHARED else nullcontext():
            inverse = linalg.inv(shifted, overwrite_a=True, check_finite=False, assume_a="pos")
        if not self.by_users:
            for start in range(0, len(inverse), rows):
                yield start, inverse[start : start + rows] / -inverse.diagonal()
            return
        # Woodbury: ridge P = I - Rᵀ (R Rᵀ + ridge I)^-1 R.
        by_item = self.matrix.T.tocsr()
        solved = by_item @ inverse
        scaled = np.ascontiguousarray(solved.T / (1 - by_item.multiply(solved).sum(1)))
        for start in range(0, len(self.chosen), rows):
            yield start, by_item[start : start + rows] @ scaled
