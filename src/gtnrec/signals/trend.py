"""How much more each item has been taken of late than over the whole log."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gtnrec.core.arrays import centred
from gtnrec.core.history import History
from gtnrec.evaluation.holdout import Holdout
from gtnrec.signals.base import Inputs, ItemSignal, Validation

PRIOR = 1.0  # an item's trend starts from this many imagined events at the average rate
TUNING_USERS = 8000
HALF_LIVES = [2**power for power in range(1, 10)]  # in a log's span: the choices that are tried


@dataclass(frozen=True, eq=False)
class Trend(ItemSignal):
    """The logarithm of an item's recent users over its expected ones."""

    name = "trend"
    safe_weight = 0.05
    safe_powers = 0.1, 0.7

    half_life: float  # in microseconds

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        """It needs a cut in time."""
        if validation is None or validation.holdout.kind != "time" or not inputs.history.duration:
            return None
        half_life = _best_half_life(validation.holdout)
        return cls(trends(inputs, half_life), half_life)

    def rebuild(self, inputs: Inputs) -> Self:
        """The half-life is chosen again, because the pace of fashions changes with the season."""
        holdout = Holdout.split_from(inputs.log, seed=0, most_users=TUNING_USERS)
        is_usable = holdout.kind == "time" and holdout.train.span[0] < holdout.train.span[1]
        half_life = _best_half_life(holdout) if is_usable else self.half_life
        return replace(self, values=trends(inputs, half_life), half_life=half_life)


def _best_half_life(holdout: Holdout) -> float:
    """The one whose counts best predict the held-out items."""
    log, history = holdout.train, History.of_log(holdout.train)
    usual_share = (log.item_degree + 0.5) / len(log.edge_item)

    def likelihood(half_life: float) -> float:
        recent = recent_users(history, len(log.items), half_life)
        share = 0.9 * recent / recent.sum() + 0.1 * usual_share
        return np.log(share[holdout.wanted.column]).sum()

    return max((history.duration / count for count in HALF_LIVES), key=likelihood)


def trends(inputs: Inputs, half_life: float) -> np.ndarray:
    log = inputs.log
    recent = recent_users(inputs.history, len(log.items), half_life)
    expected = log.item_degree * recent.sum() / len(log.edge_item)
    return centred(np.log((recent + PRIOR) / (expected + PRIOR)), log.item_degree)


def recent_users(history: History, items: int, half_life: float) -> np.ndarray:
    """Each item's users, each counting less the longer ago they last had it: (items,)."""
    return np.bincount(history.pairs.column, np.exp2(-history.pair_age / half_life), items)
