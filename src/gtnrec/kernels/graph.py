"""The bipartite graph of a log, in the form that kernels walk."""

from typing import Any

import numpy as np
from scipy import sparse

from gtnrec.core.errors import InputError


class Graph:
    """Users are the first nodes and items the rest. Each edge is listed under both of its ends."""

    def __init__(self, user_items: Any) -> None:
        edges = sparse.csr_array(user_items, dtype=np.float32, copy=True)
        edges.sum_duplicates()
        edges.eliminate_zeros()
        if edges.ndim != 2 or not (np.isfinite(edges.data) & (edges.data > 0)).all():
            raise InputError("user_items must be a users × items matrix of finite weights, none negative.")
        by_item = edges.T.tocsr()
        self.edges = edges
        self.users, self.items = edges.shape
        self.nodes = self.users + self.items
        self.indptr = np.concatenate([edges.indptr, by_item.indptr[1:] + np.int64(edges.nnz)], dtype=np.int64)
        self.neighbour = np.concatenate([edges.indices + self.users, by_item.indices], dtype=np.int32)
        self.weight = np.concatenate([edges.data, by_item.data])
        self.degree = np.concatenate([edges @ np.ones(self.items), by_item @ np.ones(self.users)])
