"""Adding a slice to a log, and taking users out of one."""

from dataclasses import replace

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.data.vocabulary import Vocabulary


def merge(log: Interactions, new: Interactions) -> Interactions:
    """Both logs' events, but an event that they share only as often as the one that has it more often.

    So slices may overlap, and merging one twice changes nothing. Both need times or neither, and so weights.
    """
    users, items = log.users.joined(new.users), log.items.joined(new.items)
    names = None if log.item_names is None and new.item_names is None else np.full(len(items), "", object)
    parts = [_renumbered(part, users, items) for part in (log, new)]
    for part in (log, new):  # the newer name wins
        if names is not None and part.item_names is not None:
            named = part.item_names != ""
            names[items.rows(part.items.ids[named].tolist())] = part.item_names[named]
    fields = [name for name in ("user", "item", "time", "weight") if getattr(log, name) is not None]
    events = {name: np.concatenate([getattr(part, name) for part in parts]) for name in fields}
    order = np.lexsort(list(events.values())[::-1])  # stable, so of equal events the log's come first
    events = {name: values[order] for name, values in events.items()}
    differs = np.any([values[1:] != values[:-1] for values in events.values()], axis=0)
    starts = np.flatnonzero(np.append(True, differs))
    sizes = np.diff(starts, append=len(order))
    old = np.add.reduceat(order < len(log), starts, dtype=np.int64)
    kept = np.repeat(starts, np.maximum(old, sizes - old))
    return Interactions(users, items, **{name: x[kept] for name, x in events.items()}, item_names=names)


def with_users(log: Interactions, kept: np.ndarray) -> Interactions:
    """Only the users where `kept` is true. The others' ids and events are gone."""
    left = log.select(kept[log.user])
    row = (np.cumsum(kept) - 1).astype(np.int32)
    return replace(left, users=Vocabulary(log.users.ids[kept]), user=row[left.user])


def _renumbered(log: Interactions, users: Vocabulary, items: Vocabulary) -> Interactions:
    user, item = users.rows(log.users.ids.tolist())[log.user], items.rows(log.items.ids.tolist())[log.item]
    return replace(log, users=users, items=items, user=user, item=item)
