"""NGCF (Wang, He, Wang, Feng and Chua, 2019): E ← LeakyReLU((Â E + E) W₁ + (Â E ⊙ E) W₂), for each layer."""

import torch
from torch import Tensor
from torch.nn import functional

from gtnrec.models.base import Dense, Model, unit
from gtnrec.nn.layers import Hop


class Ngcf(Model):
    starts_from_mf = True
    l2_on_output = True

    def build(self, dim: int) -> None:
        self.hop = Hop(self.graph, own_power=0.5, neighbour_power=0.5)
        self.sums, self.products = (
            torch.nn.ModuleList(Dense(dim, dim, self.draws) for _ in range(self.settings.layers))
            for _ in range(2)
        )

    def forward(self) -> Tensor:
        outputs = [table := self.inputs()]
        for of_sum, of_product in zip(self.sums, self.products, strict=True):
            around = self.hop(table)
            message = of_sum(around + table).add_(of_product(around * table))
            table = self.dropout(functional.leaky_relu_(message, 0.2))
            outputs.append(unit(table))
        return torch.cat(outputs, 1)
