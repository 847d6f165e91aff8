"""Returns and dislikes: which likes they undo, and which items they keep out of a user's lists.

Each event has units. A purchase adds its quantity, a like adds one, and a view adds nothing. A return takes
its quantity away, and a dislike takes all. A pair with a negative event and no units left is rejected.
A row of a cancelled order is void: it takes away only the purchase that it is itself a later state of.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from gtnrec.data.interactions import NO_ORDER, Interactions

DISLIKE, VOID = -1e12, -1e-30  # in units
# Quantities such as 0.1 + 0.2 - 0.3 do not quite cancel.
LEAST_UNITS = 1e-4


def settle(events: Interactions) -> Interactions:
    """The likes among the events. The negative events, and those of rejected pairs, become `withdrawn`."""
    if not events.is_negative.any():
        return events
    is_void = np.zeros(len(events), bool)
    if events.order is not None:
        is_void = voided(events, events.order, np.ones(len(events), bool)) & (events.order != NO_ORDER)
    is_withdrawn = events.is_negative | is_void | _in_rejected_pair(events, is_void)
    withdrawn = replace(events, item_names=None).without(~is_withdrawn)
    return replace(events.without(is_withdrawn), withdrawn=withdrawn)


def voided(events: Interactions, occasion: np.ndarray, may_void: np.ndarray) -> np.ndarray:
    """For each event, whether a void one that `may_void` has its pair and `occasion` (an order or a time)."""
    is_void = may_void & (events.units == np.float32(VOID))
    if not is_void.any():
        return is_void
    occasions = pd.MultiIndex.from_arrays([events.event_edge, occasion])
    return occasions.isin(occasions[is_void])


def _in_rejected_pair(events: Interactions, is_void: np.ndarray) -> np.ndarray:
    """For each event. A return undoes only what came before it, or at the same time."""
    assert events.units is not None
    edge, rejected = events.event_edge, np.zeros(len(events.edge_item), bool)
    rejected[edge[events.is_negative]] = True
    disputed = np.flatnonzero(rejected[edge])
    units = np.where(is_void[disputed], 0, events.units[disputed].astype(np.float64))
    age = np.zeros(len(disputed)) if events.time is None else -events.time[disputed]
    newest_first = np.lexsort((units, age))
    pair = edge[disputed][newest_first]
    # Units are left if, counted back from the newest event, the sum is ever above zero.
    units_left = pd.Series(units[newest_first]).groupby(pair).cumsum().groupby(pair).max()
    rejected[units_left.index] = units_left < LEAST_UNITS
    return rejected[edge]
