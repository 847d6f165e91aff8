"""GTN, LightGCN and MF: one table of parameters, and what each does to its columns before scoring."""

import torch
from torch import Tensor

from gtnrec.kernels.graph import Graph
from gtnrec.models.base import Model
from gtnrec.nn import LightConv, TrendFilter


class Mf(Model):
    def build(self, dim: int) -> None:
        self.propagate = self.propagation(self.graph)

    def propagation(self, graph: Graph) -> torch.nn.Module:
        return torch.nn.Identity()

    def forward(self) -> Tensor:
        return self.dropout(self.propagate(self.inputs()))


class LightGcn(Mf):
    def propagation(self, graph: Graph) -> torch.nn.Module:
        return LightConv(graph, self.settings.layers)


class Gtn(Mf):
    def propagation(self, graph: Graph) -> torch.nn.Module:
        return TrendFilter(graph, self.settings.layers, self.settings.lam)

    def clipped_share(self) -> float:
        assert isinstance(self.propagate, TrendFilter)
        return self.propagate.clipped_share(self.inputs())
