"""What the experiments measure on a trained model."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.evaluation.noise import add_noise
from gtnrec.kernels.cpu.topk import select
from gtnrec.kernels.graph import Graph
from gtnrec.models.base import Model, unit
from gtnrec.models.neucf import NeuCf
from gtnrec.nn import TrendFilter
from gtnrec.paper.datasets import DataSet
from gtnrec.ranking.gpu_lists import top_k_on
from gtnrec.ranking.scorer import Lists, Queries, Scorer, hiding

K = 20
NOISE = 0, 0.05, 0.06, 0.08, 0.1, 0.15, 0.2, 0.3, 0.5
SMALL = 0.2  # the paper's threshold for an entry of Δ E
FILTER_STEPS = 0, 1, 2, 3, 5, 10, 20, 50, 100
EDGES_AT_ONCE = 1 << 13
Row = dict[str, float]


@torch.no_grad()
def accuracy(model: Model, data: DataSet) -> Row:
    means = data.test.score([(slice(None), lists_of(model, data.train, data.test.users))], K).means()
    return {"recall": means["recall"], "ndcg": means["ndcg"]}


def lists_of(model: Model, log: Interactions, users: np.ndarray) -> np.ndarray:
    """Each user's best K items outside `log`, which need not be the model's graph. A stranger gets none."""
    user_rows, item_rows = model().detach().split(log.shape)
    seen = log.edges.select(users)
    if isinstance(model, NeuCf):
        lists = Lists.blank(len(users), K)
        for row, user in enumerate(users):
            scores = model.catalogue_scores(user_rows[user], item_rows).cpu().numpy()
            scores[seen.row(row)] = -np.inf
            select(scores, lists.items[row], lists.scores[row])
    else:
        queries = Queries(user_rows.cpu().numpy()[users], Rows.empty(len(users)), hiding(seen))
        lists = top_k_on(str(item_rows.device), Scorer.of_vectors(item_rows.cpu().numpy()), queries, K)
    return np.where(users[:, None] >= 0, lists.items, -1)


def under_noise(model: Model, data: DataSet, seed: int) -> Iterator[Row]:
    """The same parameters on graphs with random edges added. Only real training items are masked."""
    for share in NOISE:
        noisy = add_noise(data.train, "uniform", share, seed)[0]
        graph = Graph(noisy.edges.matrix(len(noisy.items)))
        moved = type(model)(graph, model.settings, model.table.detach(), model.draws).eval()
        moved.load_state_dict(model.state_dict())
        yield {"noise": share, **accuracy(moved, data)}


@torch.no_grad()
def sparsity(model: Model) -> Row:
    """The share of small entries of Δ E: as it is, from unit rows of E, and with rows of mean square 1."""
    output, graph = model(), model.graph
    rescaled = (unit(part) * output.shape[1] ** 0.5 for part in _differences(graph, output))
    kinds = {
        "share": _differences(graph, output),
        "share_unit_embeddings": _differences(graph, unit(output)),
        "share_unit_differences": rescaled,
    }
    entries = graph.edges.nnz * output.shape[1]
    return {name: sum(int((x.abs() < SMALL).sum()) for x in parts) / entries for name, parts in kinds.items()}


@torch.no_grad()
def convergence(model: Model) -> Iterator[Row]:
    """The filter's objective after each number of steps, at the model's λ and at one that clips."""
    start = model.inputs()
    for lam in (model.settings.lam, 0.03):
        for steps in FILTER_STEPS:
            out = TrendFilter(model.graph, steps, lam)(start)
            penalty = sum(float(part.abs().sum()) for part in _differences(model.graph, out))
            yield {
                "lam": lam,
                "step": steps,
                "objective": float((out - start).square().sum()) / 2 + lam * penalty,
            }


def _differences(graph: Graph, table: Tensor) -> Iterator[Tensor]:
    """Δ E, some edges at a time."""
    scaled = table.cpu() * torch.from_numpy(graph.degree + 1).float().rsqrt()[:, None]
    users, items = (torch.from_numpy(end).long().split(EDGES_AT_ONCE) for end in graph.edges.tocoo().coords)
    return (scaled[user] - scaled[graph.users + item] for user, item in zip(users, items, strict=True))
