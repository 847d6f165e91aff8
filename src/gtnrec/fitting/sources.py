"""Building the signals: what validation settles about them, so that the whole log's are built alike."""

from dataclasses import dataclass

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.baselines import tune_ease
from gtnrec.fitting.calibration import K
from gtnrec.fitting.efforts import Effort
from gtnrec.ranking.links import Ease, ease_items, paths
from gtnrec.ranking.scorer import Scorer
from gtnrec.ranking.signals import Clock, recent_counts, unit_rows
from gtnrec.rows import Rows

# EASE is left out where the items that it can hold have less than this share of the log.
LEAST_EASE_COVER = 0.7
Tables = dict[str, Rows]


@dataclass(frozen=True)
class Sources:
    scales: dict[str, float]  # bring each item-to-item table's best scores to about 1
    ridge: float | None
    clock: Clock

    def tables(self, log: Interactions, effort: Effort) -> Tables:
        tables = {"paths": paths(log, effort.links)}
        if self.ridge is not None:
            tables["ease"] = Ease(log, effort.ease_most).table(self.ridge)
        return self.scaled(tables)

    def scaled(self, tables: Tables) -> Tables:
        return {name: table.with_values(table.value * self.scales[name]) for name, table in tables.items()}


def choose_sources(log: Interactions, holdout: Holdout | None, effort: Effort) -> tuple[Sources, Tables]:
    """The choices and the tables for `log`, which is what remains of the holdout's training part."""
    tables, ridge = {"paths": paths(log, effort.links)}, None
    if holdout and ease_covers(log, effort):
        ridge, tables["ease"] = tune_ease(Ease(log, effort.ease_most), holdout)
    scales = {name: _scale(table, log) for name, table in tables.items()}
    sources = Sources(scales, ridge, _clock(holdout) if holdout else Clock())
    return sources, sources.scaled(tables)


def ease_covers(log: Interactions, effort: Effort) -> bool:
    """Whether EASE is one of this log's signals."""
    return bool(
        log.item_degree[ease_items(log, effort.ease_most)].sum() >= LEAST_EASE_COVER * len(log.edge_item)
    )


def _scale(table: Rows, log: Interactions) -> float:
    users = np.flatnonzero(np.diff(log.edges.indptr))
    scorer = Scorer.of(unit_rows(log.edges), len(log.items), neighbours=table)
    scores = scorer.top_k(users[:: 1 + len(users) // 500], K).scores
    return 1 / float(scores[scores > 0].mean()) if (scores > 0).any() else 1.0


def _clock(holdout: Holdout) -> Clock:
    """Trend takes the half-life whose counts best predict the held-out items. It needs one cut in time."""
    log = holdout.train
    if holdout.kind == "random" or not log.duration:
        return Clock()

    def likelihood(half_life: float) -> float:
        counts = recent_counts(log, half_life)
        odds = 0.9 * counts / counts.sum() + 0.1 * (log.item_degree + 0.5) / len(log.edge_item)
        return np.log(odds[holdout.wanted.column]).sum()

    trend = max((log.duration / 2**power for power in range(1, 10)), key=likelihood)
    return Clock(trend if holdout.kind == "time" else None, log.duration / 8)
