"""Bayesian personalised ranking (Rendle, Freudenthaler, Gantner and Schmidt-Thieme, 2009)."""

import math
from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from gtnrec.models.base import Model
from gtnrec.models.neucf import NeuCf
from gtnrec.models.training.fused import pairwise_gradients
from gtnrec.models.training.loss import Loss
from gtnrec.models.training.shard import Shard


class Bpr(Loss):
    """The paper's loss: a uniform user, one of that user's items, and a uniform other item.

    Late in training few such triples have any gradient. So each drawn item meets many others, which a group
    of users shares: their scores are one small matrix product, and the expected loss is the same.
    """

    def __init__(self, model: Model, shard: Shard) -> None:
        super().__init__(model, shard)
        graph, size = model.graph, math.ceil(len(self.item) / self.steps)
        self.items = graph.users + self.count[graph.users :].nonzero()[:, 0]
        self.batch_users = min(size, len(self.users))
        self.each = round(size / self.batch_users)  # of a user's own items
        self.others = min(self.settings.bpr_negatives, len(self.items))
        self.groups = min(self.batch_users, len(self.items) // self.others)
        self.group_size = math.ceil(self.batch_users / self.groups)
        self.groups = math.ceil(self.batch_users / self.group_size)

    def batches(self, epoch: int) -> Iterator[None]:
        for _ in range(self.steps):
            users = (
                self.users
                if self.batch_users == len(self.users)
                else self._some(self.users, self.batch_users).sort().values
            )
            user = users.repeat_interleave(self.each)
            edges = self.first_edge[user] + self.draws.below(self.count[user], len(user))
            others = self._some(self.items, self.groups * self.others).view(self.groups, -1)
            self.backward(users, edges.view(len(users), -1), others)
            yield

    def backward(self, users: Tensor, edges: Tensor, others: Tensor) -> None:
        """The gradient of the mean of `softplus(other's score − own score)`, and of the L2 term.

        `edges` has a row for each user, and `others` one for each group of users.
        """
        model, output, items = self.model, self.model(), self.item[edges]
        own, other, squares = self._scores(output, users, items, others)
        # One of the user's own items is left out, not redrawn: a user may have them all.
        unseen = other.detach().index_put(self._seen(users, others), other.new_tensor(-math.inf))
        weight = self.weight[edges] / (edges.numel() * others.shape[1])
        for_own, for_other = pairwise_gradients(own.detach(), unseen, weight)
        uses = torch.bincount(items.flatten(), minlength=len(output)).float()
        uses[users] = self.each
        uses[others.flatten()] += edges.numel() / others.numel()
        uses *= self.settings.l2 / edges.numel()
        total = (own * for_own).sum() + (other * for_other).sum() + model.penalty(output)
        (total + uses @ squares / 2 if model.l2_on_output else total).backward()
        if not model.l2_on_output:  # added in place: through autograd it would cost two more tables
            assert model.table.grad is not None
            model.table.grad.addcmul_(model.table.detach(), uses[:, None])

    def _scores(self, table: Tensor, users: Tensor, items: Tensor, others: Tensor) -> tuple[Tensor, ...]:
        """Users × their own items, users × their group's others, and every row's squared norm."""
        if isinstance(self.model, NeuCf):
            both = torch.cat([items, others.repeat_interleave(self.group_size, 0)[: len(users)]], 1)
            nodes = torch.cat([users.repeat_interleave(both.shape[1]), both.flatten()])
            rows, _, squares = self._gather(table, nodes, users[:0], users[:0])
            return *self.model.scores(*rows.chunk(2)).view_as(both).tensor_split([self.each], 1), squares
        padded = functional.pad(users, (0, self.groups * self.group_size - len(users)))
        nodes = torch.cat([padded.view(self.groups, -1), others], 1)
        rows, own, squares = self._gather(
            table, nodes.flatten(), users.repeat_interleave(self.each), items.flatten()
        )
        left, right = rows.unflatten(0, nodes.shape).split([self.group_size, self.others], 1)
        return own.view_as(items), self.shard.total((left @ right.mT).flatten(0, 1)[: len(users)]), squares

    def _seen(self, users: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of `users`, and columns of `others`, where a user has the other item."""
        owner, item = self._every_edge if users is self.users else self._listed(users)
        group, column = torch.full((2, self.model.graph.nodes), -1, dtype=torch.int32, device=self.device)
        group[others] = torch.arange(len(others), dtype=torch.int32, device=self.device)[:, None]
        column[others] = torch.arange(self.others, dtype=torch.int32, device=self.device)
        hits = (group.index_select(0, item) == owner[1]).nonzero()[:, 0]
        return owner[0][hits], column[item[hits]]

    @cached_property
    def _every_edge(self) -> tuple[Tensor, Tensor]:
        return self._listed(self.users)

    def _listed(self, users: Tensor) -> tuple[Tensor, Tensor]:
        """For each of the users' edges: its row of `users` above that row's group; and its item."""
        edges, owner, _ = self._edges_of(users)
        return torch.stack([owner, owner // self.group_size]).int(), self.item[edges].int()
