"""How often and how lately a user has had an item, for lists that may hold seen items."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gtnrec.core.history import History
from gtnrec.signals.base import OwnSignal, Terms
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.weighting import WHOLE


@dataclass(frozen=True, eq=False)
class Repeats(OwnSignal):
    """`log(1 + events)`, where an event counts half once it is as old as the log is long.

    It needs no validation: where its weight cannot be fitted, `ranking.repeats` sets it.
    """

    name = "repeat"

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self:
        return cls()

    def rebuild(self, inputs: Inputs) -> Self:
        return self

    def user_side(self, history: History) -> Terms:
        age = history.now - history.time.clip(*history.span)
        decayed = np.exp2(-age / max(history.duration, 1))
        events = np.bincount(history.event_pair, decayed, len(history.pairs.column))
        return {WHOLE: np.log1p(events).astype(np.float32)}
