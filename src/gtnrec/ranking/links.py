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
EASE_BYTES_AN_ENTRY = 70  # for the blocks, and the tables of the ridges that are tried
# On a busy machine, BLAS threads wait for each other far longer than a smaller matrix takes to invert.
LEAST_SIDE_SHARED = 2000


def paths(log: Interactions, count: int = 100, degrees_of: Interactions | None = None) -> Rows:
    """The largest entries of `Di^-0.7 Rᵀ Du^-1 R Di^-0.3`: two-step walks, leaning to popular items.

    Di and Du come from the log `degrees_of`, if that is given.
    """
    by_user, by_item, user_degree, item_degree = walks(log.edges, len(log.items))
    if degrees_of is not None:
        whole = degrees_of.edges.matrix(len(log.items))
        user_degree, item_degree = whole.sum(1), whole.sum(0)
    left = by_item.value * item_degree[by_item.owners()] ** -0.7 / user_degree[by_item.column]
    right = by_user.value * item_degree[by_user.column] ** -0.3
    return largest_of_product(by_item.with_values(left), by_user.with_values(right), count)


def walks(edges: Rows, items: int) -> tuple[Rows, Rows, np.ndarray, np.ndarray]:
    """Each user's items, thinned for hubs; each item's users; and both sides' weighted degrees."""
    matrix = edges.matrix(items)
    share = np.minimum(1, MOST_ITEMS_WALKED / np.maximum(np.diff(edges.indptr), 1))[edges.owners()]
    walked = edges.with_values(edges.value / share).keep(np.random.default_rng(0).random(len(share)) < share)
    return walked, Rows.of(matrix.T.tocsr()), matrix.sum(1), matrix.sum(0)


def ease_items(log: Interactions, most: int) -> np.ndarray:
    """The `most` most popular items, or up to four times as many if the users are few."""
    (users, items), chosen = log.active_shape, np.flatnonzero(log.item_degree)
    few_users = users * items <= most**2 and items <= 4 * most
    if items <= most or few_users:
        return chosen
    return np.sort(np.argsort(-log.item_degree, kind="stable")[:most])


def ease_bytes(log: Interactions, most: int) -> float:
    """The memory that tuning and building EASE takes at its peak."""
    users, items = log.active_shape[0], len(ease_items(log, most))
    floats = 2 * items**2 if items <= users else 2 * users**2 + 2 * users * items
    return 4 * floats + EASE_BYTES_AN_ENTRY * min(items**2, EASE_ENTRIES)


class Ease:
    """Steck's EASE (WWW 2019): ridge regression of each item on the others.

    One matrix is inverted, over the users or the items. Every pair of items is visited, so only those of
    `ease_items` take part.
    """

    def __init__(self, log: Interactions, most: int) -> None:
        self.items, self.chosen = len(log.items), ease_items(log, most)
        matrix = log.edges.matrix(self.items)[np.flatnonzero(np.diff(log.edges.indptr))]
        self.matrix = matrix[:, self.chosen]
        self.by_users = self.matrix.shape[0] < self.matrix.shape[1]

    @cached_property
    def gram(self) -> np.ndarray:
        """A block at a time, because the whole product would take thrice the memory as a sparse matrix."""
        side = self.matrix if self.by_users else self.matrix.T.tocsr()
        size, transposed = side.shape[0], side.T.tocsr()
        gram = np.empty((size, size), np.float32)
        for rows in _blocks(size, size):
            (side[rows] @ transposed).toarray(out=gram[rows])
        return gram

    def table(self, ridge: float) -> Rows:
        count = len(self.chosen)
        keep = min(count, max(100, EASE_ENTRIES // count))
        columns, values = [], []
        for start, block in self._weights(ridge):
            np.fill_diagonal(block[:, start:], 0)
            largest = np.sort(np.argpartition(np.abs(block), count - keep, axis=1)[:, count - keep :], axis=1)
            columns.append(self.chosen.astype(np.int32)[largest].ravel())
            values.append(np.take_along_axis(block, largest, 1).ravel())
        lengths = np.bincount(self.chosen + 1, minlength=self.items + 1) * keep
        return Rows(np.cumsum(lengths), np.concatenate(columns), np.concatenate(values))

    def _weights(self, ridge: float) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of rows of `-P / diag(P)`, with `P = (RᵀR + ridge I)^-1`, right but for the diagonal."""
        inverse, count = _ridge_inverse(self.gram, ridge), len(self.chosen)
        if not self.by_users:
            for rows in _blocks(count, count):
                yield rows.start, inverse[rows] / -inverse.diagonal()
            return
        # Woodbury: ridge P = I - Rᵀ (R Rᵀ + ridge I)^-1 R.
        by_item = self.matrix.T.tocsr()
        solved = by_item @ inverse
        solved /= (1 - by_item.multiply(solved).sum(1))[:, None]
        solved = np.ascontiguousarray(solved.T)
        for rows in _blocks(count, count):
            yield rows.start, by_item[rows] @ solved


def _ridge_inverse(gram: np.ndarray, ridge: float) -> np.ndarray:
    """`(gram + ridge I)^-1` by Cholesky, in one copy of `gram`."""
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += ridge
    with threads.serial_blas() if len(gram) < LEAST_SIDE_SHARED else nullcontext():
        # The transpose is the same matrix in the order that LAPACK can overwrite.
        factor = linalg.cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)
        inverse = linalg.lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
    for rows in _blocks(len(gram), len(gram)):  # only the upper triangle is filled
        inverse[rows.stop :, rows] = inverse[rows, rows.stop :].T
        inverse[rows, rows] += np.triu(inverse[rows, rows], 1).T
    return inverse


def _blocks(rows: int, width: int) -> list[slice]:
    step = max(1, EASE_ENTRIES // width)
    return [slice(start, start + step) for start in range(0, rows, step)]
