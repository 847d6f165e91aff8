"""The trend filter and LightGCN's mean, one block of columns at a time, on any backend.

Blocks hold the scaled table x = s ⊙ E. docs/method.md derives each recurrence.
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gtnrec.core.rows import Rows
from gtnrec.kernels.backend import Backend, Target
from gtnrec.kernels.graph import Graph

# Rebuilding the dual costs layers² gathers; deeper filters keep it for one block instead.
MOST_LAYERS_REBUILT = 5
# Room for float32 rounding in the proof that nothing clipped.
PROOF_MARGIN = 1 + 1e-5
# The masks are kept for the backward pass if they are no larger than this many tables, and else made again.
MOST_MASK_TABLES = 3

Clipped = dict[int, Tensor | None]  # by a block's first column, its masks if they were kept


class _Recurrence(NamedTuple):
    """`x ← keep ⊙ own + gain ⊙ (neighbour sum)`, where `own` is the input or the newest x."""

    scale: Tensor
    keep: Tensor
    gain: Tensor
    last_keep: Tensor  # the last step also undoes the scale
    last_gain: Tensor
    from_input: bool


class Propagator:
    """Tables must be contiguous float32, and a whole number of the backend's blocks wide."""

    def __init__(self, backend: Backend) -> None:
        self.backend, degree = backend, backend.degree
        self._clipped_last: list[int] = []
        scale = (degree + 1).rsqrt()
        gain = 0.5 * scale.square()
        keep = 1 - gain * degree
        # E ← (I − ½ ΔᵀΔ) E, which is the filter while nothing clips.
        self._unclipped = _Recurrence(scale, keep, gain, keep / scale, gain / scale, from_input=False)
        # Horner's rule for E + Â E + Â² E + …
        scale = torch.where(degree > 0, degree, 1).rsqrt()
        self._powers = _Recurrence(scale, torch.ones_like(scale), scale.square(), 1 / scale, scale, True)

    def trend_filter(self, table: Tensor, layers: int, lam: float) -> tuple[Tensor, Clipped]:
        """The filtered table, and the blocks that may have clipped."""
        columns, may_clip = range(0, table.shape[1], self.backend.width), {}

        def look(column: int) -> None:
            may_clip[column] = self._may_clip(table, column, layers, lam)

        # A block that clipped last time probably will again, and then its linear result is not needed.
        self.backend.each(look, [column for column in self._clipped_last if column in columns])
        out, peaks = self._hops(table, layers, self._unclipped, skip=[c for c in may_clip if may_clip[c]])
        # |Y^k| ≤ Σ_{j<k} max |x^j| for as long as nothing clips, so a sum below λ proves that nothing did.
        bounds = dict(zip(columns, peaks[:, :layers].sum(1).tolist(), strict=True))
        unproven = [c for c in columns if c not in may_clip and not bounds[c] * PROOF_MARGIN < lam]
        self.backend.each(look, unproven)

        mask_bytes = layers * len(self.backend.graph.neighbour) / 8
        keeps_masks = mask_bytes <= MOST_MASK_TABLES * 4 * len(table)
        self._clipped_last = clipped_now = sorted(column for column in may_clip if may_clip[column])
        clipped: Clipped = dict.fromkeys(clipped_now)

        def clip(column: int) -> None:
            masks = self._masks(layers if keeps_masks else 1)
            self._clipped(table, column, layers, lam, masks, out)
            clipped[column] = masks if keeps_masks else None

        self.backend.each(clip, clipped_now)
        return out, clipped

    def trend_filter_adjoint(
        self, table: Tensor, grad: Tensor, layers: int, lam: float, clipped: Clipped
    ) -> Tensor:
        """The gradient for `table`. Unclipped blocks are their own adjoint; the others go by their masks."""
        out, _ = self._hops(grad, layers, self._unclipped, skip=clipped)

        def reverse(column: int) -> None:
            masks = clipped[column]
            if masks is None:
                masks = self._masks(layers)
                self._clipped(table, column, layers, lam, masks, out)
            self._clipped(grad, column, layers, lam, masks, out, adjoint=True)

        self.backend.each(reverse, list(clipped))
        return out

    def clipped_entries(self, table: Tensor, layers: int, lam: float) -> int:
        """How many entries of the final dual Y lie on the clip."""
        out, clipped = self.trend_filter(table, layers, lam)
        count = 0
        for column in clipped:
            masks = self._masks(1)
            self._clipped(table, column, layers, lam, masks, out)
            count += int(np.bitwise_count(~masks.cpu().numpy().view(np.uint32)).sum())
        return count // 2  # each edge is listed twice

    def mean_of_hops(self, table: Tensor, layers: int) -> Tensor:
        """LightGCN's propagation. It is its own adjoint."""
        return self._hops(table, layers, self._powers._replace(scale=self._powers.scale / (layers + 1)))[0]

    def hop(self, table: Tensor, own_power: float, neighbour_power: float) -> Tensor:
        """`D^-own_power A D^-neighbour_power table`. Its adjoint has the two powers swapped."""
        before, after = self._powers.gain**neighbour_power, self._powers.gain**own_power
        nothing = torch.zeros_like(after)
        return self._hops(table, 1, _Recurrence(before, nothing, after, nothing, after, False))[0]

    def _hops(
        self, table: Tensor, layers: int, rule: _Recurrence, skip: Container[int] = ()
    ) -> tuple[Tensor, Tensor]:
        """Repeated neighbour sums, and the largest entry of each block before and after each."""
        backend = self.backend
        out = backend.empty(table.shape)
        peaks = table.new_zeros(table.shape[1] // backend.width, layers + 1)

        def hop_block(column: int) -> None:
            blocks = backend.empty((2 + rule.from_input, len(table), backend.width)).unbind()
            block, peak = blocks[0], peaks[column // backend.width].unbind()
            backend.scale(table, column, rule.scale, block, peak[0])
            for k in range(1, layers + 1):
                own, following = blocks[0] if rule.from_input else block, blocks[k % 2 + rule.from_input]
                if k == layers:
                    backend.hop(block, Target(own, rule.last_keep, rule.last_gain, out, column), peak[k])
                else:
                    backend.hop(block, Target(own, rule.keep, rule.gain, following), peak[k])
                block = following

        backend.each(
            hop_block, [column for column in range(0, table.shape[1], backend.width) if column not in skip]
        )
        return out, peaks

    def _may_clip(self, table: Tensor, column: int, layers: int, lam: float) -> bool:
        """A closer look. Y^k is ½ (S_u − S_i) with S = Σ_{j<k} x^j, so it is large only where S is."""
        backend, rule, graph = self.backend, self._unclipped, self.backend.graph
        block, following, total = backend.empty((3, len(table), backend.width))
        backend.scale(table, column, rule.scale, block, peak := table.new_zeros(()))
        total.copy_(block)
        for k in range(layers):
            if k:
                backend.hop(block, Target(block, rule.keep, rule.gain, following), peak)
                block, following = following, block
                total += block
            small = torch.maximum(total.amax(1), -total.amin(1)) * PROOF_MARGIN < lam
            large = np.flatnonzero(~small.cpu().numpy())
            if np.sum(graph.indptr[large + 1] - graph.indptr[large]) > graph.nodes:
                return True  # looking would cost as much as clipping
            edges = Rows(graph.indptr, graph.neighbour, graph.weight).select(large)
            dual = (total[large[edges.owners()]] - total[edges.column]) / 2
            if not (dual.abs() * PROOF_MARGIN < lam).all():
                return True
        return False

    def _clipped(
        self,
        table: Tensor,
        column: int,
        layers: int,
        lam: float,
        masks: Tensor,
        out: Tensor,
        adjoint: bool = False,
    ) -> None:
        """One block with the clip active. Masks are stored last step first, as the adjoint meets them."""
        backend, scale, rebuilt = self.backend, self._unclipped.scale, layers <= MOST_LAYERS_REBUILT
        blocks = backend.empty((layers if rebuilt else 3, len(table), backend.width))
        carry = backend.empty((0 if rebuilt else masks.shape[1], backend.width)).zero_()
        backend.scale(table, column, scale, blocks[0], scale.new_zeros(()))
        # Forward, each step starts again from the input. In the adjoint the steps' results add up.
        own = backend.empty(blocks[0].shape).copy_(blocks[0]) if adjoint else blocks[0]
        keep, gain = torch.full_like(scale, not adjoint), -scale.square()
        newest = 0
        for k in range(1, layers + 1):
            read = blocks[0 if rebuilt else newest : newest + 1]
            bits = masks[k - len(read) : k] if adjoint else masks[min(layers - k, len(masks) - 1) :]
            newest = k if rebuilt else 1 + k % 2
            if k == layers:
                backend.clip_hop(read, Target(own, 1 / scale, -scale, out, column), lam, bits, carry, adjoint)
            else:
                backend.clip_hop(read, Target(own, keep, gain, blocks[newest]), lam, bits, carry, adjoint)
                if adjoint:
                    own += blocks[newest]

    def _masks(self, layers: int) -> Tensor:
        shape = layers, len(self.backend.graph.neighbour), self.backend.width // 32
        return self.backend.empty(shape, torch.int32)


def backend_for(graph: Graph, device: torch.device) -> Backend:
    if device.type == "cuda":
        from gtnrec.kernels.gpu import GpuBackend

        return GpuBackend(graph, device)
    from gtnrec.kernels.cpu.backend import CpuBackend

    return CpuBackend(graph)
