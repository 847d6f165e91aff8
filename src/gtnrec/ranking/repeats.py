"""What having had an item adds to its own score, in lists that may hold seen items."""

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.ranking.scorer import Scorer
from gtnrec.rows import Rows

# In a log of nothing but repeats, a recent one would be worth this many times the drop along a list.
WEIGHT = 10.0
SAMPLE_USERS, SAMPLE_LENGTH = 64, 20


class Repeats:
    """`weight · log(1 + events)`, where an event counts half once it is as old as the log is long.

    The weight is in proportion to the share of the log's events that are repeats, so it is 0 without any.
    """

    def __init__(self, log: Interactions, scorer: Scorer) -> None:
        share = 1 - len(log.edge_item) / len(log)
        self.weight = WEIGHT * share * _drop(scorer) if share else 0.0
        age = np.zeros(len(log))
        if log.time is not None:
            age = (log.span[1] - log.time.clip(*log.span)) / max(log.duration, 1)
        self.events = log.edges.with_values(np.add.reduceat(np.exp2(-age), log.edge_starts))

    def bonus(self, users: np.ndarray, history: Rows, baskets: Rows | None) -> np.ndarray:
        """For each entry of `history`, which holds these users' items and those of their baskets."""
        own = self.events.select(np.maximum(users, 0))
        sources = [own.keep((users >= 0)[own.owners()])]
        sources += [] if baskets is None else [baskets.with_values(np.ones(len(baskets.column)))]
        events, keys = np.zeros(len(history.column), np.float32), history.keys()
        for source in sources:
            events[np.searchsorted(keys, source.keys())] += source.value
        return np.float32(self.weight) * np.log1p(events)


def _drop(scorer: Scorer) -> float:
    """The usual gap between the two ends of a list, as a unit that suits any model's scores."""
    users = np.flatnonzero(np.diff(scorer.history.indptr))
    queries = scorer.queries(users[:: 1 + len(users) // SAMPLE_USERS])
    scores = scorer.lists(queries._replace(again=np.zeros_like(queries.again)), SAMPLE_LENGTH).scores
    return float(np.mean(scores[:, 0] - scores[:, -1])) or 1.0
