"""Training embeddings on a log, and the two recipes that rank by their inner product."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch

from gtnrec.data.interactions import Interactions
from gtnrec.errors import InputError
from gtnrec.fitting.job import Fitted, Job
from gtnrec.kernels.graph import Graph
from gtnrec.models.embedding import EmbeddingModel
from gtnrec.nn import TrendFilter
from gtnrec.ranking.scorer import Scorer
from gtnrec.settings import Training
from gtnrec.training.loop import train

RECIPES = {
    "softmax": Training(
        layers=2,
        epochs=20,
        steps_per_epoch=6,
        negatives=2048,
        spread=0.035,
        decay=0.07,
        momentum=0.88,
        temperature=0.105,
        contrast=1.15,
        user_power=-0.2,
        negative_power=0.8,
    ),
    "bpr": Training(
        loss="bpr", epochs=160, steps_per_epoch=6, lr=0.04, spread=0.1, decay=0.0, l2=8e-5, momentum=0.9
    ),
}


@dataclass(frozen=True, eq=False)
class Embeddings:
    parameters: np.ndarray  # E_in
    users: np.ndarray  # rows of E
    items: np.ndarray
    findings: dict[str, Any]


def fit_plain(log: Interactions, job: Job) -> Fitted:
    assert job.run.recipe is not None
    trained = embed(log, job, job.training(RECIPES[job.run.recipe]), "Training")
    scorer = Scorer.of(log.edges, len(log.items), user_vectors=trained.users, item_vectors=trained.items)
    return Fitted(scorer, trained.findings, trained.parameters)


def embed(
    log: Interactions, job: Job, settings: Training, task: str, start: np.ndarray | None = None
) -> Embeddings:
    """Train from random parameters, or from `start`, which may be overwritten."""
    graph, device = Graph(log.edges.matrix(len(log.items))), choose_device(job.run.device)
    random = torch.Generator(device).manual_seed(job.run.seed)
    if start is None:
        table = torch.empty(graph.nodes, settings.dim, device=device).normal_(
            0, settings.spread, generator=random
        )
    else:
        table = torch.as_tensor(start, device=device)
    model = EmbeddingModel(job.run.model, graph, settings, table)
    with job.voice.progress(task) as advance, torch.enable_grad():
        train(model, settings, random, advance)
    findings: dict[str, Any] = {"training": asdict(settings), "device": str(device)}
    with torch.no_grad():
        if isinstance(model.propagate, TrendFilter):
            findings["clipped_share"] = model.propagate.clipped_share(model.table)
        # A node with no edge still has its random start, which must not earn it a place in any list.
        filtered = model().cpu().numpy() * (graph.degree > 0)[:, None]
    return Embeddings(table.cpu().numpy(), filtered[: graph.users], filtered[graph.users :], findings)


def choose_device(name: str | None) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name is None:
        return torch.device("cpu")
    if str(name) not in present:
        raise InputError(f"--device {name} is not available; this machine has {', '.join(present)}.")
    return torch.device(name)
