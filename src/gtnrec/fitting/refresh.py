"""Bringing a model's signals up to date with a longer log. What validation settled in `fit` stays."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from gtnrec.core.arrays import placed
from gtnrec.core.catalogue import Catalogue
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import pair_keys
from gtnrec.fitting.cleaning import LEAST_TRUST, MOST_UNJUDGED, judge
from gtnrec.fitting.compile import Built
from gtnrec.fitting.defaults import cleans
from gtnrec.fitting.rings import around_rings
from gtnrec.fitting.warm_start import warm_start
from gtnrec.models.recipes import Training
from gtnrec.models.training.trainer import Trainer
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.new_items import without_new_items
from gtnrec.signals.rings import RingTastes, unpushed
from gtnrec.state.model_state import ModelState

# Steps over the whole log start at a high rate. Chosen on validation splits of Gowalla and Online Retail.
FULL_BATCH_PACE = 0.6


def refresh(state: ModelState, log: Interactions, trainer: Trainer, catalogue: Catalogue) -> Built:
    """`log` has all of the model's ids but its idle items. Training goes on from the stored parameters."""
    build, settings = partial(_refresh, state, trainer=trainer, catalogue=catalogue), state.settings
    looks_for_rings = settings.recipe == "auto" and cleans(settings.effort, settings.clean)
    return around_rings(log, build) if looks_for_rings else build(log)


def _refresh(state: ModelState, log: Interactions, trainer: Trainer, catalogue: Catalogue) -> Built:
    old, settings = state.log, state.settings.training
    users, items = log.users.rows(old.users.ids.tolist()), log.items.rows(old.items.ids.tolist())
    inputs = Inputs.of(log, _trust(state, log, users, items), state.settings.effort, catalogue)
    if settings is not None:
        start = warm_start(
            _moved_parameters(state, log, users, items), inputs.trusted, settings, trainer.seed
        )
        new_share = abs(1 - len(unpushed(old, state.signals).edge_item) / len(log.edge_item))
        embeddings = trainer.train(inputs.trusted, _gentler(settings, new_share), "Updating", start)
        inputs = replace(
            inputs, trainer=trainer, embeddings=embeddings, folded_in=_folded_in(state, log, users)
        )
    with trainer.console.status("Rebuilding the signals"):
        signals = [
            signal.renumbered(items, len(log.items)).rebuild(inputs)
            for signal in without_new_items(state.signals)
            if not isinstance(signal, RingTastes)
        ]
    return Built(
        inputs,
        signals,
        state.mix_once_rebuilt or state.mix,
        settings,
        next_mix=state.next_mix,
        audience=state.audience,
    )


def _trust(state: ModelState, log: Interactions, users: np.ndarray, items: np.ndarray) -> np.ndarray | None:
    """Old edges keep their trust, and new ones are judged. `users` and `items` map old rows to new."""
    if state.trust is None:
        return None
    old = state.log
    is_thorough = len(old.edge_item) < (1 - MOST_UNJUDGED) * len(log.edge_item)
    judgement = judge(log, state.settings.seed, is_thorough)
    old_keys = pair_keys(users[old.edge_user], items[old.edge_item])
    _, now, before = np.intersect1d(log.edges.keys(), old_keys, assume_unique=True, return_indices=True)
    trust = judgement.trust
    trust[now] = np.maximum(state.trust[before], LEAST_TRUST)
    trust[judgement.regardless[log.edge_item]] = 1
    return trust


def _moved_parameters(
    state: ModelState, log: Interactions, users: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """The stored parameters in the rows of the longer log, with zeros for new nodes."""
    assert state.parameters is not None
    old, rows = state.log, np.concatenate([users, np.where(items >= 0, items + len(log.users), -1)])
    parameters = placed(state.parameters, rows, sum(log.shape))
    # A node whose last edge was undone is unknown again. One that never had an edge has a row from features.
    had_edges = np.concatenate([old.user_degree, old.item_degree]) > 0
    has_edges = np.concatenate([log.user_degree, log.item_degree]) > 0
    parameters[rows[had_edges & ~has_edges[rows]]] = 0
    return parameters


def _folded_in(state: ModelState, log: Interactions, old_users: np.ndarray) -> np.ndarray | None:
    """A few steps cannot carry a new user far, or one who changed. Under the softmax, fold-in does better."""
    assert state.settings.training is not None
    if state.settings.training.loss != "softmax":
        return None
    folded_in = np.ones(len(log.users), bool)
    if state.settings.has_user_features:  # which a history would not show
        folded_in[old_users] = False
    return folded_in


def _gentler(settings: Training, new_share: float) -> Training:
    """Work in proportion to the new share of the pairs, so that many small updates cannot overtrain."""
    new_share = max(new_share, 1e-6)
    pace = math.sqrt(new_share) * (FULL_BATCH_PACE if settings.is_full_batch else 1)
    return replace(settings, epochs=math.ceil(settings.epochs * new_share), lr=settings.lr * pace)
