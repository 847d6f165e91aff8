"""Returns and dislikes: which likes they undo, and which items they keep out of a user's lists.

Each event has units. A purchase adds its quantity, a like adds one, and a view adds nothing. A return takes
its quantity away, and a dislike takes all. A pair with a negative event and no units left is rejected.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from gtnrec.data.interactions import Interactions

DISLIKE = -1e12  # in units
# Quantities such as 0.1 + 0.2 - 0.3 do not quite cancel.
LEAST_UNITS = 1e-4


def settle(events: Interactions) -> Interactions:
    """The likes among the events. The negative events, and those of rejected pairs, become `withdrawn`."""
    if not events.is_negative.any():
        return events
    is_withdrawn = events.is_negative | _in_rejected_pair(events)
    withdrawn = replace(events, item_names=None).without(~is_withdrawn)
    return replace(events.without(is_withdrawn), withdrawn=withdrawn)


def _in_rejected_pair(events: Interactions) -> np.ndarray:
    """For each event. A return undoes only what came before it, or at the same time."""
    assert events.units is not None
    edge, rejected = events.event_edge, np.zeros(len(events.edge_item), bool)
    rejected[edge[events.is_negative]] = True
    disputed = np.flatnonzero(rejected[edge])
    units = events.units[disputed].astype(np.float64)
    age = np.zeros(len(disputed)) if events.time is None else -events.time[disputed]
    newest_first = np.lexsort((units, age))
    pair = edge[disputed][newest_first]
    # Units are left if, counted back from the newest event, the sum is ever above zero.
    units_left = pd.Series(units[newest_first]).groupby(pair).cumsum().groupby(pair).max()
    rejected[units_left.index] = units_left < LEAST_UNITS
    return rejected[edge]
