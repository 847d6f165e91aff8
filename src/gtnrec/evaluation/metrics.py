"""Ranking metrics. docs/metrics.md gives the formulas."""

import numpy as np

from gtnrec.core.rows import Rows


def hits(lists: np.ndarray, wanted: Rows) -> np.ndarray:
    """Whether each listed item is among its row's wanted items."""
    return wanted.holds(np.arange(len(lists))[:, None], lists)


def per_user(hit: np.ndarray, wanted: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Each accuracy metric for each user. `wanted` counts that user's test items, and is at least 1."""
    rank = np.arange(1, hit.shape[1] + 1)
    found, possible = hit.sum(1), np.minimum(wanted, k)
    return {
        "recall": found / wanted,
        "ndcg": (hit / np.log2(rank + 1)).sum(1) / ideal_gain(possible),
        "precision": found / k,
        "hit_rate": (found > 0).astype(float),
        "map": (hit * hit.cumsum(1) / rank).sum(1) / possible,
        "mrr": (hit / rank).max(1),
    }


def ideal_gain(found: np.ndarray) -> np.ndarray:
    """The DCG of a list that starts with this many hits, at least 1."""
    return np.cumsum(1 / np.log2(np.arange(found.max(initial=1)) + 2))[found - 1]


def exposure(listed: np.ndarray, degree: np.ndarray, users: int) -> dict[str, float]:
    """From how often each item was listed, and how many of the users it has in training."""
    surprise = np.log2(max(users, 1) / np.maximum(degree, 1))
    return {
        "coverage": float(np.mean(listed > 0)),
        "mean_popularity": float(listed @ degree / max(listed.sum(), 1)),
        "novelty": float(listed @ surprise / max(listed.sum(), 1)),
    }
