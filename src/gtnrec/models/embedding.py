"""GTN, LightGCN and MF: one table of parameters, and what each does to it before scoring."""

from collections.abc import Callable

import torch
from torch import Tensor

from gtnrec.kernels.graph import Graph
from gtnrec.nn import LightConv, TrendFilter
from gtnrec.settings import Training

PROPAGATIONS: dict[str, Callable[[Graph, Training], torch.nn.Module]] = {
    "gtn": lambda graph, settings: TrendFilter(graph, settings.layers, settings.lam),
    "lightgcn": lambda graph, settings: LightConv(graph, settings.layers),
    "mf": lambda graph, settings: torch.nn.Identity(),
}


class EmbeddingModel(torch.nn.Module):
    def __init__(self, name: str, graph: Graph, settings: Training, table: Tensor) -> None:
        super().__init__()
        self.graph = graph
        self.table = torch.nn.Parameter(table)
        self.propagate = PROPAGATIONS[name](graph, settings)

    def forward(self) -> Tensor:
        return self.propagate(self.table)
