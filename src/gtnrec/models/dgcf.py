"""DGCF (Wang, Jin, Zhang, He, Xu and Chua, 2020): each edge is routed among four intents.

Column c belongs to intent c % 4.
"""

from itertools import pairwise

import torch
from torch import Tensor

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.models.base import Model
from gtnrec.nn.intents import INTENTS, IntentEdges
from gtnrec.nn.layers import Hop

ROUTINGS = 2
CORRELATION_WEIGHT = 0.01
CORRELATION_NODES = 256


class Dgcf(Model):
    def build(self, dim: int) -> None:
        if dim % INTENTS:
            raise InputError(f"DGCF has {INTENTS} intents, so {argument('dim')} must be a multiple of that.")
        self.edges, self.hop = (
            IntentEdges(self.graph, self.table.device),
            Hop(self.graph, own_power=0.5, neighbour_power=0.5),
        )

    def forward(self) -> Tensor:
        outputs, logits = [self.inputs()], None
        for layer in range(self.settings.layers):
            table = outputs[-1]
            tails = _unit_by_intent(table).tanh()
            for routing in range(ROUTINGS):
                # The first routing shares every edge equally, which is LightGCN's hop.
                routed = self.hop(table) if logits is None else self._route(logits, table)
                if routing + 1 < ROUTINGS or layer + 1 < self.settings.layers:
                    affinity = self.edges.dots(_unit_by_intent(routed), tails)
                    logits = affinity if logits is None else logits + affinity
            outputs.append(routed)
        return self.dropout(sum(outputs[1:], outputs[0]) / len(outputs))

    def penalty(self, output: Tensor) -> Tensor | float:
        """The distance correlation of neighbouring intents, which keeps them independent."""
        rows = output.index_select(0, self.draws.below(len(output), CORRELATION_NODES))
        distances = [_centred_distances(rows[:, intent::INTENTS]) for intent in range(INTENTS)]
        total = sum(_root(a * b) / (_root(a * a) * _root(b * b)).sqrt() for a, b in pairwise(distances))
        return CORRELATION_WEIGHT * total / (INTENTS * (INTENTS + 1) / 2)

    def _route(self, logits: Tensor, table: Tensor) -> Tensor:
        shares = logits.softmax(0) * self.edges.weight
        degree = self.edges.sums(shares, table.new_ones(len(table), INTENTS))
        scale = (degree + 1e-12).rsqrt().repeat(1, table.shape[1] // INTENTS)
        return scale * self.edges.sums(shares, scale * table)


def _unit_by_intent(table: Tensor) -> Tensor:
    by_intent = torch.eye(INTENTS, device=table.device).repeat(table.shape[1] // INTENTS, 1)
    return table * ((table.square() @ by_intent + 1e-12).rsqrt() @ by_intent.T)


def _centred_distances(rows: Tensor) -> Tensor:
    squares = rows.square().sum(1)
    distance = ((squares[:, None] - 2 * rows @ rows.T + squares).relu() + 1e-8).sqrt()
    return distance - distance.mean(0) - distance.mean(1, keepdim=True) + distance.mean()


def _root(products: Tensor) -> Tensor:
    return (products.mean().relu() + 1e-8).sqrt()
