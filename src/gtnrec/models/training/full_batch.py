"""The sampled softmax over the whole log at once, with its gradient written out."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtnrec.core.arrays import slices
from gtnrec.models.base import Model
from gtnrec.models.training.fused import add_rows
from gtnrec.models.training.shard import Shard
from gtnrec.models.training.softmax import Softmax
from gtnrec.nn.layers import Hop

FEWEST_USERS, MOST_USERS = 16, 256  # in a block
# The logits of one product. On a CPU they, and the rows that they come from, stay in cache.
LOGITS_AT_ONCE = {"cpu": 1 << 19, "cuda": 1 << 26}


class FullBatchSoftmax(Softmax):
    """An epoch is one step. Each block of consecutive users has negatives of its own.

    So a few hundred negatives a user reach every item in each step, as only many thousands of shared ones
    would. The pull of all positive pairs is one neighbour sum.
    """

    def __init__(self, model: Model, shard: Shard) -> None:
        super().__init__(model, shard)
        graph = model.graph
        self.steps, self.neighbour_sum = 1, Hop(graph, own_power=0, neighbour_power=0)
        # Blocks are small enough for a step to draw about as many negatives as there are items.
        size = min(MOST_USERS, max(FEWEST_USERS, graph.users * self.settings.negatives // graph.items))
        self.block_size, self.blocks = size, -(-graph.users // size)

    def batches(self, epoch: int) -> Iterator[None]:
        output = self.model()
        output.backward(self.gradient(output.detach(), self._negatives()))
        yield

    def gradient(self, table: Tensor, negatives: Tensor) -> Tensor:
        """For `table`, (nodes, d), of the mean over pairs of `contrast · log Σ exp(logit) − own logit`.

        `negatives` has a row of nodes for each block. A logit is a cosine over the temperature.
        """
        inverse = (self.shard.total(table.norm(dim=1).square_()) + 1e-12).rsqrt_()[:, None]
        unit = table * inverse
        pull = self.neighbour_sum(unit)  # the negative gradient for the unit rows
        users, size = self.model.graph.users, self.block_size
        whole = users // size
        at_once = LOGITS_AT_ONCE[table.device.type] // (size * negatives.shape[1])
        for part in slices(whole, at_once):
            first, end = part.start, min(part.stop, whole)
            self._push(unit, slice(first * size, end * size), negatives[first:end], pull)
        if whole < self.blocks:
            self._push(unit, slice(whole * size, users), negatives[whole:], pull)
        along = self.shard.total(torch.bmm(pull[:, None], unit[:, :, None])[:, 0])
        scale = -1 / (self.settings.temperature * self.degree[:users].sum())
        return pull.addcmul_(unit, along, value=-1).mul_(inverse * scale)

    def _push(self, unit: Tensor, users: slice, negatives: Tensor, pull: Tensor) -> None:
        """Take from `pull` the gradient of the log-sum-exp term, for some blocks of equal size."""
        shape = len(negatives), -1, unit.shape[1]
        own, others = unit[users].view(shape), unit.index_select(0, negatives.flatten()).view(shape)
        odds = self.shard.total(own @ others.mT).div_(self.settings.temperature).exp_()
        weight = -self.settings.contrast * self.degree[users].view(len(negatives), -1, 1)
        odds *= weight / odds.sum(2, keepdim=True)
        pull[users].view(shape).baddbmm_(odds, others)
        add_rows(pull, negatives.flatten(), (odds.mT @ own).flatten(0, 1))

    def _negatives(self) -> Tensor:
        """(blocks, negatives). A block has one draw from each stratum, and the blocks cover each evenly."""
        count = self.settings.negatives
        shifts = torch.arange(self.blocks, device=self.device)[:, None] / self.blocks
        within = (shifts + self.draws.uniform(count)) % 1
        quantiles = (torch.arange(count, device=self.device) + within) / count
        return torch.searchsorted(self.cumulative, quantiles) + self.model.graph.users
