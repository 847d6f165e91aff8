"""The costly parts of a loss, each with its gradient written out."""

from typing import Any

import torch
from torch import Tensor

from gtnrec.kernels import reference
from gtnrec.kernels.cpu import pairs
from gtnrec.kernels.cpu.buffers import Buffers

# The users, and the logits, in one product with the negatives.
USERS_AT_ONCE, LOGITS_AT_ONCE = 4096, 1 << 27
PAIRS_IN_CACHE = 1 << 17


def gather(
    table: Tensor, rows: Tensor, left: Tensor, right: Tensor, buffers: Buffers
) -> tuple[Tensor, Tensor, Tensor]:
    """As `reference.gather`, which is quick enough on a GPU."""
    if table.is_cuda:
        return reference.gather(table, rows, left, right)
    return _Gather.apply(table, rows, left, right, buffers)


def take(values: Tensor, index: Tensor) -> Tensor:
    """`values[index]`, in the spelling whose gradient is summed in a fixed order on that device."""
    return values[index] if values.is_cuda else values.index_select(0, index)


def add_rows(table: Tensor, index: Tensor, rows: Tensor) -> None:
    """`table[index] += rows`, where an index may repeat, summed in a fixed order on that device."""
    if table.is_cuda:
        table.index_put_((index,), rows, accumulate=True)
    else:
        pairs.add_rows(table.numpy(), index.numpy(), rows.numpy())


def log_partition(users: Tensor, negatives: Tensor, weight: Tensor) -> Tensor:
    """`weight @ logsumexp(users @ negatives.T, 1)`, for logits small enough to exponentiate as they are."""
    has_bfloat16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    native = users.is_cuda or (has_bfloat16 and torch.backends.cpu.get_cpu_capability() == "AVX512")
    # Rounding the products to bfloat16 is far below the noise of sampling the negatives.
    return _LogPartition.apply(users, negatives, weight, torch.bfloat16 if native else torch.float32)


def pairwise_gradients(own: Tensor, other: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """The gradients of `Σ weight[u, p] softplus(other[u, m] − own[u, p])`."""
    for_own, for_other = torch.empty_like(own), torch.empty_like(other)
    size = max(1, (LOGITS_AT_ONCE if own.is_cuda else PAIRS_IN_CACHE) // (own.shape[1] * other.shape[1]))
    for part in (slice(start, start + size) for start in range(0, len(own), size)):
        pull = (other[part, None] - own[part, :, None]).sigmoid_().mul_(weight[part, :, None])
        for_own[part], for_other[part] = pull.sum(2), pull.sum(1)
    return for_own.neg_(), for_other


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, table: Tensor, rows: Tensor, left: Tensor, right: Tensor, buffers: Buffers
    ) -> tuple[Tensor, Tensor, Tensor]:
        ctx.save_for_backward(table, rows, left, right)
        ctx.buffers = buffers
        values = table.detach().numpy()
        dots = pairs.dots(values, left.numpy(), values, right.numpy())
        return table.index_select(0, rows), torch.from_numpy(dots), table.norm(dim=1).square_()

    @staticmethod
    def backward(
        ctx: Any, for_rows: Tensor, for_dots: Tensor, for_squares: Tensor
    ) -> tuple[Tensor | None, ...]:
        table, rows, left, right = ctx.saved_tensors
        grad = torch.from_numpy(ctx.buffers.empty(table.shape, "float32"))
        tensors = table.detach(), left, right, for_dots.contiguous(), 2 * for_squares, grad
        pairs.dots_adjoint(*(tensor.numpy() for tensor in tensors))
        return grad.index_add_(0, rows, for_rows), None, None, None, None


class _LogPartition(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, users: Tensor, negatives: Tensor, weight: Tensor, dtype: torch.dtype) -> Tensor:
        for_users, for_negatives = torch.empty_like(users), torch.zeros_like(negatives)
        total, negatives = users.new_zeros(()), negatives.to(dtype)
        size = max(1, min(USERS_AT_ONCE, LOGITS_AT_ONCE // len(negatives)))
        for block, share, grad in zip(*(x.split(size) for x in (users, weight, for_users)), strict=True):
            odds = (block.to(dtype) @ negatives.T).exp_()
            partition = odds.sum(1).float()
            total += share @ partition.log()
            scale = (share / partition)[:, None]
            torch.mul(odds @ negatives, scale, out=grad)
            for_negatives += odds.T @ (block * scale).to(dtype)
        ctx.save_for_backward(for_users, for_negatives)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return *(grad * saved for saved in ctx.saved_tensors), None, None
