"""Adding a slice to a log."""

import hashlib
import json
from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.core.interactions import NO_ORDER, Interactions
from gtnrec.core.negatives import settle, voided
from gtnrec.core.vocabulary import texts


def merge(log: Interactions, new: Interactions, overlapping: bool = True) -> Interactions:
    """The log with a slice's events, settled anew: a return in the slice can undo a purchase in the log.

    If they may be `overlapping`, an event that both have counts only as often as in the one that has it more
    often, so merging a slice twice changes nothing. Both need times or neither, and so weights.
    """
    merged = settle(_joined(with_withdrawn(log), new, overlapping))
    if merged.withdrawn is None:
        return merged
    # An id that a model has stays in it, even if its last like was undone.
    return merged.renumbered(log.users.joined(merged.users), log.items.joined(merged.items), log)


def with_withdrawn(log: Interactions) -> Interactions:
    """All the events that were settled to make this log."""
    return log if log.withdrawn is None else _joined(log, log.withdrawn, overlapping=False)


def tells_repeats(log: Interactions) -> bool:
    """Whether a repeat of an event differs from the same event sent twice, by its time or its order."""
    return log.time is not None or (log.order is not None and bool(np.all(log.order != NO_ORDER)))


def digest(events: Interactions) -> str:
    """What tells one slice from another where there are no times. The order of rows plays no part."""
    ids = [texts(vocabulary.ids.tolist()) for vocabulary in (events.users, events.items)]
    total = hashlib.sha256(json.dumps(ids).encode())
    for values in (events.user, events.item, events.is_negative, events.weight):
        total.update(b"" if values is None else np.ascontiguousarray(values).data)
    return total.hexdigest()[:32]


def _joined(first: Interactions, second: Interactions, overlapping: bool) -> Interactions:
    users, items = first.users.joined(second.users), first.items.joined(second.items)
    parts = [first.renumbered(users, items), second.renumbered(users, items, first)]  # the newer name wins
    if any(part.units is not None for part in parts):
        parts = [part if part.units is not None else _in_single_units(part) for part in parts]
    if any(part.order is not None for part in parts):
        parts = [
            part if part.order is not None else replace(part, order=np.full(len(part), NO_ORDER))
            for part in parts
        ]
    columns: dict[str, Any] = {
        name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns
    }
    has_sessions = (second if first.order is None else first).has_sessions
    events = Interactions(users, items, **columns, item_names=parts[1].item_names, has_sessions=has_sessions)

    # Quantities do not tell events apart, because a model's own may be unknown.
    # Orders do, where there are no times.
    unused = (
        ("units",)
        if events.time is None and tells_repeats(first) and tells_repeats(second)
        else ("units", "order")
    )
    keys = [values for name, values in columns.items() if name not in unused] + [events.is_negative]
    order = np.lexsort(keys[::-1])  # stable, so of equal events the first log's come first
    if not overlapping:
        return events.select(order)
    differs = np.any([values[order[1:]] != values[order[:-1]] for values in keys], axis=0)
    group = np.cumsum(np.append(False, differs))
    is_first = order < len(first)
    first_has_most = np.bincount(group, is_first) >= np.bincount(group, ~is_first)
    kept = is_first == first_has_most[group]
    # A later export shows a cancelled order in place of the purchase. With orders, `settle` sees to that.
    if events.time is not None and events.order is None and second.is_negative.any():
        ordered = events.select(order)
        is_replaced = voided(ordered, events.time[order], ~is_first) & ~ordered.is_negative
        kept = np.where(is_replaced, ~is_first, kept)
    return events.select(order[kept])


def _in_single_units(log: Interactions) -> Interactions:
    return replace(log, units=np.ones(len(log), np.float32))
