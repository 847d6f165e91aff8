"""NeuCF (He, Liao, Zhang, Nie, Hu and Chua, 2017): a small network scores each pair."""

import torch
from torch import Tensor

from gtnrec.models.base import Dense, Model

WIDTH = 64
ITEMS_AT_ONCE = 1024  # their hidden layers stay in cache


class NeuCf(Model):
    starts_from_mf = True

    def build(self, dim: int) -> None:
        self.first, self.second = Dense(3 * dim, WIDTH, self.draws), Dense(WIDTH, WIDTH, self.draws)
        self.last = Dense(WIDTH, 1, self.draws)
        # It starts from MF's scores as well as its table: two units carry the inner product's two signs.
        first, second, last = (layer.weight.detach() for layer in (self.first, self.second, self.last))
        first[:, :2], second[:, :2], last[:] = 0, 0, 0
        for unit, sign in enumerate((1, -1)):
            first[2 * dim :, unit], second[unit, unit], last[unit] = sign, 1, sign

    def forward(self) -> Tensor:
        return self.inputs()

    def scores(self, users: Tensor, items: Tensor) -> Tensor:
        """One score for each row of both."""
        return self._rest(self.first(torch.cat([users, items, users * items], 1)))

    def catalogue_scores(self, user: Tensor, items: Tensor) -> Tensor:
        """As `scores` for one user and every item, with the user folded into the first layer's weights."""
        for_user, for_item, for_both = self.first.weight.chunk(3)
        bias, weight = self.first.bias + user @ for_user, for_item + user[:, None] * for_both
        return torch.cat([self._rest(torch.addmm(bias, part, weight)) for part in items.split(ITEMS_AT_ONCE)])

    def _rest(self, hidden: Tensor) -> Tensor:
        return self.second(hidden.relu_()).relu_() @ self.last.weight[:, 0] + self.last.bias
