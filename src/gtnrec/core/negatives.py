"""Returns and dislikes: which likes they undo, and which items they keep out of a user's lists.

Each event has units. A purchase adds its quantity, a like adds one, and a view adds nothing. A return takes
its quantity away, and a dislike takes all. A pair with a negative event and no units left is rejected.
A row of a cancelled order is void: it takes away only the purchase that it is itself a later state of.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from gtnrec.core.interactions import NO_ORDER, Interactions

DISLIKE, VOID = -1e12, -1e-30  # in units
# Quantities such as 0.1 + 0.2 - 0.3 do not quite cancel.
LEAST_UNITS = 1e-4


def settle(events: Interactions) -> Interactions:
    """The likes among the events. The negative events, and those of rejected pairs, become `withdrawn`."""
    if not events.is_negative.any():
        return events
    has_negative = np.logical_or.reduceat(events.is_negative, events.edge_starts)
    rows = np.flatnonzero(np.repeat(has_negative, np.diff(events.edge_starts, append=len(events))))
    disputed, is_void = events.select(rows), np.zeros(len(rows), bool)
    if disputed.order is not None:
        is_void = voided(disputed, disputed.order, may_void=disputed.order != NO_ORDER)
    is_withdrawn = np.zeros(len(events), bool)
    is_withdrawn[rows] = disputed.is_negative | is_void | _in_rejected_pair(disputed, is_void)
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
    """For events whose pairs have a negative one. A return undoes only what did not come after it."""
    assert events.units is not None
    units = np.where(is_void, 0, events.units.astype(np.float64))
    newest_first = np.lexsort((units, np.zeros(len(events)) if events.time is None else -events.time))
    edge = events.event_edge
    # Units are left if, counted back from the newest event, the sum is ever above zero.
    pair = edge[newest_first]
    units_left = pd.Series(units[newest_first]).groupby(pair).cumsum().groupby(pair).max()
    return units_left.to_numpy()[edge] < LEAST_UNITS
