"""One score, split by signal and by the item of the user's history that it came through."""

from typing import NamedTuple

import numpy as np

from gtnrec.ranking.ranker import Ranker
from gtnrec.ranking.signals import centred, trends
from gtnrec.rows import Rows


class Reason(NamedTuple):
    signal: str
    source: int  # an item of the history, or -1
    contribution: float


def reasons(ranker: Ranker, user: int, item: int, basket: Rows | None) -> list[Reason]:
    """The parts that are not zero, largest first. They add up to the score with `include_seen`."""
    scorer, profiles, users = ranker.scorer, ranker.profiles, np.array([user])
    if ranker.cold(users, basket)[0]:
        return [Reason("fallback", -1, float(ranker.fallback("popular").bias[item]))]
    histories = profiles.histories(users, basket)
    seen, recency = histories.edges.column, profiles.recency(histories)
    query = ranker.queries(users, basket, include_seen=item in seen)

    target, directions = scorer.item_vectors[item].astype(np.float64), scorer.directions[seen]
    links = scorer.neighbours.select(seen)
    link = np.bincount(links.owners(), links.value * (links.column == item), len(seen))
    recent_vectors = recency.in_vectors * (directions @ target)
    by_item = {
        "vectors": profiles.unit_sum(histories.edges) * (directions @ (profiles.linear_map @ target)),
        "item_to_item": (query.history.value - recency.in_links) * link,
        "recency": recent_vectors + recency.in_links * link,
        "repeat": np.where(seen == item, query.again, 0),
    }
    trend = _trend(ranker, item)
    whole = {
        # A trained vector is not exactly a sum over its user's items, and this is the difference.
        "vectors": query.vectors[0] @ target - by_item["vectors"].sum() - recent_vectors.sum(),
        "trend": trend,
        "popularity": scorer.bias[item] - trend,
    }
    parts = [Reason(signal, -1, float(value)) for signal, value in whole.items()]
    for signal, values in by_item.items():
        parts += [Reason(signal, *pair) for pair in zip(seen.tolist(), values.tolist(), strict=True)]
    return sorted((part for part in parts if part.contribution), key=lambda part: -part.contribution)


def _trend(ranker: Ranker, item: int) -> float:
    """Trend's part of an item's bias."""
    mix = ranker.profiles.mix
    if mix is None or not (half_life := ranker.record["clock"]["trend"]):
        return 0.0
    log = ranker.log
    return mix.trend * float(centred(trends(log, half_life), log.item_degree)[item])
