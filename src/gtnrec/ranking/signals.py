"""What is known about a log's users and items, before anyone has said how much each thing counts."""

from dataclasses import dataclass, replace

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.ranking.scorer import norms, unit
from gtnrec.rows import Rows

# An item's trend starts from this many imagined events at the average rate.
TREND_PRIOR = 1.0


@dataclass(frozen=True)
class Clock:
    """Half-lives in microseconds. None switches that signal off."""

    trend: float | None = None
    recency: float | None = None


@dataclass(frozen=True, eq=False)
class Signals:
    """Users have a view of their whole history and, with times, one of its recent part."""

    user_views: list[np.ndarray]  # unit vectors
    history_views: list[Rows]  # rows of unit length
    item_vectors: np.ndarray  # unit vectors
    tables: dict[str, Rows]
    item_features: dict[str, np.ndarray]  # logarithms, centred on the average interaction
    activity: np.ndarray  # the same for each user's degree

    @classmethod
    def of(
        cls, log: Interactions, users: np.ndarray, items: np.ndarray, tables: dict[str, Rows], clock: Clock
    ) -> "Signals":
        edges, directions = log.edges, unit(items)
        length = norms(items)  # 0 for an item with no edge, whose logarithm would overflow the mix
        length = np.where(length > 0, length, length.max(initial=1e-20))
        features = {"norm": np.log(length), "popularity": np.log(log.item_degree + 0.5)}
        if clock.trend:
            recent = recent_counts(log, clock.trend)
            expected = log.item_degree * recent.sum() / len(edges.column)
            features["trend"] = np.log((recent + TREND_PRIOR) / (expected + TREND_PRIOR))
        user_views, history_views = [unit(users)], [unit_rows(edges)]
        if clock.recency:
            last = _last_times(log)
            newest = np.full(len(log.users), last.min())
            np.maximum.at(newest, log.edge_user, last)
            decay = np.exp2((last - newest[log.edge_user]) / clock.recency)
            history_views.append(unit_rows(edges.with_values(edges.value * decay)))
            user_views.append(unit(history_views[1].matrix(len(log.items)) @ directions))
        features = {name: _centred(values, log.item_degree) for name, values in features.items()}
        degree = np.diff(edges.indptr)
        return cls(
            user_views, history_views, directions, tables, features, _centred(np.log1p(degree), degree > 0)
        )

    def having_seen(self, edges: Rows, kept: np.ndarray) -> "Signals":
        """Widen the history to all `edges`. Those not kept count as seen and add to no score."""
        views = [edges.with_values(np.zeros(len(kept))) for _ in self.history_views]
        for wide, view in zip(views, self.history_views, strict=True):
            wide.value[kept] = view.value
        return replace(self, history_views=views)


def recent_counts(log: Interactions, half_life: float) -> np.ndarray:
    """Each item's users, each counting less the longer before the log's end they last had it."""
    last = _last_times(log)
    return np.bincount(log.edge_item, np.exp2((last - last.max()) / half_life), len(log.items))


def _last_times(log: Interactions) -> np.ndarray:
    assert log.time is not None
    return np.maximum.reduceat(log.time, log.edge_starts)


def unit_rows(rows: Rows) -> Rows:
    owners = rows.owners()
    return rows.with_values(rows.value / np.sqrt(np.bincount(owners, rows.value**2))[owners])


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values - np.average(values, weights=weights)).astype(np.float32)
