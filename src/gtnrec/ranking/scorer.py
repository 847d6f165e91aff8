"""The one score form, and exact top-k under it.

score(u, i) = ⟨p_u, q_i⟩ + b_i + Σ_j r_uj B_ji
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gtnrec import threads
from gtnrec.kernels.cpu.topk import finish_lists
from gtnrec.rows import Rows

# One thread's matrix of scores has at most this many users, and this many entries unless one row has more.
BLOCK_USERS = 256
BLOCK_SCORES = 1 << 24
# Entries in one streamed block of lists.
BLOCK_RESULTS = 1 << 18


class Lists(NamedTuple):
    """A row for each query, best first. A list with fewer than k items ends in -1."""

    items: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Scorer:
    user_vectors: np.ndarray  # p
    item_vectors: np.ndarray  # q
    bias: np.ndarray  # b
    history: Rows  # r: users × items; these items are never recommended
    neighbours: Rows  # B: items × items

    @classmethod
    def of(cls, history: Rows, items: int, **parts: object) -> Self:
        """A scorer whose terms are zero but for the given parts."""
        user_vectors, item_vectors = (
            np.zeros((rows, 0), np.float32) for rows in (len(history.indptr) - 1, items)
        )
        blank = cls(user_vectors, item_vectors, np.zeros(items, np.float32), history, Rows.empty(items))
        return replace(blank, **parts)  # type: ignore[arg-type]

    def stream(self, users: np.ndarray, k: int) -> Iterator[tuple[slice, Lists]]:
        """Lists in blocks of bounded size, each with its slice of `users`. There is at least one block."""
        step = max(1, BLOCK_RESULTS // min(k, len(self.bias)))
        for start in range(0, max(len(users), 1), step):
            part = slice(start, start + step)
            yield part, self.top_k(users[part], k)

    def top_k(self, users: np.ndarray, k: int) -> Lists:
        shape = len(users), min(k, len(self.bias))
        lists = Lists(np.empty(shape, np.int32), np.empty(shape, np.float32))
        size = max(1, min(BLOCK_USERS, BLOCK_SCORES // len(self.bias), len(users)))
        starts = range(0, len(users), size)

        def work(share: range) -> None:
            buffer = np.empty((size, len(self.bias)), np.float32)
            for part in (slice(start, start + size) for start in share):
                block = users[part]
                scores = np.matmul(self.user_vectors[block], self.item_vectors.T, out=buffer[: len(block)])
                history = self.history.select(block)
                finish_lists(
                    scores, self.bias, history, self.neighbours, lists.items[part], lists.scores[part]
                )

        if (count := min(threads.count(), len(starts))) > 1:
            with threads.serial_blas():
                threads.run(work, [starts[thread::count] for thread in range(count)])
        else:
            work(starts)
        return lists

    def similarity(self) -> Self:
        """A scorer whose "users" are the items: by cosine if there are vectors, else by their rows of B."""
        items = len(self.bias)
        itself = Rows(np.arange(items + 1), np.arange(items, dtype=np.int32), np.ones(items, np.float32))
        if not self.item_vectors.shape[1]:
            return self.of(itself, items, neighbours=self.neighbours)
        directions = unit(self.item_vectors)
        return self.of(itself, items, user_vectors=directions, item_vectors=directions)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(norms(vectors), np.float32(1e-20))[:, None]


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
