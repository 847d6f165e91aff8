"""Giving a model its catalogue, whose items with no sales join it with no training. This needs no torch."""

from dataclasses import replace

import numpy as np

from gtnrec.core import memory
from gtnrec.core.arrays import placed
from gtnrec.core.catalogue import Catalogue
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import pair_keys
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.fitting.compile import every_user_side
from gtnrec.fitting.new_items import with_safe_weights
from gtnrec.io.tables.headers import key, matching
from gtnrec.ranking.mix import Mix
from gtnrec.signals.base import DenseSignal
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.new_items import with_new_items, without_new_items
from gtnrec.signals.text import Text
from gtnrec.state.model_state import ModelState

BYTES_AN_ITEM, TABLES = 1500, 4  # for its ids, text and links; and of its vectors, at the peak


def with_catalogue(state: ModelState, catalogue: Catalogue, is_built_with_it: bool = False) -> ModelState:
    """The model with this catalogue in place of its own. Only new items and new text change any score.

    `is_built_with_it` says that the signals of the sold items have read its text already.
    """
    if not len(catalogue.ids):
        return state
    old, items = state.catalogue, state.log.items.joined(Vocabulary(catalogue.ids))
    has_same_items = len(items) == len(state.log.items) and np.array_equal(
        old.has(items), catalogue.has(items)
    )
    if has_same_items and _same_text(old, catalogue, items):
        return replace(state, catalogue=catalogue)

    width = sum(signal.item_vectors.shape[1] for signal in state.signals if isinstance(signal, DenseSignal))
    needed = memory.LIBRARIES + len(items) * (BYTES_AN_ITEM + TABLES * 4 * width)
    memory.check_memory("catalogue", needed, "fewer items, or a model with fewer dimensions")
    sold = tuple(without_new_items(state.signals))
    keeps_users = len(items) == len(state.log.items) and len(sold) == len(state.signals)
    state = _with_items(replace(state, signals=sold), items)
    log = _with_names(state.log, catalogue, old)
    inputs, signals = Inputs(log, log, state.history, catalogue=catalogue), list(state.signals)
    if not is_built_with_it:
        signals = [signal.rebuild(inputs) if isinstance(signal, Text) else signal for signal in signals]
    is_new = catalogue.has(items) & (log.item_degree == 0)
    signals = with_new_items(signals, inputs, is_new, has_parameters(state))

    def completed(mix: Mix) -> Mix:
        return with_safe_weights(mix, state.signals, len(items), state.history) if is_new.any() else mix

    mix = completed(state.mix)
    keeps_users &= not is_new.any()  # a user's side has no part of the table of text
    return replace(
        state,
        log=log,
        catalogue=catalogue,
        signals=tuple(signals),
        mix=mix,
        next_mix=state.next_mix and completed(state.next_mix),
        stored_users=state.stored_users if keeps_users else every_user_side(mix, signals, state.history),
    )


def without_idle_items(log: Interactions, state: ModelState) -> Interactions:
    """A longer log of the model's, without the items that training has no use for.

    Those have no sales and no parameters, and `with_catalogue` adds them again.
    """
    old = state.log
    was_idle = state.catalogue.has(old.items) & (old.item_degree == 0) & ~has_parameters(state)
    is_idle = log.items.among(old.items.ids[was_idle].tolist()) & (log.item_degree == 0)
    return log.with_ids(np.ones(len(log.users), bool), ~is_idle) if is_idle.any() else log


def has_parameters(state: ModelState) -> np.ndarray:
    """For each item, whether training gave it a vector: (items,)."""
    if state.parameters is None:
        return np.zeros(len(state.log.items), bool)
    return np.count_nonzero(state.parameters[len(state.log.users) :], axis=1) > 0


def _same_text(old: Catalogue, new: Catalogue, items: Vocabulary) -> bool:
    before, after = (each.descriptions().by_item(items) for each in (old, new))
    return before.keys() == after.keys() and all(np.array_equal(before[name], after[name]) for name in before)


def _with_items(state: ModelState, items: Vocabulary) -> ModelState:
    """In the rows of a vocabulary that has all of its items. Its stored users are then out of date."""
    old, users = state.log, len(state.log.users)
    if len(items) == len(old.items):
        return state
    rows, trust, parameters = items.rows(old.items.ids.tolist()), state.trust, state.parameters
    if trust is not None:
        trust = trust[np.argsort(pair_keys(old.edge_user, rows[old.edge_item]), kind="stable")]
    if parameters is not None:
        parameters = placed(parameters, np.append(np.arange(users), users + rows), users + len(items))
    return replace(
        state,
        log=old.renumbered(old.users, items).sorted(),
        trust=trust,
        signals=tuple(signal.widened(rows, len(items)) for signal in state.signals),
        parameters=parameters,
    )


def _with_names(log: Interactions, catalogue: Catalogue, old: Catalogue) -> Interactions:
    """Where a log has names, the catalogue's stand in for those that it lacks."""
    titles = _titles(catalogue, log.items)
    if log.item_names is None or titles is None:
        return log
    is_the_catalogues = (log.item_names == "") | (log.item_names == _titles(old, log.items))
    return replace(log, item_names=np.where(is_the_catalogues & (titles != ""), titles, log.item_names))


def _titles(catalogue: Catalogue, items: Vocabulary) -> np.ndarray | None:
    names = [name for name, values in catalogue.columns.items() if values.dtype == object]
    found = [name for name in names if key(name) == "name"] or [names[n] for n in matching("name", names)]
    return catalogue.by_item(items)[found[0]] if found else None
