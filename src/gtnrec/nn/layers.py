"""Propagation over a fixed user-item graph."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gtnrec.core.errors import InputError
from gtnrec.kernels import reference
from gtnrec.kernels.graph import Graph
from gtnrec.kernels.propagate import Propagator, backend_for


class Propagation(torch.nn.Module):
    """Float32 tables on the CPU or CUDA run on the kernels; any other table runs on the reference."""

    def __init__(self, user_items: Any, layers: int = 3) -> None:
        super().__init__()
        if layers < 0:
            raise InputError(f"layers must be 0 or more, not {layers}.")
        self.graph = user_items if isinstance(user_items, Graph) else Graph(user_items)
        self.layers = layers
        self._by_device: dict[torch.device, Propagator] = {}

    def forward(self, embeddings: Tensor) -> Tensor:
        if embeddings.ndim != 2 or len(embeddings) != self.graph.nodes:
            rows = f"{self.graph.users} users + {self.graph.items} items"
            raise InputError(f"embeddings must be ({rows}) × d, not {tuple(embeddings.shape)}.")
        if self.layers == 0 or self.graph.edges.nnz == 0:
            return embeddings
        if embeddings.dtype != torch.float32 or embeddings.device.type not in ("cpu", "cuda"):
            return self._reference(embeddings)
        out = self._apply_kernels(*self._prepare(embeddings))
        return out if out.shape == embeddings.shape else out[:, : embeddings.shape[1]].contiguous()

    def _reference(self, table: Tensor) -> Tensor:
        raise NotImplementedError

    def _apply_kernels(self, kernels: Propagator, table: Tensor) -> Tensor:
        raise NotImplementedError

    def _prepare(self, table: Tensor) -> tuple[Propagator, Tensor]:
        """The kernels for the table's device, and the table padded to whole blocks."""
        if table.device not in self._by_device:
            self._by_device[table.device] = Propagator(backend_for(self.graph, table.device))
        kernels = self._by_device[table.device]
        if missing := -table.shape[1] % kernels.backend.width:
            table = torch.nn.functional.pad(table, (0, missing))
        return kernels, table.contiguous()

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_by_device": {}}  # a copy gets buffers of its own


class TrendFilter(Propagation):
    """GTN's graph trend filter: `layers` primal-dual steps on ½ ‖E − E_in‖² + λ ‖Δ E‖₁.

    `user_items` is a SciPy sparse matrix, users × items, whose values are the edges' weights.
    The layer maps (users + items) × d embeddings, users first, to filtered ones.
    """

    def __init__(self, user_items: Any, layers: int = 3, lam: float = 4.0) -> None:
        super().__init__(user_items, layers)
        if not lam >= 0:
            raise InputError(f"lam must be 0 or more, not {lam}.")
        self.lam = lam

    def clipped_share(self, embeddings: Tensor) -> float:
        """The share of the entries of the final dual Y, edges × d, that lie on the clip."""
        if self.layers == 0 or self.graph.edges.nnz == 0:
            return 0.0
        if self.lam == 0:
            return 1.0
        kernels, table = self._prepare(embeddings.detach().float())
        count = kernels.clipped_entries(table, self.layers, self.lam)
        return count / (self.graph.edges.nnz * embeddings.shape[1])

    def _reference(self, table: Tensor) -> Tensor:
        return reference.trend_filter(self.graph, table, self.layers, self.lam)

    def _apply_kernels(self, kernels: Propagator, table: Tensor) -> Tensor:
        return _Filter.apply(table, kernels, self.layers, self.lam) if self.lam else table


class LightConv(Propagation):
    """LightGCN's propagation: the mean of 0 to `layers` normalised hops. Arguments as for TrendFilter."""

    def _reference(self, table: Tensor) -> Tensor:
        return reference.mean_of_hops(self.graph, table, self.layers)

    def _apply_kernels(self, kernels: Propagator, table: Tensor) -> Tensor:
        return _MeanOfHops.apply(table, kernels, self.layers)


class Hop(Propagation):
    """One neighbour sum, `D^-p A D^-q E`: symmetric where both powers are ½, and a mean at p = 1, q = 0."""

    def __init__(self, user_items: Any, own_power: float, neighbour_power: float) -> None:
        super().__init__(user_items, 1)
        self.powers = own_power, neighbour_power

    def _reference(self, table: Tensor) -> Tensor:
        return reference.hop(self.graph, table, *self.powers)

    def _apply_kernels(self, kernels: Propagator, table: Tensor) -> Tensor:
        return _Hop.apply(table, kernels, *self.powers)


class _Hop(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, table: Tensor, kernels: Propagator, own_power: float, neighbour_power: float
    ) -> Tensor:
        ctx.rest = kernels, neighbour_power, own_power
        return kernels.hop(table.detach().contiguous(), own_power, neighbour_power)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        return _Hop.apply(grad, *ctx.rest), None, None, None


class _Filter(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, kernels: Propagator, layers: int, lam: float) -> Tensor:
        out, clipped = kernels.trend_filter(table.detach(), layers, lam)
        ctx.save_for_backward(table)
        ctx.kernels, ctx.rest = kernels, (layers, lam, clipped)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        table, grad = ctx.saved_tensors[0].detach(), grad.detach().contiguous()
        return ctx.kernels.trend_filter_adjoint(table, grad, *ctx.rest), None, None, None


class _MeanOfHops(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, kernels: Propagator, layers: int) -> Tensor:
        ctx.rest = kernels, layers
        return kernels.mean_of_hops(table.detach().contiguous(), layers)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _MeanOfHops.apply(grad, *ctx.rest), None, None
