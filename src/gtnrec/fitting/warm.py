"""Bringing a fitted model up to date with a longer log, from where its training stopped."""

import math
from dataclasses import replace

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.fitting.auto import Stage, finish, fold_in
from gtnrec.fitting.cleaning import LEAST_TRUST, judge
from gtnrec.fitting.efforts import EFFORTS
from gtnrec.fitting.embedding import embed
from gtnrec.fitting.job import Fitted, Job
from gtnrec.fitting.sources import Sources
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.scorer import Scorer, norms
from gtnrec.ranking.signals import Clock
from gtnrec.recommender import Recommender
from gtnrec.settings import Training


def warm_fit(model: Recommender, log: Interactions, job: Job) -> Fitted:
    """`log` has all of the model's ids. What validation settled in `fit` stays as it is."""
    record, old = model.record, model.log
    users, items = log.users.rows(old.users.ids.tolist()), log.items.rows(old.items.ids.tolist())
    trust = _trust(model, log, users, items, job.run.seed)
    clean, settings = log.trusting(trust), Training(**record["training"])
    start = _start(model, clean, np.concatenate([users, items + len(log.users)]), settings)
    trained = embed(
        clean, job, _gentler(settings, 1 - len(old.edge_item) / len(log.edge_item)), "Updating", start
    )
    if "mix" in record:
        sources = Sources(record["scales"], record["ridge"], Clock(**record["clock"]))
        with job.voice.working("Rebuilding the signals"):
            stage = Stage(log, trust, clean, sources, sources.tables(clean, EFFORTS[job.run.effort]))
            fitted = finish(stage, trained, Mix(**record["mix"]), {})
    else:
        scorer = Scorer.of(log.edges, len(log.items), user_vectors=trained.users, item_vectors=trained.items)
        fitted = Fitted(scorer, trained.findings, trained.parameters)
    has_edges = np.diff(log.edges.indptr) > 0
    if settings.loss == "softmax":
        # A few steps cannot carry a new user far, or one who changed. Their histories say more.
        active = np.flatnonzero(has_edges)
        if "features" in record:  # which a history would not show
            active = np.setdiff1d(active, users)
        fold_in(fitted, log, active, record)
    # Training says nothing about a node that never had an edge, so one that features gave a vector keeps it.
    idle_users = ~has_edges[users] & (np.diff(old.edges.indptr) == 0)
    idle_items = (log.item_degree[items] == 0) & (old.item_degree == 0)
    scorer = replace(fitted.scorer)  # without what it has cached about its vectors
    scorer.user_vectors[users[idle_users]] = model.scorer.user_vectors[idle_users]
    scorer.item_vectors[items[idle_items]] = model.scorer.item_vectors[idle_items]
    return replace(fitted, scorer=scorer, findings=fitted.findings | {"training": record["training"]})


def _trust(
    model: Recommender, log: Interactions, users: np.ndarray, items: np.ndarray, seed: int
) -> np.ndarray | None:
    """Old edges keep their trust, and new ones are judged. `users` and `items` map old rows to new."""
    if model.trust is None:
        return None
    judgement, old = judge(log, seed), model.log
    old_keys = (users[old.edge_user].astype(np.int64) << 32) + items[old.edge_item]
    _, now, before = np.intersect1d(log.edges.keys(), old_keys, assume_unique=True, return_indices=True)
    trust = judgement.trust
    trust[now] = np.maximum(model.trust[before], LEAST_TRUST)
    trust[judgement.regardless[log.edge_item]] = 1
    return trust


def _gentler(settings: Training, new: float) -> Training:
    """Work in proportion to the `new` share of the pairs, so that many small updates cannot overtrain."""
    new = max(new, 1e-6)
    return replace(settings, epochs=math.ceil(settings.epochs * new), lr=settings.lr * math.sqrt(new))


def _start(model: Recommender, log: Interactions, rows: np.ndarray, settings: Training) -> np.ndarray:
    """E_in for the longer log. An untrained node starts from the mean of its trained neighbours."""
    assert model.parameters is not None
    scorer, edges = model.scorer, log.edges.matrix(len(log.items))
    trained = np.concatenate([norms(scorer.user_vectors), norms(scorer.item_vectors)]) > 0
    table = np.zeros((sum(log.shape), model.parameters.shape[1]), np.float32)
    table[rows[trained]] = model.parameters[trained]
    fresh = np.ones(len(table), bool)
    fresh[rows[trained]] = False
    users, items = np.split(table, [len(log.users)])
    fresh_users, fresh_items = np.split(fresh, [len(log.users)])
    sides = (edges[fresh_users], items), (edges.T.tocsr()[fresh_items], users)
    means = np.vstack([side @ other / np.maximum(side.sum(1), 1)[:, None] for side, other in sides])
    # A little noise parts those that have no trained neighbour.
    noise = np.random.default_rng(model.record["seed"]).normal(0, settings.spread / 100, means.shape)
    table[fresh] = means + noise
    return table
