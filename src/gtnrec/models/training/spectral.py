"""Embeddings that need no training: the directions that the unclipped trend filter damps least."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gtnrec.kernels.graph import Graph
from gtnrec.models.recipes import Training
from gtnrec.nn import TrendFilter

GRAM_ROWS = 20_000  # a sample of this size is enough to make the columns nearly orthogonal


def smooth_directions(
    graph: Graph, dim: int, seed: int, rounds: int, layers: int, device: str = "cpu"
) -> Tensor:
    """Subspace iteration from random columns, smoothest direction first: (nodes, dim).

    The direction that only tells degrees is left out, and a node with no edge gets zeros.
    """
    layer = TrendFilter(graph, layers, lam=np.inf)
    degree = torch.from_numpy(graph.degree).float().to(device)
    constant = functional.normalize((degree + 1).sqrt() * (degree > 0), dim=0)
    table = torch.randn(graph.nodes, dim, generator=torch.Generator(device).manual_seed(seed), device=device)
    table *= (degree > 0)[:, None]
    for _ in range(rounds):
        table = layer(table)
        table.addr_(constant, constant @ table, alpha=-1)
        sample = table[:: 1 + graph.nodes // GRAM_ROWS]
        values, vectors = torch.linalg.eigh((sample.T @ sample).double().cpu())
        whitening = vectors * values.clamp(min=values[-1] * 1e-6 + 1e-20).rsqrt()
        table = table @ whitening.flip(1).float().to(device)
    return table


def spectral_start(graph: Graph, settings: Training, seed: int, device: str) -> np.ndarray:
    """Initial parameters, (nodes, dim), in which neighbours are alike already."""
    table = smooth_directions(graph, settings.dim, seed, rounds=1, layers=2, device=device)
    return functional.normalize(table).mul_(settings.init_std * settings.dim**0.5).cpu().numpy()
