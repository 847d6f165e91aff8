"""SGL's self-supervised loss (Wu, Wang, Feng, He, Chen, Lian and Xie, 2021)."""

import torch
from torch import Tensor

from gtnrec.kernels.graph import Graph
from gtnrec.models.base import unit
from gtnrec.models.gtn import Mf
from gtnrec.models.training.fused import log_partition, take

DROPPED = 0.1  # of the edges of each view
TEMPERATURE = 0.2
# Interactions whose ends are contrasted in a step. Each costs a product with every user and every item.
ANCHORS = 1024


class Contrast:
    """A node's rows in two thinned graphs should pick each other out among all users, or all items."""

    def __init__(self, model: Mf) -> None:
        self.model, self.views = model, []
        for _ in range(2):
            edges = model.graph.edges.copy()
            edges.data *= (model.draws.uniform(edges.nnz) >= DROPPED).cpu().numpy()
            self.views.append(model.propagation(Graph(edges)))

    def value(self, users: Tensor, items: Tensor) -> Tensor:
        """The mean InfoNCE of some user nodes, plus that of some item nodes."""
        inputs, graph = self.model.inputs(), self.model.graph
        first, second = (view(inputs) for view in self.views)
        anchors = unit(take(first, torch.cat([users, items]))) / TEMPERATURE
        sides = unit(second).split([graph.users, graph.items])
        total = inputs.new_zeros(())
        for own, side, rows in zip(anchors.chunk(2), sides, (users, items - graph.users), strict=True):
            push = log_partition(own, side, own.new_ones(len(own)))
            total = total + (push - (own * take(side, rows)).sum()) / len(own)
        return total
