"""A table of baskets: what each of some users or guests has just taken."""

from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.core.history import BASKET, GUEST, History
from gtnrec.core.interactions import NO_ORDER, Interactions
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.read import read_log
from gtnrec.io.logs.reading import Reading
from gtnrec.settings import Columns


def read_baskets(
    source: Any, log: Interactions, reading: Reading, span: tuple[int, int]
) -> tuple[Vocabulary, History]:
    """The table's users, and a history for each in the item rows of a model's `log`.

    It is read as that log was. Without times its rows are in order and its events are of now. Without weights
    they weigh as much as the average pair, and without orders a user's rows are one cart. Items that the
    model lacks are left out.
    """
    unused: dict[str, Any] = {
        f"{role}_col": "none" for role in ("time", "weight") if getattr(log, role) is None
    }
    table, _ = read_log(source, Columns(**unused), reading, log, with_rows=True)
    item = log.items.rows(table.items.ids.tolist())[table.item]
    events = replace(table, items=log.items, item=item, item_names=None).select(item >= 0).sorted()
    history = History.of_log(replace(events, time=events.row) if events.time is None else events, span=span)
    is_past = _is_past(events, log)
    place = np.empty(len(events), np.int64)
    place[history.sequence.event] = history.sequence.step + 1
    weights = history.pairs.value if events.weight is None else log.compressed(events.edge_total)
    return table.users, replace(
        history,
        users=np.full(len(history), GUEST),
        pairs=history.pairs.with_values(weights),
        time=np.full(len(events), span[1]) if events.time is None else events.time,
        order=np.where(is_past, NO_ORDER, BASKET) if events.order is None else events.order,
        place=np.where(is_past, 0, place),
    )


def _is_past(events: Interactions, log: Interactions) -> np.ndarray:
    """For each event, whether it is a guest's whose rows all lie within the time of the log.

    Those rows are a history such as a stored user has, and not what was just taken.
    """
    if events.time is None or log.time is None:
        return np.zeros(len(events), bool)
    is_past = np.append(log.user_degree, 0)[log.users.rows(events.users.ids.tolist())] == 0
    is_past[events.user[events.time > log.time.max()]] = False
    return is_past[events.user]
