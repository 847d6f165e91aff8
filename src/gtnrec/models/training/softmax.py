"""The two losses that set a user's items against a softmax over items."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gtnrec.models.base import Model
from gtnrec.models.multvae import MultVae
from gtnrec.models.training.fused import log_partition, take
from gtnrec.models.training.loss import Loss
from gtnrec.models.training.shard import Shard


class _ByUsers(Loss):
    """A batch is some users with all their items."""

    def __init__(self, model: Model, shard: Shard) -> None:
        super().__init__(model, shard)
        self.steps = min(self.steps, len(self.users))
        self.degree = self._upload(model.graph.degree).float()

    def _shuffled(self) -> Iterator[Tensor]:
        return (
            users.sort().values for users in self._some(self.users, len(self.users)).tensor_split(self.steps)
        )


class Softmax(_ByUsers):
    """Sampled softmax on cosines, with negatives that the batch shares."""

    def __init__(self, model: Model, shard: Shard) -> None:
        super().__init__(model, shard)
        item_degree = model.graph.degree[model.graph.users :]
        odds = np.cumsum(np.where(item_degree > 0, item_degree**self.settings.negative_power, 0))
        self.cumulative = self._upload(odds / odds[-1])

    def batches(self, epoch: int) -> Iterator[None]:
        for users in self._shuffled():
            self.value(self.model(), users, self._negatives()).backward()
            yield

    def value(self, table: Tensor, users: Tensor, negatives: Tensor) -> Tensor:
        settings, (edges, owner, _) = self.settings, self._edges_of(users)
        user, item, nodes = users[owner], self.item[edges], torch.cat([users, negatives])
        shard, (rows, dots, squares) = self.shard, self._gather(table, nodes, user, item)
        inverse = (squares + 1e-12).rsqrt()
        cosines = dots * take(inverse, user) * take(inverse, item)
        # Whole rows cross between processes, being far smaller than the partial scores of all their pairs.
        unit_rows = shard.whole(rows * shard.shared(take(inverse, nodes))[:, None], settings.dim)
        unit_users, unit_negatives = unit_rows.split([len(users), len(negatives)])
        share = self.degree[users] ** settings.user_power
        share /= share @ self.degree[users]
        pull = (share[owner] * self.weight[edges]) @ cosines / settings.temperature
        weight = shard.part(share * self.degree[users])
        push = log_partition(shard.part(unit_users) / settings.temperature, unit_negatives, weight)
        return settings.contrast * shard.total(push) - pull

    def _negatives(self) -> Tensor:
        """One draw from each of equally likely strata, which varies less than free draws."""
        count = min(self.settings.negatives, max(1024, self.model.graph.items))
        quantiles = (torch.arange(count, device=self.device) + self.draws.uniform(count)) / count
        return torch.searchsorted(self.cumulative, quantiles) + self.model.graph.users


class Multinomial(_ByUsers):
    """Mult-VAE's: the likelihood of a user's items among all, and a divergence whose weight is annealed."""

    def batches(self, epoch: int) -> Iterator[None]:
        for step, users in enumerate(self._shuffled(), epoch * self.steps):
            progress = step / (self.settings.epochs * self.steps)
            self.value(users, self.settings.divergence * min(1, 2 * progress)).backward()
            yield

    def value(self, users: Tensor, beta: float) -> Tensor:
        model, (edges, _, starts) = self.model, self._edges_of(users)
        assert isinstance(model, MultVae)
        item, weight = self.item[edges] - model.graph.users, self.weight[edges]
        rows, divergence = model.users(starts, item, weight)
        own = functional.embedding_bag(item, model.items, starts, mode="sum", per_sample_weights=weight)
        push = log_partition(rows, model.items, self.degree[users])
        return (push - (rows * own).sum() + beta * divergence.sum()) / len(users)
