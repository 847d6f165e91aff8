"""Scoring and ranking a few candidates a user: the inner loop of calibration."""

import numpy as np
from numpy import ndarray

from gtnrec.kernels.cpu.runtime import kernel
from gtnrec.rows import Rows


@kernel
def mix_terms(
    items: ndarray,
    terms: ndarray,
    weights: ndarray,
    vector_terms: int,
    gains: ndarray,
    activity: ndarray,
    scores: ndarray,
    first: int,
    end: int,
) -> None:
    """`items` is users × candidates, padded with -1, and `terms` is users × terms × candidates.

    The first terms are parts of the inner product, and the rest parts of the item-to-item score. A row of
    `gains` is an item's factor for each of those two sums, and its bias.
    """
    sums = np.empty((2, items.shape[1]), np.float32)
    for user in range(first, end):
        sums.fill(0)
        for term in range(len(weights)):
            side, weight = int(term >= vector_terms), weights[term]
            for slot in range(items.shape[1]):
                sums[side, slot] += weight * terms[user, term, slot]
        for slot in range(items.shape[1]):
            item = np.uint32(max(items[user, slot], 0))
            score = gains[item, 0] * sums[0, slot] + gains[item, 1] * activity[user] * sums[1, slot]
            scores[user, slot] = score + gains[item, 2] if items[user, slot] >= 0 else -np.inf


@kernel
def wanted_ranks(scores: ndarray, wanted: Rows, ranks: ndarray, first: int, end: int) -> None:
    """The rank in its row, from 0, of each wanted score. It loses every tie."""
    for user in range(first, end):
        for entry in range(wanted.indptr[user], wanted.indptr[user + 1]):
            score, below = scores[user, wanted.column[entry]], np.int32(0)
            for slot in range(scores.shape[1]):
                below += np.int32(scores[user, slot] < score)
            ranks[entry] = scores.shape[1] - 1 - below
