"""A table of baskets: what each of some users or guests has just taken."""

from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.core.history import GUEST, History
from gtnrec.core.interactions import Interactions
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.io.logs.read import read_log
from gtnrec.io.logs.reading import Reading
from gtnrec.settings import Columns


def read_baskets(
    source: Any, log: Interactions, reading: Reading, span: tuple[int, int]
) -> tuple[Vocabulary, History]:
    """The table's users, and a history for each in the item rows of a model's `log`.

    It is read as that log was. Without times its events are of now, and without weights they weigh as much
    as the average pair. Items that the model lacks are left out.
    """
    unused: dict[str, Any] = {
        f"{role}_col": "none" for role in ("time", "weight") if getattr(log, role) is None
    }
    table, _ = read_log(source, Columns(**unused), reading, log)
    item = log.items.rows(table.items.ids.tolist())[table.item]
    events = replace(table, items=log.items, item=item, item_names=None).select(item >= 0).sorted()
    history = History.of_log(events, span=span)
    if events.weight is not None:
        history = replace(history, pairs=history.pairs.with_values(log.compressed(events.edge_total)))
    if events.time is None:
        history = replace(history, time=np.full(len(events), span[1]))
    return table.users, replace(history, users=np.full(len(history), GUEST))
