"""Each loss draws its own batches, on the model's device, and leaves their gradient on the model."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gtnrec.kernels.cpu.runtime import Buffers
from gtnrec.models.embedding import EmbeddingModel
from gtnrec.settings import Training
from gtnrec.training.fused import gather, log_partition, take


class Loss:
    def __init__(self, model: EmbeddingModel, settings: Training, random: torch.Generator) -> None:
        graph = model.graph
        self.model, self.settings, self.random, self.device = model, settings, random, model.table.device
        self.buffers = Buffers()
        self.first_edge = self._upload(graph.indptr[: graph.users])
        self.count = self._upload(np.diff(graph.indptr))
        self.item = self._upload(graph.neighbour[: graph.edges.nnz]).long()
        self.weight = self._upload(graph.edges.data)
        self.users = self.count[: graph.users].nonzero()[:, 0]
        steps = graph.edges.nnz / settings.batch_size if settings.batch_size else settings.steps_per_epoch
        self.steps = min(math.ceil(steps), graph.edges.nnz)

    def epoch(self) -> Iterator[Tensor]:
        """For each of `steps` batches, compute the gradient and yield the loss."""
        raise NotImplementedError

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def _uniform(self, count: int) -> Tensor:
        return torch.rand(count, generator=self.random, device=self.device, dtype=torch.float64)


class Softmax(Loss):
    """Sampled softmax on cosines. A batch is some users with all their items, and shares its negatives."""

    def __init__(self, model: EmbeddingModel, settings: Training, random: torch.Generator) -> None:
        super().__init__(model, settings, random)
        graph = model.graph
        self.steps = min(self.steps, len(self.users))
        self.degree = self._upload(graph.degree).float()
        item_degree = graph.degree[graph.users :]
        odds = np.cumsum(np.where(item_degree > 0, item_degree**settings.negative_power, 0))
        self.cumulative = self._upload(odds / odds[-1])

    def epoch(self) -> Iterator[Tensor]:
        order = torch.randperm(len(self.users), generator=self.random, device=self.device)
        for users in self.users[order].tensor_split(self.steps):
            loss = self.value(self.model(), users.sort().values, self._negatives())
            loss.backward()
            yield loss.detach()

    def value(self, table: Tensor, users: Tensor, negatives: Tensor) -> Tensor:
        settings, count = self.settings, self.count[users]
        owner = torch.repeat_interleave(count)
        edges = (self.first_edge[users] - count.cumsum(0) + count)[owner]
        edges += torch.arange(len(owner), device=self.device)
        user, item, nodes = users[owner], self.item[edges], torch.cat([users, negatives])
        rows, dots, squares = gather(table, nodes, user, item, self.buffers)
        inverse = (squares + 1e-12).rsqrt()
        cosines = dots * take(inverse, user) * take(inverse, item)
        unit_users, unit_negatives = (rows * take(inverse, nodes)[:, None]).split(
            [len(users), len(negatives)]
        )
        share = self.degree[users] ** settings.user_power
        share /= share @ self.degree[users]
        pull = (share[owner] * self.weight[edges]) @ cosines / settings.temperature
        push = log_partition(unit_users / settings.temperature, unit_negatives, share * self.degree[users])
        return settings.contrast * push - pull

    def _negatives(self) -> Tensor:
        """One draw from each of equally likely strata, which varies less than free draws."""
        count = min(self.settings.negatives, max(1024, self.model.graph.items))
        quantiles = (torch.arange(count, device=self.device) + self._uniform(count)) / count
        return torch.searchsorted(self.cumulative, quantiles) + self.model.graph.users


class Bpr(Loss):
    """The paper's loss: a uniform user, one of that user's items, and a uniform other item."""

    def __init__(self, model: EmbeddingModel, settings: Training, random: torch.Generator) -> None:
        super().__init__(model, settings, random)
        self.size = math.ceil(len(self.item) / self.steps)
        self.pairs = torch.repeat_interleave(self.count[: model.graph.users]) * model.graph.nodes + self.item

    def epoch(self) -> Iterator[Tensor]:
        graph, table = self.model.graph, self.model.table
        for _ in range(self.steps):
            # Drawn as counts, so that users come out in order and their rows are read once.
            draws = torch.bincount(
                (self._uniform(self.size) * len(self.users)).long(), minlength=len(self.users)
            )
            user = self.users.repeat_interleave(draws)
            edges = self.first_edge[user] + (self._uniform(self.size) * self.count[user]).long()
            other = graph.users + (self._uniform(self.size) * graph.items).long()
            loss = self.value(self.model(), user, edges, other)
            loss.backward()
            # The L2 term's gradient, added in place: through autograd it would cost two more tables.
            uses = torch.bincount(torch.cat([user, self.item[edges], other]), minlength=graph.nodes)
            assert table.grad is not None
            table.grad.addcmul_(table.detach(), uses[:, None].float(), value=self.settings.l2 / self.size)
            yield loss.detach()

    def value(self, table: Tensor, user: Tensor, edges: Tensor, other: Tensor) -> Tensor:
        if rate := self.settings.dropout:
            table = (
                table
                * (torch.rand(table.shape, generator=self.random, device=self.device) >= rate)
                / (1 - rate)
            )
        items = torch.stack([self.item[edges], other], 1).flatten()
        dots = gather(table, user[:0], user.repeat_interleave(2), items, self.buffers)[1]
        # A draw that hits one of the user's own items is left out, not redrawn: a user may have them all.
        pair = user * self.model.graph.nodes + other
        unseen = self.pairs[torch.searchsorted(self.pairs, pair).clamp_(max=len(self.pairs) - 1)] != pair
        return (self.weight[edges] * unseen) @ functional.softplus(dots.view(-1, 2).diff()[:, 0]) / len(user)


LOSSES = {"softmax": Softmax, "bpr": Bpr}
