"""Taking users and items out of a model, with no training: every other score stays as it is."""

from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.ranking.mix import UserSide
from gtnrec.signals.base import SparseSignal
from gtnrec.state.model_state import ModelState

# The lines of a log's summary that may quote an id.
_QUOTING_LINES = "The user id ", "The item id ", "Column "


def forget_users(state: ModelState, users: list[Any]) -> ModelState:
    """Without these users' ids, events and vectors, and without the items that only they had."""
    state = _without(state, users, [], "That would forget every user. Delete the model instead.")
    lines = [line for line in state.report.get("log", ()) if not line.startswith(_QUOTING_LINES)]
    return replace(state, report=state.report | {"log": lines})


def exclude_items(state: ModelState) -> ModelState:
    """Without the items that its reading excludes, and without the users who had only those."""
    if not state.log.items.among(state.reading.excluded).any():
        return state
    return _without(state, [], state.reading.excluded, "That would exclude every item of the model.")


def _without(state: ModelState, user_ids: list[Any], item_ids: list[Any], if_empty: str) -> ModelState:
    old = state.log
    users, items = _staying(old, user_ids, item_ids)
    withdrawn = old.withdrawn
    if withdrawn is not None:
        withdrawn = withdrawn.with_ids(*_staying(withdrawn, user_ids, item_ids))
    log = replace(old.with_ids(users, items), withdrawn=withdrawn or None)
    if not len(log):
        raise InputError(if_empty)
    stored = state.stored_users.select(np.flatnonzero(users))
    tables = len(state.mix.taking_part(state.signals, SparseSignal))
    return replace(
        state,
        log=log,
        trust=None if state.trust is None else state.trust[users[old.edge_user] & items[old.edge_item]],
        signals=tuple(signal.select(users, items) for signal in state.signals),
        stored_users=UserSide(stored.vectors, stored.links.select_columns(np.tile(items, tables))),
        catalogue=state.catalogue.within(log.items),
        parameters=None if state.parameters is None else state.parameters[np.concatenate([users, items])],
    )


def _staying(log: Interactions, user_ids: list[Any], item_ids: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """For each user and each item, whether it is not among these ids and is not left bare by their going."""
    users, items = log.users.among(user_ids), log.items.among(item_ids)
    keeps_users, keeps_items = log.ids_left_by(users[log.user] | items[log.item])
    return keeps_users & ~users, keeps_items & ~items
