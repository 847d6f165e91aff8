"""Who takes what again, and when. It bears only on lists that may hold seen items."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gtnrec.core.arrays import centred, run_starts
from gtnrec.core.history import CART, DECAYS, History
from gtnrec.signals.base import ByItem, OwnSignal, Terms
from gtnrec.signals.inputs import Inputs, Validation

PRIOR = 10.0  # an item's or a user's habit starts from this many imagined events at the log's own
SOON = 1 / 256  # of a log's span: times far below this are alike
TERMS = (
    "seen",
    *DECAYS,
    CART,
    "frequency",
    "steps_since",
    "time_since",
    "due",
    "item_rate",
    "item_popularity",
    "user_rate",
    "user_items",
)


@dataclass(frozen=True, eq=False)
class Repurchase(OwnSignal):
    name = "repurchase"

    item_rate: ByItem  # the logarithm of the share of an item's events that are repeats, over the log's
    item_popularity: ByItem
    item_gap: ByItem  # the mean logarithm of the time between two of one user's events, in spans
    usual_rate: float  # the share of all events that are repeats

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        if (
            validation is None
            or validation.holdout.later is None
            or len(inputs.log) == len(inputs.log.edge_item)
        ):
            return None
        return cls.of(inputs)

    def rebuild(self, inputs: Inputs) -> Self:
        return self.of(inputs)

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        log, history, items = inputs.log, inputs.history, len(inputs.log.items)
        repeats = np.flatnonzero(~run_starts(history.event_pair))
        item, rate = log.item[repeats], (len(repeats) + 1) / (len(log) + 1)
        gaps = _log_time(history, history.time[repeats] - history.time[repeats - 1])
        count, usual_gap = np.bincount(item, minlength=items), gaps.sum() / max(len(gaps), 1)
        return cls(
            item_rate=_log_lift(count, np.bincount(log.item, minlength=items), rate),
            item_popularity=centred(np.log(log.item_degree + 0.5), log.item_degree),
            item_gap=((np.bincount(item, gaps, items) + PRIOR * usual_gap) / (count + PRIOR)).astype(
                np.float32
            ),
            usual_rate=rate,
        )

    @property
    def terms(self) -> tuple[str, ...]:
        return TERMS

    def reason(self, term: str) -> str:
        return "repeat"

    def user_side(self, history: History) -> Terms:
        sequence, pairs = history.sequence, history.pairs
        owner, item, events = pairs.owners(), pairs.column, np.diff(history.first_event)
        back = np.empty(len(sequence.event), np.int64)
        back[sequence.event] = sequence.steps_back()
        since_first, since_last = back[history.first_event[:-1]], back[history.first_event[1:] - 1]
        user_events, time_since = pairs.row_sums(events), _log_time(history, history.pair_age)
        terms = history.by_order | {
            "seen": np.ones(len(item)),
            "frequency": events / (since_first + 2),
            "steps_since": np.log1p(since_last),
            "time_since": time_since,
            # It is 0 once the item's usual time between purchases has passed, and below that before.
            "due": np.minimum(time_since - self.item_gap[item], 0),
            "item_rate": self.item_rate[item],
            "item_popularity": self.item_popularity[item],
            "user_rate": _log_lift(user_events - pairs.lengths(), user_events, self.usual_rate)[owner],
            "user_items": history.activity[owner],
        }
        return {name: terms[name].astype(np.float32, copy=False) for name in TERMS}


def _log_time(history: History, time: np.ndarray) -> np.ndarray:
    return np.log(np.minimum(time / max(history.duration, 1), 1) + SOON)


def _log_lift(repeats: np.ndarray, events: np.ndarray, usual_rate: float) -> np.ndarray:
    return np.log((repeats + PRIOR * usual_rate) / (events + PRIOR) / usual_rate).astype(np.float32)
