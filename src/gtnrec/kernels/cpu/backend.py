"""The filter's kernels on the CPU: a block's table stays in cache, and a row's sum in registers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from gtnrec.core import threads
from gtnrec.kernels.backend import Target
from gtnrec.kernels.cpu import vector as simd
from gtnrec.kernels.cpu.buffers import Buffers
from gtnrec.kernels.cpu.compiling import kernel
from gtnrec.kernels.cpu.parallel import LEAST_WORK, parallel_for, uniform_work
from gtnrec.kernels.cpu.vector import load, splat, store
from gtnrec.kernels.graph import Graph

# A block of a wide table is strided, which hardware prefetchers follow poorly.
ROWS_AHEAD = 16
# The clipped path reads several blocks at once, which no longer fit in cache.
EDGES_AHEAD = 8
# Starting and finishing a row costs about as much as this many edges.
ROW_COST = 8

Edges = tuple[ndarray, ndarray, ndarray]
Destination = tuple[ndarray, ndarray, ndarray, ndarray, int]


class CpuBackend:
    width = simd.WIDTH

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.degree = torch.from_numpy(graph.degree).float()
        # Weights of 1 are left out: reading them would push part of a block out of cache.
        weight = graph.weight if (graph.weight != 1).any() else graph.weight[:0]
        self._edges = graph.indptr, graph.neighbour, weight
        self._row_work = uniform_work(graph.nodes, ROW_COST)
        self._work = graph.indptr + self._row_work
        self._buffers = Buffers()

    def empty(self, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.from_numpy(self._buffers.empty(shape, np.float32)).view(dtype)

    def each(self, work: Callable[[int], None], columns: Sequence[int]) -> None:
        """Whole blocks go to threads that need not wait for each other. Any left over are shared by rows."""
        count = threads.count()
        whole = len(columns) - len(columns) % count if self._work[-1] > LEAST_WORK else 0
        if whole:
            threads.run(lambda share: list(map(work, share)), [columns[n:whole:count] for n in range(count)])
        for column in columns[whole:]:
            work(column)

    def scale(self, table: Tensor, column: int, factor: Tensor, block: Tensor, peak: Tensor) -> None:
        peaks = parallel_for(_scale, self._row_work, table.numpy(), column, factor.numpy(), block.numpy())
        peak.fill_(max(peaks))

    def hop(self, block: Tensor, target: Target, peak: Tensor) -> None:
        peak.fill_(max(parallel_for(_hop, self._work, self._edges, block.numpy(), _arrays(target))))

    def clip_hop(
        self, blocks: Tensor, target: Target, lam: float, masks: Tensor, carry: Tensor, adjoint: bool
    ) -> None:
        arguments = (
            blocks.flatten(0, 1).numpy(),
            _arrays(target),
            float(lam),
            masks.numpy().view(np.int64),
            carry.numpy(),
        )
        parallel_for(_clip_hop, self._work, self._edges, *arguments, adjoint)


def _arrays(target: Target) -> Destination:
    return target.own.numpy(), target.keep.numpy(), target.gain.numpy(), target.table.numpy(), target.column


@kernel
def _scale(table: ndarray, column: int, factor: ndarray, block: ndarray, first: int, end: int) -> Any:
    peak = splat(0)
    for node in range(first, end):
        simd.prefetch(table, node + ROWS_AHEAD, column)
        row = splat(factor[node]) * load(table, node, column)
        store(block, node, 0, row)
        peak = simd.raise_peak(peak, row)
    return simd.largest(peak)


@kernel
def _hop(edges: Edges, block: ndarray, target: Destination, first: int, end: int) -> Any:
    indptr, neighbour, weight = edges
    own, keep, gain, table, column = target
    peak = splat(0)
    for node in range(first, end):
        total = splat(0)
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            term = load(block, neighbour[edge], 0)
            total = total + (splat(weight[edge]) * term if len(weight) else term)
        row = splat(keep[node]) * load(own, node, 0) + splat(gain[node]) * total
        store(table, node, column, row)
        peak = simd.raise_peak(peak, row)
    return simd.largest(peak)


@kernel
def _clip_hop(
    edges: Edges,
    blocks: ndarray,
    target: Destination,
    lam: float,
    masks: ndarray,
    carry: ndarray,
    adjoint: bool,
    first: int,
    end: int,
) -> None:
    indptr, neighbour, weight = edges
    own, keep, gain, table, column = target
    nodes = len(own)
    steps, last = len(blocks) // nodes, np.uint64(len(neighbour) - 1)
    low, high, half = splat(-lam), splat(lam), splat(0.5)
    for node in range(first, end):
        total = splat(0)
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            dual = load(carry, edge, 0) if len(carry) else splat(0)
            ahead = neighbour[min(edge + np.uint64(EDGES_AHEAD), last)]
            for step in range(steps):
                here, there = step * nodes + node, step * nodes + neighbour[edge]
                simd.prefetch(blocks, step * nodes + ahead, 0)
                dual = dual + half * (load(blocks, here, 0) - load(blocks, there, 0))
                dual = simd.masked(dual, masks[step, edge, 0]) if adjoint else simd.clip(dual, low, high)
            if not adjoint:
                masks[0, edge, 0] = simd.inside(dual, high)
            if len(carry):
                store(carry, edge, 0, dual)
            total = total + (splat(weight[edge]) * dual if len(weight) else dual)
        store(table, node, column, splat(keep[node]) * load(own, node, 0) + splat(gain[node]) * total)
