"""Random numbers for tables. Each block of columns has its own seed, so a shard can draw just its own."""

from collections.abc import Callable

import torch
from torch import Tensor

BLOCK = 16


class Draws:
    def __init__(self, seed: int, device: torch.device, first_column: int = 0) -> None:
        self.generator = torch.Generator(device).manual_seed(seed)
        self.device, self.first_block = device, first_column // BLOCK

    def uniform(self, count: int) -> Tensor:
        return torch.rand(count, generator=self.generator, device=self.device, dtype=torch.float64)

    def below(self, bound: int | Tensor, count: int) -> Tensor:
        return (self.uniform(count) * bound).long()

    def normal(self, rows: int, columns: int, std: float = 1.0) -> Tensor:
        return self._by_block(
            torch.empty(rows, columns, device=self.device),
            lambda random: torch.empty(rows, BLOCK, device=self.device).normal_(0, std, generator=random),
        )

    def dropout(self, table: Tensor, rate: float) -> Tensor:
        def kept(random: torch.Generator) -> Tensor:
            # Four entries share one 64-bit draw: drawing is most of dropout's cost.
            bits = torch.empty(len(table), BLOCK // 4, dtype=torch.int64, device=self.device)
            return bits.random_(-(2**63), None, generator=random).view(torch.int16) >= int(
                2**16 * (rate - 0.5)
            )

        return table * self._by_block(torch.empty_like(table), kept).div_(1 - rate) if rate else table

    def _by_block(self, out: Tensor, draw: Callable[[torch.Generator], Tensor]) -> Tensor:
        seed = int(self.below(2**31, 1))
        for number, block in enumerate(out.split(BLOCK, 1), self.first_block):
            block.copy_(draw(torch.Generator(self.device).manual_seed(seed + number))[:, : block.shape[1]])
        return out
