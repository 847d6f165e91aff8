"""The filter's kernels in Triton.

A program takes a few rows of like degree, longest first. A hub's edges are cut into segments that an
earlier launch sums, so no program runs long and no sum depends on the order of atomic additions.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from gtnrec.kernels.backend import Target
from gtnrec.kernels.graph import Graph

LINEAR, CLIP, ADJOINT = tl.constexpr(0), tl.constexpr(1), tl.constexpr(2)


class GpuBackend:
    width = 128
    rows = 1  # of a program
    warps = 1
    unroll = 4  # gathers in flight for each row
    segment = 64  # a node with more edges is a hub

    def __init__(self, graph: Graph, device: torch.device) -> None:
        self.graph, self.device = graph, device
        self.degree = self._upload(graph.degree).float()
        self._neighbour, self._weight = self._upload(graph.neighbour), self._upload(graph.weight)
        start, length = graph.indptr[:-1], np.diff(graph.indptr)
        pieces = np.where(length > self.segment, -(-length // self.segment), 0)
        first_piece = np.cumsum(pieces) - pieces
        hub = np.repeat(np.arange(graph.nodes), pieces)
        offset = (np.arange(len(hub)) - first_piece[hub]) * self.segment
        # A job is a node, its first edge, its edges, its first partial sum and its partial sums.
        segments = [
            hub,
            start[hub] + offset,
            np.minimum(length[hub] - offset, self.segment),
            0 * hub,
            0 * hub,
        ]
        nodes = [np.arange(graph.nodes), start, np.where(pieces, 0, length), first_piece, pieces]
        self._segments = self._upload(np.stack(segments))
        self._nodes = self._upload(np.stack(nodes)[:, np.argsort(-length, kind="stable")])

    def empty(self, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.empty(tuple(shape), dtype=dtype, device=self.device)

    def each(self, work: Callable[[int], None], columns: Sequence[int]) -> None:
        for column in columns:
            work(column)

    def scale(self, table: Tensor, column: int, factor: Tensor, block: Tensor, peak: Tensor) -> None:
        with torch.cuda.device_of(table):
            grid = (triton.cdiv(len(table), 16),)
            _scale[grid](table, column, table.shape[1], factor, block, peak, len(table), 16, self.width)

    def hop(self, block: Tensor, target: Target, peak: Tensor) -> None:
        self._launch(LINEAR, block, 1, target, peak, 0.0, None, None)

    def clip_hop(
        self, blocks: Tensor, target: Target, lam: float, masks: Tensor, carry: Tensor, adjoint: bool
    ) -> None:
        mode = ADJOINT if adjoint else CLIP
        self._launch(
            mode, blocks, len(blocks), target, None, float(lam), masks, carry if len(carry) else None
        )

    def _launch(self, mode: Any, blocks: Tensor, steps: int, target: Target, *rest: Any) -> None:
        partial = self.empty((self._segments.shape[1] + 1, self.width))
        graph = self._neighbour, self._weight, self.graph.nodes, len(self._neighbour)
        output = *target, target.table.shape[1]
        with torch.cuda.device_of(blocks):
            for jobs in (self._segments, self._nodes):
                if count := jobs.shape[1]:
                    shape = mode, steps, jobs is self._segments, self.rows, self.width, self.unroll
                    _hop[(triton.cdiv(count, self.rows),)](
                        jobs, count, *graph, blocks, partial, *output, *rest, *shape, num_warps=self.warps
                    )

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(array), device=self.device)


@triton.jit
def _raise_peak(peak: tl.tensor, values: tl.tensor) -> None:
    size = tl.max(tl.abs(values))
    if size > tl.load(peak):  # rarely, so programs do not queue at one address
        tl.atomic_max(peak, size, sem="relaxed")


@triton.jit
def _scale(
    table: tl.tensor,
    column: tl.tensor,
    stride: tl.tensor,
    factor: tl.tensor,
    block: tl.tensor,
    peak: tl.tensor,
    nodes: tl.tensor,
    rows: tl.constexpr,
    width: tl.constexpr,
) -> None:
    node = tl.program_id(0).to(tl.int64) * rows + tl.arange(0, rows)[:, None]
    lane, live = tl.arange(0, width)[None, :], node < nodes
    values = tl.load(factor + node, live, 0.0) * tl.load(table + node * stride + column + lane, live, 0.0)
    tl.store(block + node * width + lane, values, live)
    _raise_peak(peak, values)


@triton.jit
def _hop(
    jobs: tl.tensor,
    count: tl.tensor,
    neighbour: tl.tensor,
    weight: tl.tensor,
    nodes: tl.tensor,
    edges: tl.tensor,
    blocks: tl.tensor,
    partial: tl.tensor,
    own: tl.tensor,
    keep: tl.tensor,
    gain: tl.tensor,
    table: tl.tensor,
    column: tl.tensor,
    stride: tl.tensor,
    peak: tl.tensor,
    lam: tl.tensor,
    masks: tl.tensor,
    carry: tl.tensor,
    mode: tl.constexpr,
    steps: tl.constexpr,
    segments: tl.constexpr,
    rows: tl.constexpr,
    width: tl.constexpr,
    unroll: tl.constexpr,
) -> None:
    job = tl.program_id(0).to(tl.int64) * rows + tl.arange(0, rows)[:, None]
    lane, live = tl.arange(0, width)[None, :], job < count
    node = tl.load(jobs + job, live, 0)
    start = tl.load(jobs + count + job, live, 0)
    length = tl.load(jobs + count + count + job, live, 0).to(tl.int32)
    total = tl.zeros((rows, width), tl.float32)
    for position in range(0, tl.max(length), unroll):
        for ahead in tl.static_range(unroll):
            edge, walk = start + position + ahead, position + ahead < length
            other = tl.load(neighbour + edge, walk, 0).to(tl.int64)
            if mode == LINEAR:
                term = tl.load(blocks + other * width + lane, walk, 0.0)
            else:
                term = tl.zeros((rows, width), tl.float32)
                if carry is not None:
                    term = tl.load(carry + edge * width + lane, walk, 0.0)
                here, there, bits = node, other, edge
                for _ in tl.static_range(steps):
                    near = tl.load(blocks + here * width + lane, walk, 0.0)
                    term += 0.5 * (near - tl.load(blocks + there * width + lane, walk, 0.0))
                    if mode == ADJOINT:
                        word = tl.load(masks + bits * (width // 32) + lane // 32, walk, 0)
                        term = tl.where((word >> (lane % 32)) & 1 != 0, term, 0.0)
                    else:
                        term = tl.where(term < -lam, -lam, tl.where(term > lam, lam, term))
                    here, there, bits = here + nodes, there + nodes, bits + edges
                if mode == CLIP:
                    inside = (tl.abs(term) < lam).to(tl.int32) << (lane % 32)
                    words = tl.sum(tl.reshape(inside, (rows, width // 32, 32)), 2)
                    tl.store(masks + edge * (width // 32) + tl.arange(0, width // 32)[None, :], words, walk)
                if carry is not None:
                    tl.store(carry + edge * width + lane, term, walk)
            total += tl.load(weight + edge, walk, 0.0) * term
    if segments:
        tl.store(partial + job * width + lane, total, live)
    else:
        first = tl.load(jobs + count + count + count + job, live, 0)
        pieces = tl.load(jobs + count + count + count + count + job, live, 0).to(tl.int32)
        for piece in range(tl.max(pieces)):
            total += tl.load(partial + (first + piece) * width + lane, piece < pieces, 0.0)
        kept = tl.load(keep + node, live, 0.0) * tl.load(own + node * width + lane, live, 0.0)
        total = kept + tl.load(gain + node, live, 0.0) * total
        tl.store(table + node * stride + column + lane, total, live)
        if mode == LINEAR:
            _raise_peak(peak, total)
