"""The paper's own measure of an edge's reliability."""

import numpy as np

from gtnrec.rows import Rows

EDGES_AT_ONCE = 4096
# W is 0/0 where the two ends agree exactly. With this it tends to its limit there, a very large weight.
TINY = np.float32(1e-12)


def trend_weight(edges: Rows, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """`W = ‖δ‖₁ / ‖δ‖₂²` for each edge's row δ of `Δ E`."""
    matrix, user = edges.matrix(len(items)), edges.owners()
    users, items = users / np.sqrt(matrix.sum(1) + 1)[:, None], items / np.sqrt(matrix.sum(0) + 1)[:, None]
    weights = np.empty(len(user), np.float32)
    for start in range(0, len(user), EDGES_AT_ONCE):
        part = slice(start, start + EDGES_AT_ONCE)
        delta = np.abs(users[user[part]] - items[edges.column[part]])
        weights[part] = (delta.sum(1) + TINY) / (np.einsum("ij,ij->i", delta, delta) + TINY**2)
    return weights
