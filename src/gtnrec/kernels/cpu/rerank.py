"""How well a mix of signals orders each user's candidates: the inner loop of calibration."""

import numpy as np
from numpy import ndarray

from gtnrec.kernels.cpu.runtime import kernel
from gtnrec.rows import Rows


@kernel
def wanted_ranks(
    items: ndarray,
    terms: ndarray,
    weights: ndarray,
    vector_terms: int,
    gains: ndarray,
    activity: ndarray,
    wanted: Rows,
    ranks: ndarray,
    first: int,
    end: int,
) -> None:
    """The rank, from 0, of each wanted candidate; it loses every tie.

    `items` is users × candidates, padded with -1, and `wanted` lists slots of it. `terms` is users × terms ×
    candidates: first parts of the inner product, then parts of the item-to-item score. A row of `gains` is
    an item's factor for each of those two sums, and its bias.
    """
    sums, scores = np.empty((2, items.shape[1]), np.float32), np.empty(items.shape[1], np.float32)
    for user in range(first, end):
        sums[:] = 0
        for term in range(len(weights)):
            total, values, weight = sums[int(term >= vector_terms)], terms[user, term], weights[term]
            for slot in range(len(scores)):
                total[slot] += weight * values[slot]
        size = 0
        while size < len(scores) and items[user, size] >= 0:
            item = np.uint32(items[user, size])
            linked = gains[item, 1] * activity[user] * sums[1, size]
            scores[size] = gains[item, 0] * sums[0, size] + linked + gains[item, 2]
            size += 1
        for entry in range(wanted.indptr[user], wanted.indptr[user + 1]):
            score, below = scores[wanted.column[entry]], np.int32(0)
            for slot in range(size):
                below += np.int32(scores[slot] < score)
            ranks[entry] = size - 1 - below
