"""Training embeddings on a log, and the recipes that rank by their inner product."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse

from gtnrec.console import Voice
from gtnrec.data.interactions import Interactions
from gtnrec.fitting.device import choose_device
from gtnrec.fitting.job import Fitted, Job
from gtnrec.fitting.recipes import BASELINES, PRETRAINING, settings_for
from gtnrec.kernels.graph import Graph
from gtnrec.models import MODELS, Gtn, Model
from gtnrec.models.draws import BLOCK, Draws
from gtnrec.models.features import FeatureInput
from gtnrec.ranking.scorer import Scorer
from gtnrec.settings import Training
from gtnrec.training import cluster
from gtnrec.training.checkpoints import Checkpoints, digest
from gtnrec.training.loop import train
from gtnrec.training.shard import Shard


@dataclass(frozen=True, eq=False)
class Embeddings:
    parameters: np.ndarray  # E_in
    users: np.ndarray  # rows of E
    items: np.ndarray
    findings: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Order:
    """All that a process needs to train its columns."""

    model: str
    edges: sparse.csr_array
    settings: Training
    job: Job
    task: str = "Training"
    start: np.ndarray | None = None
    shard: Shard = Shard()  # noqa: RUF009 (frozen)


def fit_plain(log: Interactions, job: Job) -> Fitted:
    trained = embed(log, job, job.training(settings_for(job.run.model, job.run.recipe)), "Training")
    scorer = Scorer.of(log.edges, len(log.items), user_vectors=trained.users, item_vectors=trained.items)
    # Only where the table is the whole model can training go on from it.
    return Fitted(scorer, trained.findings, trained.parameters if job.run.model not in BASELINES else None)


def embed(
    log: Interactions, job: Job, settings: Training, task: str, start: np.ndarray | None = None
) -> Embeddings:
    """Train from random parameters, or from `start`, which may be overwritten."""
    ranks, edges, orders = cluster.size(), log.edges.matrix(len(log.items)), []
    if ranks > 1 and (job.run.model in BASELINES or settings.ssl or settings.dim < BLOCK * ranks):
        job.voice.say(
            f"{task} in one process. Sharing needs gtn, lightgcn or mf, no --ssl and --dim {BLOCK * ranks}."
        )
        ranks = 1
    for shard in (Shard(rank, ranks) for rank in range(ranks)):
        own, told = shard.columns(settings.dim), replace(job, voice=Voice(job.voice.quiet or shard.rank > 0))
        columns = None if start is None else start[:, own.start : own.stop]
        orders.append(Order(job.run.model, edges, settings, told, task, columns, shard))
    inputs, outputs, clipped = zip(*cluster.everywhere(_trained_columns, orders), strict=True)
    findings: dict[str, Any] = {"training": asdict(settings), "device": str(choose_device(job.run.device))}
    if job.run.model == "gtn":
        findings["clipped_share"] = sum(clipped) / settings.dim
    parameters, output = (np.hstack(parts) if ranks > 1 else parts[0] for parts in (inputs, outputs))
    return Embeddings(parameters, output[: len(log.users)], output[len(log.users) :], findings)


def _trained_columns(order: Order) -> tuple[np.ndarray, np.ndarray, float]:
    """E_in, E, and how many columns' worth of entries clipped."""
    model = trained(order)
    with torch.no_grad():
        clipped = model.clipped_share() * model.table.shape[1] if isinstance(model, Gtn) else 0.0
        # A node with no edge or feature still has its random start, which must not earn it a place in a list.
        known = model.graph.degree > 0
        for features in order.job.features:
            known[features.ids] = True
        return model.inputs().detach().cpu().numpy(), model().cpu().numpy() * known[:, None], clipped


def trained(order: Order) -> Model:
    model, job, checkpoints = untrained(order), order.job, None
    if job.extras.checkpoint is not None:
        facts = (
            order.model,
            order.settings,
            order.shard,
            job.run.seed,
            model.table.device.type,
            order.edges.shape,
        )
        arrays = [
            model.graph.indptr,
            order.edges.indices,
            order.edges.data,
            model.table.detach().cpu().numpy(),
        ]
        arrays += [array for each in job.features for array in (each.ids, *each.tags, each.numbers)]
        checkpoints = Checkpoints(
            Path(job.extras.checkpoint),
            job.extras.checkpoint_every,
            digest(facts, arrays),
            order.shard,
            job.voice,
        )
    with job.voice.progress(order.task) as advance:
        for _ in train(model, advance, order.shard, checkpoints):
            pass
    return model


def untrained(order: Order) -> Model:
    graph, settings, own = Graph(order.edges), order.settings, order.shard.columns(order.settings.dim)
    draws = Draws(order.job.run.seed, choose_device(order.job.run.device), own.start)
    if order.start is not None:
        table = torch.as_tensor(np.ascontiguousarray(order.start), device=draws.device)
    elif MODELS[order.model].starts_from_mf:
        first = replace(
            order, model="mf", settings=replace(PRETRAINING, dim=settings.dim), task="Training MF"
        )
        table = trained(first).inputs().detach()
    else:
        table = draws.normal(graph.nodes, len(own), settings.spread)
        for (
            features
        ) in order.job.features:  # nothing would ever correct the random start of a row with no edge
            table[features.ids[graph.degree[features.ids] == 0]] = 0
    model = MODELS[order.model](graph, settings, table, draws)
    model.features.extend(torch.nn.Sequential(*(FeatureInput(each, table) for each in order.job.features)))
    return model
