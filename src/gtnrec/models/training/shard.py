"""One process's columns of the embeddings, and the sums that cross processes."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from gtnrec.core.errors import InputError
from gtnrec.models.draws import BLOCK


class SharedError(InputError):
    """Every process raises it at the same point, so only the first need tell of it."""


@dataclass(frozen=True)
class Shard:
    rank: int = 0
    ranks: int = 1

    def columns(self, dim: int) -> range:
        blocks = -(-dim // BLOCK)
        first, end = (BLOCK * (blocks * rank // self.ranks) for rank in (self.rank, self.rank + 1))
        return range(first, min(end, dim))

    def total(self, partial: Tensor) -> Tensor:
        """The sum over processes, for a computation that each of them then repeats."""
        return _Exchange.apply(partial, True) if self.ranks > 1 else partial

    def shared(self, common: Tensor) -> Tensor:
        """A value that all hold, for a computation that they divide. Its gradient is summed over them."""
        return _Exchange.apply(common, False) if self.ranks > 1 else common

    def whole(self, rows: Tensor, dim: int) -> Tensor:
        """Some rows with every process's columns, for a computation that they divide."""
        if self.ranks == 1:
            return rows
        own = self.columns(dim)
        return self.shared(self.total(torch.nn.functional.pad(rows, (own.start, dim - own.stop))))

    def part(self, rows: Tensor) -> Tensor:
        """This process's share of some rows."""
        return rows.tensor_split(self.ranks)[self.rank] if self.ranks > 1 else rows

    def all_gather(self, own: Any) -> list[Any]:
        """Each process's value."""
        everyone = [own] * self.ranks
        if self.ranks > 1:
            distributed.all_gather_object(everyone, own)
        return everyone

    def stop_all_if(self, problem: str | None) -> None:
        """Raise in every process if any has a problem."""
        if problems := list(filter(None, self.all_gather(problem))):
            raise SharedError(problems[0])


class _Exchange(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, forwards: bool) -> Tensor:
        ctx.forwards = forwards
        return _summed(value) if forwards else value.view_as(value)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad if ctx.forwards else _summed(grad), None


def _summed(value: Tensor) -> Tensor:
    distributed.all_reduce(total := value.clone(memory_format=torch.contiguous_format))
    return total
