"""Recall plus NDCG with soft ranks and a soft cut-off, and its gradient for the scores."""

import numpy as np
from numpy import ndarray

from gtnrec.kernels.cpu.compiling import kernel
from gtnrec.kernels.cpu.parallel import parallel_for


def smooth_merit(
    indptr: ndarray, scores: ndarray, for_recall: ndarray, for_ndcg: ndarray, k: int, softness: float
) -> tuple[float, ndarray]:
    """The merit of each row's order of its candidates, summed; and its gradient, (candidates,).

    A candidate at rank r, from 0, earns `(for_recall + for_ndcg / log2(r + 2)) / (1 + (r / k)⁴)`. Its rank
    counts each rival by a sigmoid of the rival's lead, in units of `softness` standard deviations of the row.
    """
    merits, gradient = np.empty(len(indptr) - 1), np.zeros_like(scores)
    parallel_for(
        _smooth_merit, 2 * indptr, indptr, scores, for_recall, for_ndcg, k, softness, merits, gradient
    )
    return float(merits.sum()), gradient


@kernel
def _smooth_merit(
    indptr: ndarray,
    scores: ndarray,
    for_recall: ndarray,
    for_ndcg: ndarray,
    k: int,
    softness: float,
    merits: ndarray,
    gradient: ndarray,
    first: int,
    end: int,
) -> None:
    widest = 0
    for row in range(first, end):
        widest = max(widest, indptr[row + 1] - indptr[row])
    leads, slopes = np.empty(widest, np.float32), np.empty(widest, np.float32)
    for row in range(first, end):
        start, count = indptr[row], indptr[row + 1] - indptr[row]
        own, grad = scores[start : start + count], gradient[start : start + count]
        mean = square = np.float32(0)
        for place in range(count):
            mean += own[place]
        mean /= np.float32(count)
        for place in range(count):
            square += (own[place] - mean) * (own[place] - mean)
        square += np.float32(1e-12)
        scale = np.float32(1 / (softness * np.sqrt(square / count)))
        for place in range(count):
            leads[place] = (own[place] - mean) * scale

        merits[row] = 0
        for hit in range(count):
            if for_recall[start + hit] == 0:
                continue
            total = slope_sum = np.float32(0)
            for place in range(count):  # the sigmoid is ½ + ½ x / √(4 + x²), which needs no exp
                lead = leads[place] - leads[hit]
                inverse = np.float32(1) / np.sqrt(np.float32(4) + lead * lead)
                total += lead * inverse
                slopes[place] = np.float32(2) * inverse * inverse * inverse
                slope_sum += slopes[place]
            rank = max((count - 1 + total) / 2, 0.0)
            inside, discount = 1 / (1 + (rank / k) ** 4), 1 / np.log2(rank + 2)
            worth = for_recall[start + hit] + for_ndcg[start + hit] * discount
            merits[row] += inside * worth
            inside_slope = -4 * rank**3 / k**4 * inside**2
            worth_slope = -for_ndcg[start + hit] * discount**2 / ((rank + 2) * np.log(2))
            for_rank = np.float32(inside_slope * worth + inside * worth_slope)
            for place in range(count):
                grad[place] += for_rank * slopes[place]
            grad[hit] -= for_rank * slope_sum

        # Back through the standardisation. The mean has no part in it, as ranks depend only on differences.
        along = np.float32(0)
        for place in range(count):
            along += grad[place] * (own[place] - mean)
        for place in range(count):
            grad[place] = (grad[place] - (own[place] - mean) * along / square) * scale
