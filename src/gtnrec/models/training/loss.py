"""Each loss draws its own batches, on the model's device, and leaves their gradient on the model."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gtnrec.kernels.cpu.buffers import Buffers
from gtnrec.models.base import Model
from gtnrec.models.gtn import Mf
from gtnrec.models.training.contrast import ANCHORS, Contrast
from gtnrec.models.training.fused import gather
from gtnrec.models.training.shard import Shard


class Loss:
    def __init__(self, model: Model, shard: Shard) -> None:
        graph, settings = model.graph, model.settings
        self.model, self.settings, self.draws, self.device = model, settings, model.draws, model.table.device
        self.shard, self.buffers = shard, Buffers()
        self.first_edge = self._upload(graph.indptr[: graph.users])
        self.count = self._upload(np.diff(graph.indptr))
        self.users = self.count[: graph.users].nonzero()[:, 0]
        steps = graph.edges.nnz / settings.batch_size if settings.batch_size else settings.steps_per_epoch
        self.steps = min(math.ceil(steps), graph.edges.nnz)

    @cached_property
    def item(self) -> Tensor:
        """The item node of each edge."""
        graph = self.model.graph
        return self._upload(graph.neighbour[: graph.edges.nnz]).long()

    @cached_property
    def weight(self) -> Tensor:
        return self._upload(self.model.graph.edges.data)

    def epoch(self, number: int) -> Iterator[None]:
        """For each of `steps` batches, compute the gradient and yield."""
        contrast = Contrast(self.model) if self.settings.ssl and isinstance(self.model, Mf) else None
        for _ in self.batches(number):
            if contrast:
                edges = self.draws.below(len(self.item), ANCHORS)
                users = torch.searchsorted(self.first_edge, edges, right=True) - 1
                (self.settings.ssl_weight * contrast.value(users, self.item[edges])).backward()
            yield

    def batches(self, epoch: int) -> Iterator[None]:
        raise NotImplementedError

    def _gather(
        self, table: Tensor, nodes: Tensor, left: Tensor, right: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """This process's columns of some rows; and, over all columns, inner products and squared norms."""
        rows, dots, squares = gather(table, nodes, left, right, self.buffers)
        return rows, self.shard.total(dots), self.shard.total(squares)

    def _edges_of(self, users: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The users' edges, which of `users` each belongs to, and where each user's begin among them."""
        count = self.count[users]
        owner, starts = torch.repeat_interleave(count), count.cumsum(0) - count
        edges = (self.first_edge[users] - starts)[owner] + torch.arange(len(owner), device=self.device)
        return edges, owner, starts

    def _some(self, nodes: Tensor, count: int) -> Tensor:
        return nodes[torch.randperm(len(nodes), generator=self.draws.generator, device=self.device)[:count]]

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
