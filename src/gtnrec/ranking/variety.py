"""Lists with fewer near-duplicates, by maximal marginal relevance (Carbonell and Goldstein, 1998)."""

import numpy as np

from gtnrec.core.arrays import TINY, slices, unit
from gtnrec.core.interactions import Interactions
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.ranking.scorer import Lists
from gtnrec.signals.base import DenseSignal

NUMBERS_AT_ONCE = 1 << 20
PROJECTED_WIDTH = 128


def item_directions(mix: Mix, signals: Signals, log: Interactions) -> np.ndarray:
    """Unit vectors whose cosines say how alike items are: the model's, or else of the items' users."""
    if dense := mix.taking_part(signals, DenseSignal):
        return unit(dense[0].item_vectors)
    projection = np.random.default_rng(0).standard_normal((len(log.users), PROJECTED_WIDTH), np.float32)
    return unit(log.edges.matrix(len(log.items)).T @ projection)


def varied(pool: Lists, directions: np.ndarray, variety: float, k: int) -> Lists:
    """k items of each longer list. The first stays first, and each keeps its score.

    Each next item has the most of `(1 - variety) * relevance - variety * likeness`, where likeness is its
    largest cosine with those before. Relevance falls from 1 to 0 along the pool, in step with the scores.
    """
    count, width = pool.items.shape
    lists = Lists.blank(count, min(k, width))
    for part in slices(count, NUMBERS_AT_ONCE // (width * directions.shape[1])):
        items, scores = pool.items[part], pool.scores[part]
        rows, vectors = np.arange(len(items)), directions[items]
        merit = np.where(items >= 0, (1 - variety) * _relevance(items, scores), -np.inf)
        likeness = np.zeros(items.shape, np.float32)
        for place in range(lists.items.shape[1]):
            pick = np.argmax(merit - variety * likeness, axis=1)
            is_left = merit[rows, pick] > -np.inf
            lists.items[part, place] = np.where(is_left, items[rows, pick], -1)
            lists.scores[part, place] = np.where(is_left, scores[rows, pick], -np.inf)
            merit[rows, pick] = -np.inf
            np.maximum(likeness, (vectors @ vectors[rows, pick, :, None])[:, :, 0], out=likeness)
    return lists


def _relevance(items: np.ndarray, scores: np.ndarray) -> np.ndarray:
    # The dormant items that end a list of `similar` may score more than the items before them.
    falling = np.minimum.accumulate(np.where(items >= 0, scores, np.finfo(np.float32).max), axis=1)
    above_last = falling - falling[:, -1:]
    return above_last / np.maximum(above_last[:, :1], TINY)
