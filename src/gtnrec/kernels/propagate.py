"""The trend filter and LightGCN's mean, one block of columns at a time, on any backend.

Blocks hold the scaled table x = s ⊙ E. docs/method.md derives each recurrence.
"""

import numpy as np
import torch
from torch import Tensor

from gtnrec.kernels.backend import Backend, Target

# Rebuilding the dual costs layers² gathers; deeper filters keep it for one block instead.
MOST_LAYERS_REBUILT = 5
# Room for float32 rounding in the proof that nothing clipped.
PROOF_MARGIN = 1 + 1e-5


def trend_filter(backend: Backend, table: Tensor, layers: int, lam: float) -> tuple[Tensor, list[int]]:
    """The filtered table, and the first column of each block that may have clipped."""
    out, peaks = _unclipped(backend, table, layers)
    # |Y^k| ≤ Σ_{j<k} max |x^j| for as long as nothing clips, so a sum below λ proves that nothing did.
    bounds = peaks[:, :layers].sum(1).tolist()
    clipped = [block * backend.width for block, bound in enumerate(bounds) if not bound * PROOF_MARGIN < lam]
    for column in clipped:
        _clipped(backend, table, column, layers, lam, _masks(backend, 1), out)
    return out, clipped


def trend_filter_adjoint(
    backend: Backend, table: Tensor, grad: Tensor, layers: int, lam: float, clipped: list[int]
) -> Tensor:
    """The gradient for `table`. Unclipped blocks are their own adjoint; the others replay their masks."""
    out, _ = _unclipped(backend, grad, layers, skip=clipped)
    for column in clipped:
        masks = _masks(backend, layers)
        _clipped(backend, table, column, layers, lam, masks, out)
        _clipped(backend, grad, column, layers, lam, masks, out, adjoint=True)
    return out


def clipped_entries(backend: Backend, table: Tensor, layers: int, lam: float) -> int:
    """How many entries of the final dual Y lie on the clip."""
    out, clipped = trend_filter(backend, table, layers, lam)
    masks, count = _masks(backend, 1), 0
    for column in clipped:
        _clipped(backend, table, column, layers, lam, masks, out)
        count += int(np.bitwise_count(~masks.cpu().numpy().view(np.uint32)).sum())
    return count // 2  # each edge is listed twice


def mean_of_hops(backend: Backend, table: Tensor, layers: int) -> Tensor:
    """LightGCN's propagation by Horner's rule, t ← x + s² Σ t. It is its own adjoint."""
    scale = torch.where(backend.degree > 0, backend.degree, 1).rsqrt()
    step = torch.ones_like(scale), scale.square()
    last = 1 / (scale * (layers + 1)), scale / (layers + 1)
    return _hops(backend, table, layers, scale, step, last, from_input=True, skip=[])[0]


def _unclipped(
    backend: Backend, table: Tensor, layers: int, skip: list[int] | None = None
) -> tuple[Tensor, Tensor]:
    """E ← (I − ½ ΔᵀΔ) E, `layers` times."""
    scale = (backend.degree + 1).rsqrt()
    gain = 0.5 * scale.square()
    keep = 1 - gain * backend.degree
    last = keep / scale, gain / scale
    return _hops(backend, table, layers, scale, (keep, gain), last, from_input=False, skip=skip or [])


def _hops(
    backend: Backend,
    table: Tensor,
    layers: int,
    scale: Tensor,
    step: tuple[Tensor, Tensor],
    last: tuple[Tensor, Tensor],
    from_input: bool,
    skip: list[int],
) -> tuple[Tensor, Tensor]:
    """Repeated neighbour sums, and the largest entry of each block after each."""
    out = backend.empty(table.shape)
    blocks = backend.empty((3 if from_input else 2, len(table), backend.width)).unbind()
    peaks = table.new_zeros(table.shape[1] // backend.width, layers + 1)
    for column, peak in zip(range(0, table.shape[1], backend.width), peaks, strict=True):
        if column in skip:
            continue
        block = blocks[0]
        backend.scale(table, column, scale, block, peak[:1])
        for k in range(1, layers + 1):
            own, following = blocks[0] if from_input else block, blocks[k % 2 + from_input]
            target = Target(own, *last, out, column) if k == layers else Target(own, *step, following)
            backend.hop(block, target, peak[k : k + 1])
            block = following
    return out, peaks


def _clipped(
    backend: Backend,
    table: Tensor,
    column: int,
    layers: int,
    lam: float,
    masks: Tensor,
    out: Tensor,
    adjoint: bool = False,
) -> None:
    """One block with the clip active. Masks are stored last step first, as the adjoint meets them."""
    rebuilt = layers <= MOST_LAYERS_REBUILT
    blocks = backend.empty((layers if rebuilt else 3, len(table), backend.width))
    carry = backend.empty((0 if rebuilt else masks.shape[1], backend.width)).zero_()
    scale = (backend.degree + 1).rsqrt()
    backend.scale(table, column, scale, blocks[0], scale.new_zeros(1))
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


def _masks(backend: Backend, layers: int) -> Tensor:
    return backend.empty((layers, len(backend.graph.neighbour), backend.width // 32), torch.int32)
