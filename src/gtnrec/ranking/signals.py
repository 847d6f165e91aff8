"""What is known about a log's users and items, before anyone has said how much each thing counts."""

from dataclasses import dataclass

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.ranking.scorer import norms, unit
from gtnrec.rows import Rows

# An item's trend starts from this many imagined events at the average rate.
TREND_PRIOR = 1.0
# In its own user's list an edge weighs its reliability to this power. It is low because a real pair that
# looks unlikely, such as the first in a new aisle, says much.
# It was chosen on validation splits of Gowalla with noise.
TRUST_POWER = 0.25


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
        cls,
        log: Interactions,
        history: Rows,
        users: np.ndarray,
        items: np.ndarray,
        tables: dict[str, Rows],
        clock: Clock,
    ) -> "Signals":
        """`history` has the log's edges, as `own_history` weighs them."""
        directions = unit(items)
        length = norms(items)  # 0 for an item with no edge, whose logarithm would overflow the mix
        length = np.where(length > 0, length, length.max(initial=1e-20))
        features = {"norm": np.log(length), "popularity": np.log(log.item_degree + 0.5)}
        if clock.trend:
            features["trend"] = trends(log, clock.trend)
        user_views, history_views = [unit(users)], [unit_rows(history)]
        if clock.recency:
            history_views.append(recent_view(history, log.edge_time, clock.recency))
            user_views.append(unit(history_views[1].matrix(len(log.items)) @ directions))
        features = {name: centred(values, log.item_degree) for name, values in features.items()}
        degree = np.bincount(log.edge_user, history.value > 0, len(log.users))
        return cls(
            user_views, history_views, directions, tables, features, centred(np.log1p(degree), degree > 0)
        )


def own_history(log: Interactions, trust: np.ndarray | None) -> Rows:
    """The log's edges as they weigh in their own user's list. Even one that was set aside counts here."""
    if trust is None:
        return log.edges
    return log.edges.with_values(log.edges.value * trust**TRUST_POWER)


def trends(log: Interactions, half_life: float) -> np.ndarray:
    """The logarithm of each item's recent users over its expected ones."""
    recent = recent_counts(log, half_life)
    expected = log.item_degree * recent.sum() / len(log.edge_item)
    return np.log((recent + TREND_PRIOR) / (expected + TREND_PRIOR))


def recent_counts(log: Interactions, half_life: float) -> np.ndarray:
    """Each item's users, each counting less the longer before the log's end they last had it."""
    age = log.span[1] - log.edge_time
    return np.bincount(log.edge_item, np.exp2(-age / half_life), len(log.items))


def recent_view(edges: Rows, last: np.ndarray, half_life: float) -> Rows:
    """Rows of unit length, in which an edge counts less the longer before its row's newest it was `last`."""
    owners, newest = edges.owners(), np.full(len(edges.indptr) - 1, last.min(initial=0))
    np.maximum.at(newest, owners, last)
    return unit_rows(edges.with_values(edges.value * np.exp2((last - newest[owners]) / half_life)))


def unit_rows(rows: Rows) -> Rows:
    owners = rows.owners()
    lengths = np.sqrt(np.bincount(owners, rows.value**2))
    return rows.with_values(rows.value / np.maximum(lengths, 1e-30)[owners])


def centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values - np.average(values, weights=weights)).astype(np.float32)
