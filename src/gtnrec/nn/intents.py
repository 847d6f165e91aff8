"""DGCF's two products along edges. Each is the other's gradient."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gtnrec.kernels import reference
from gtnrec.kernels.cpu import edges
from gtnrec.kernels.cpu.buffers import Buffers
from gtnrec.kernels.cpu.edges import INTENTS
from gtnrec.kernels.cpu.parallel import parallel_for
from gtnrec.kernels.cpu.vector import WIDTH
from gtnrec.kernels.graph import Graph

__all__ = ["INTENTS", "IntentEdges"]


class IntentEdges:
    """Values are intents × listed edges, where each edge is listed under both of its ends."""

    def __init__(self, graph: Graph, device: torch.device) -> None:
        self.graph, self._buffers = graph, Buffers()
        self.weight = torch.as_tensor(graph.weight, device=device)
        self._reversed = np.argsort(graph.neighbour, kind="stable")

    def dots(self, heads: Tensor, tails: Tensor) -> Tensor:
        """For each edge and intent, the inner product of its node's head and its neighbour's tail."""
        if heads.is_cuda:
            return reference.intent_dots(self.graph, heads, tails, INTENTS)
        return _Dots.apply(_padded(heads), _padded(tails), self)

    def sums(self, value: Tensor, table: Tensor) -> Tensor:
        """For each node, its neighbours' rows with each column scaled by that edge's value for its intent."""
        if table.is_cuda:
            return reference.intent_sums(self.graph, value, table)
        return _Sums.apply(value, _padded(table), self)[:, : table.shape[1]]

    def launch(self, kernel: Any, left: Tensor, right: Tensor, reverse: bool = False) -> Tensor:
        first, second = (tensor.detach().contiguous().numpy() for tensor in (left, right))
        shape = (INTENTS, len(self.weight)) if kernel is edges.dots else second.shape
        graph, out = self.graph, self._buffers.empty(shape, np.float32)
        first = first.take(self._reversed, 1) if reverse else first
        parallel_for(kernel, graph.indptr, graph.indptr, graph.neighbour, first, second, out)
        return torch.from_numpy(out)


def _padded(table: Tensor) -> Tensor:
    missing = -table.shape[1] % WIDTH
    return torch.nn.functional.pad(table, (0, missing)) if missing else table


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, heads: Tensor, tails: Tensor, owner: IntentEdges) -> Tensor:
        ctx.save_for_backward(heads, tails)
        ctx.launch = owner.launch
        return owner.launch(edges.dots, heads, tails)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        heads, tails = ctx.saved_tensors
        return ctx.launch(edges.sums, grad, tails), ctx.launch(edges.sums, grad, heads, reverse=True), None


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, table: Tensor, owner: IntentEdges) -> Tensor:
        ctx.save_for_backward(value, table)
        ctx.launch = owner.launch
        return owner.launch(edges.sums, value, table)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None, None]:
        value, table = ctx.saved_tensors
        for_table = ctx.launch(edges.sums, value, grad, reverse=True) if ctx.needs_input_grad[1] else None
        return ctx.launch(edges.dots, grad, table), for_table, None
