"""How much more each item has been taken of late than over the whole log."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gtnrec.core.arrays import centred
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.signals.base import ItemSignal, Terms
from gtnrec.signals.inputs import Inputs, Validation

PRIOR = 1.0  # an item's trend starts from this many imagined events at the average rate
TUNING_USERS = 8000
HALF_LIVES = [2**power for power in range(1, 10)]  # in a log's span: the choices that are tried
# Each term's half-life, as a multiple of the one that is chosen.
PACES = {"trend": 1.0, "slow_trend": 4.0, "fast_trend": 0.25, "fastest_trend": 0.07}


@dataclass(frozen=True, eq=False)
class Trend(ItemSignal):
    """The logarithm of an item's recent users over its expected ones. `values` has a column for each term."""

    name = "trend"
    safe_weight = 0.05
    safe_powers = 0.1, 0.7
    needs_a_future = True

    half_life: float  # in microseconds

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        """It needs a cut in time."""
        if validation is None or validation.holdout.later is None or not inputs.history.duration:
            return None
        holdout = validation.holdout
        taken = holdout.wanted.column if holdout.kind == "time" else validation.holdout.later.edge_item
        return cls.of(inputs, _best_half_life(holdout.train, taken))

    def rebuild(self, inputs: Inputs) -> Self:
        """The half-life is chosen again, because the pace of fashions changes with the season."""
        holdout = Holdout.split_from(inputs.log, seed=0, most_users=TUNING_USERS)
        is_usable = holdout.kind == "time" and holdout.train.span[0] < holdout.train.span[1]
        return self.of(
            inputs, _best_half_life(holdout.train, holdout.wanted.column) if is_usable else self.half_life
        )

    @classmethod
    def of(cls, inputs: Inputs, half_life: float) -> Self:
        return cls(np.column_stack([_trends(inputs, half_life * pace) for pace in PACES.values()]), half_life)

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(PACES)

    def item_side(self) -> Terms:
        return dict(zip(PACES, self.values.T, strict=True))


def _best_half_life(log: Interactions, taken: np.ndarray) -> float:
    """The one whose counts in `log` best predict the items that were `taken` after it."""
    history = History.of_log(log)
    usual_share = (log.item_degree + 0.5) / len(log.edge_item)

    def likelihood(half_life: float) -> float:
        recent = recent_users(history, len(log.items), half_life)
        share = 0.9 * recent / recent.sum() + 0.1 * usual_share
        return np.log(share[taken]).sum()

    return max((history.duration / count for count in HALF_LIVES), key=likelihood)


def _trends(inputs: Inputs, half_life: float) -> np.ndarray:
    log = inputs.log
    recent = recent_users(inputs.history, len(log.items), half_life)
    expected = log.item_degree * recent.sum() / len(log.edge_item)
    return centred(np.log((recent + PRIOR) / (expected + PRIOR)), log.item_degree)


def recent_users(history: History, items: int, half_life: float) -> np.ndarray:
    """Each item's users, each counting less the longer ago they last had it: (items,)."""
    return np.bincount(history.pairs.column, np.exp2(-history.pair_age / half_life), items)
