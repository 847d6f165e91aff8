"""Taking users and items out of a model, with no training: every other score stays as it is."""

from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.data.interactions import SET_ASIDE_BELOW, Interactions
from gtnrec.errors import InputError
from gtnrec.recommender import Recommender

# The lines of a log's summary that may quote an id.
_QUOTING_LINES = "The user id ", "The item id ", "Column "


def forget_users(model: Recommender, users: list[Any]) -> Recommender:
    """Without these users' ids, events and vectors, and without the items that only they had."""
    model = _without(model, users, [], "That would forget every user. Delete the model instead.")
    lines = [line for line in model.record.get("log", ()) if not line.startswith(_QUOTING_LINES)]
    return replace(model, record=model.record | {"log": lines})


def exclude_items(model: Recommender) -> Recommender:
    """Without the items that its reading excludes, and without the users who had only those."""
    if not model.log.items.among(model.reading.excluded).any():
        return model
    return _without(model, [], model.reading.excluded, "That would exclude every item of the model.")


def _without(model: Recommender, user_ids: list[Any], item_ids: list[Any], if_empty: str) -> Recommender:
    old = model.log
    users, items = _staying(old, user_ids, item_ids)
    withdrawn = old.withdrawn
    if withdrawn is not None:
        withdrawn = withdrawn.with_ids(*_staying(withdrawn, user_ids, item_ids))
    log = replace(old.with_ids(users, items), withdrawn=withdrawn or None)
    if not len(log):
        raise InputError(if_empty)
    parameters, trust, record = model.parameters, model.trust, model.record
    if parameters is not None:
        parameters = parameters[np.concatenate([users, items])]
    if trust is not None:
        trust = trust[users[old.edge_user] & items[old.edge_item]]
        record = record | {"set_aside": int(np.sum(trust < SET_ASIDE_BELOW))}
    scorer = model.scorer.select(users, items)
    return replace(model, log=log, scorer=scorer, record=record, parameters=parameters, trust=trust)


def _staying(log: Interactions, user_ids: list[Any], item_ids: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """For each user and each item, whether it is not among these ids and is not left bare by their going."""
    users, items = log.users.among(user_ids), log.items.among(item_ids)
    keeps_users, keeps_items = log.ids_left_by(users[log.user] | items[log.item])
    return keeps_users & ~users, keeps_items & ~items
