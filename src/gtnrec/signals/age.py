"""How new each item is."""

from dataclasses import replace
from typing import Self

import numpy as np

from gtnrec.core.arrays import centred
from gtnrec.signals.base import ItemSignal
from gtnrec.signals.inputs import Inputs, Validation

YOUTH = 1 / 256  # of a log's span: ages far below this are alike


class Age(ItemSignal):
    """The logarithm of the time since an item was first taken."""

    name = "age"
    needs_a_future = True

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        if validation is None or validation.holdout.later is None or not inputs.history.duration:
            return None
        return cls(np.zeros(0)).rebuild(inputs)

    def rebuild(self, inputs: Inputs) -> Self:
        history, log = inputs.history, inputs.log
        first_times = history.time[history.first_event[:-1]].clip(*history.span)
        age = np.zeros(len(log.items))
        np.maximum.at(age, log.edge_item, (history.now - first_times) / max(history.duration, 1))
        # An item with no sales has no age that the weights were fitted on, so it counts as average.
        return replace(self, values=centred(np.log(age + YOUTH), log.item_degree) * (log.item_degree > 0))

    def reason(self, term: str) -> str:
        return "trend"
