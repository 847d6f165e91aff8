"""How much each signal counts, and the scorer that this makes of them."""

from dataclasses import dataclass

import numpy as np

from gtnrec.ranking.scorer import Scorer
from gtnrec.ranking.signals import Signals
from gtnrec.rows import Rows

# The vectors never vanish altogether, because `similar` reads their directions.
LEAST_GAIN = 1e-6


@dataclass(frozen=True)
class Mix:
    """`x_by_y` scales term x by feature y to that power. A bare feature's name is its weight in the bias."""

    vectors: float = 0.0
    vectors_by_norm: float = 0.0
    vectors_by_popularity: float = 0.0
    vectors_by_trend: float = 0.0
    vectors_recency: float = 0.0
    paths: float = 0.0
    ease: float = 0.0
    links_by_popularity: float = 0.0
    links_by_trend: float = 0.0
    links_by_activity: float = 0.0
    links_recency: float = 0.0
    popularity: float = 0.0
    trend: float = 0.0

    def gains(self, signals: Signals) -> np.ndarray:
        """For each item: the length of q, the factor g on its column of B, and the bias b."""

        def total(prefix: str) -> np.ndarray:
            return np.sum(
                [getattr(self, prefix + n, 0.0) * x for n, x in signals.item_features.items()], axis=0
            )

        # Validation says nothing about the powers of a term that has no weight.
        powers = total("vectors_by_") * (self.vectors > LEAST_GAIN)
        length = max(self.vectors, LEAST_GAIN) * np.exp(powers)
        return np.stack([length, np.exp(total("links_by_")), total("")], axis=1).astype(np.float32)

    def activity(self, signals: Signals) -> np.ndarray:
        """For each user, the factor on their row of r."""
        return np.exp(self.links_by_activity * signals.activity).astype(np.float32)

    def view_weights(self, signals: Signals) -> tuple[list[float], list[float]]:
        """The weights of the user's views in p, and in r."""
        views = len(signals.user_views)
        return [1.0, self.vectors_recency][:views], [1.0, self.links_recency][:views]

    def scorer(self, signals: Signals) -> Scorer:
        length, link_gain, bias = np.ascontiguousarray(self.gains(signals).T)
        in_vectors, in_links = self.view_weights(signals)
        users = _blend(in_vectors, signals.user_views)
        history = signals.history_views[0]
        # A user known only by features has no item-to-item term, so their vector takes over its weight.
        by_features = (np.diff(history.indptr) == 0) & users.any(1)
        if by_features.any():
            whole = max(1.0, self.vectors + self.paths + self.ease) / max(self.vectors, LEAST_GAIN)
            users = users * np.where(by_features, whole, 1).astype(np.float32)[:, None]
        values = _blend(in_links, [view.value for view in signals.history_views])
        history = history.with_values(values * self.activity(signals)[history.owners()])
        tables = [t.matrix(len(bias)) * w for name, t in signals.tables.items() if (w := getattr(self, name))]
        links = Rows.of(sum(tables[1:], tables[0])) if tables else Rows.empty(len(bias))
        links = links.with_values(links.value * link_gain[links.column])
        return Scorer(users, signals.item_vectors * length[:, None], bias, history, links)


def _blend(weights: list[float], arrays: list[np.ndarray]) -> np.ndarray:
    return sum((np.float32(w) * array for w, array in zip(weights[1:], arrays[1:], strict=True)), arrays[0])
