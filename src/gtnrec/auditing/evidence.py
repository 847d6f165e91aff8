"""What the rest of the graph says about each edge and each item. No edge is evidence for itself."""

import numpy as np
import torch

from gtnrec.core.arrays import slices, unit
from gtnrec.core.rows import Rows
from gtnrec.kernels.cpu.pairs import dots
from gtnrec.kernels.cpu.support import path_support
from gtnrec.kernels.graph import Graph
from gtnrec.nn import TrendFilter
from gtnrec.signals.paths import walks

LAYERS = 8  # in a round of the subspace iteration
GRAM_ROWS = 20_000  # a sample of this size is enough to make the columns nearly orthogonal
EDGES_AT_ONCE = 4096
# W is 0/0 where the two ends agree exactly. With this it tends to its limit there, a very large weight.
TINY = np.float32(1e-12)


def supports(edges: Rows, items: int) -> list[np.ndarray]:
    """Two logarithms of each edge's paths user – item – user – item: their weight, and their breadth."""
    by_user, by_item, user_degree, item_degree = walks(edges, items)
    by_item = by_item.with_values(by_item.value / user_degree[by_item.column])
    found = np.empty((len(edges.column), 2), np.float32)
    found[np.argsort(edges.column, kind="stable")] = path_support(
        by_item, by_user, 1 / np.maximum(item_degree, 1)
    )
    user_rest = np.maximum(user_degree[edges.owners()] - edges.value, 0.1)
    item_rest = np.maximum(item_degree[edges.column] - edges.value, 0.1) / edges.value.sum()
    lifts = found[:, 0] / user_rest / item_rest, found[:, 1] / user_rest / np.sqrt(item_rest)
    return [np.log(lift + 0.01) for lift in lifts]


def smooth_embeddings(edges: Rows, items: int, dim: int, seed: int, rounds: int = 4) -> np.ndarray:
    """The directions that the unclipped trend filter damps least, smoothest first.

    Trained embeddings would have learned the noise too. These need no training, and are too few to.
    """
    graph = Graph(edges.matrix(items))
    layer = TrendFilter(graph, LAYERS, lam=np.inf)
    degree = torch.from_numpy(graph.degree).float()
    constant = torch.nn.functional.normalize((degree + 1).sqrt() * (degree > 0), dim=0)
    table = torch.randn(graph.nodes, dim, generator=torch.Generator().manual_seed(seed))
    table *= (degree > 0)[:, None]
    for _ in range(rounds):
        table = layer(table)
        table.addr_(constant, constant @ table, alpha=-1)
        sample = table[:: 1 + graph.nodes // GRAM_ROWS]
        values, vectors = torch.linalg.eigh((sample.T @ sample).double())
        whitening = vectors * values.clamp(min=values[-1] * 1e-6 + 1e-20).rsqrt()
        table = table @ whitening.flip(1).float()
    return table.numpy()


def agreement(edges: Rows, embeddings: np.ndarray) -> np.ndarray:
    """The cosine between the sum of the user's other items and the sum of the item's other users."""
    users, nodes = edges.n_rows, len(embeddings)
    own, matrix = unit(embeddings), edges.matrix(nodes - users)
    sums = np.vstack([matrix @ own[users:], matrix.T @ own[:users]])
    user, item = edges.owners().astype(np.int64), edges.column.astype(np.int64) + users
    squares, with_own = np.einsum("ij,ij->i", sums, sums), np.einsum("ij,ij->i", sums, own)
    weight = edges.value
    product = dots(sums, user, sums, item) - weight * (
        with_own[user] + with_own[item] - weight * dots(own, user, own, item)
    )
    user_square = np.maximum(squares[user] - weight * (2 * dots(sums, user, own, item) - weight), 0.01)
    item_square = np.maximum(squares[item] - weight * (2 * dots(own, user, sums, item) - weight), 0.01)
    return product / np.sqrt(user_square * item_square)


def likeness(edges: Rows, embeddings: np.ndarray) -> np.ndarray:
    """For each item, a high estimate of how alike its users are, as a multiple of the usual item's.

    Random users give 0. An item with few users, or a log with no tastes in it, gets a large value.
    """
    active = edges.lengths() > 0
    by_item = edges.matrix(len(embeddings) - len(active))[np.flatnonzero(active)].T
    users = unit(embeddings[: len(active)][active])
    users -= users.mean(0)
    users /= np.sqrt(np.square(users).sum(1).mean() + 1e-20)
    count = by_item.sum(1)
    rest = 1 - count / (len(users) + 1)  # users are drawn without replacement
    excess = np.square(by_item @ users).sum(1) - rest * (by_item @ np.square(users).sum(1))
    cosine = excess / np.maximum(count * (count - 1), 1) / rest**2
    error = np.sqrt(2 / users.shape[1]) / np.maximum(count, 1) / rest
    usual = np.median(cosine[count >= min(10, count.max())])
    return (np.maximum(cosine, 0) + 2 * error) / max(usual, 1e-6)


def pull_on_heavy_users(edges: Rows, items: int) -> np.ndarray:
    """For each item, a low estimate from 0 (its users are as active as any) to 1 (as a usual item's).

    People who buy more are likelier to have bought any real product, even one that suits all tastes.
    """
    degree = edges.lengths()
    everyone, count = np.log(degree[degree > 0]), np.maximum(np.bincount(edges.column, minlength=items), 1)
    own = np.log(np.maximum(degree - 1, 1))[edges.owners()] - everyone.mean()
    lowest = np.bincount(edges.column, own, items) / count - 2 * everyone.std() / np.sqrt(count)
    return np.clip(lowest / max(own.mean(), 0.05), 0, 1)


def trend_weight(edges: Rows, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """The paper's own measure of reliability: `W = ‖δ‖₁ / ‖δ‖₂²` for each edge's row δ of `Δ E`."""
    matrix, user = edges.matrix(len(items)), edges.owners()
    users, items = users / np.sqrt(matrix.sum(1) + 1)[:, None], items / np.sqrt(matrix.sum(0) + 1)[:, None]
    weights = np.empty(len(user), np.float32)
    for part in slices(len(user), EDGES_AT_ONCE):
        delta = np.abs(users[user[part]] - items[edges.column[part]])
        weights[part] = (delta.sum(1) + TINY) / (np.einsum("ij,ij->i", delta, delta) + TINY**2)
    return weights
