"""What a device must provide to run the filter."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from gtnrec.kernels.graph import Graph


class Target(NamedTuple):
    """A kernel writes `keep[v] * own[v] + gain[v] * (its sum for v)` to one block of `table[v]`."""

    own: Tensor  # nodes × width
    keep: Tensor
    gain: Tensor
    table: Tensor
    column: int = 0


class Backend(Protocol):
    """Kernels over one graph. Tables are contiguous float32, and a block is `width` columns of one."""

    width: int
    graph: Graph
    degree: Tensor

    def empty(self, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> Tensor: ...

    def each(self, work: Callable[[int], None], columns: Sequence[int]) -> None:
        """Call `work` on the first column of each of some blocks, in any order and perhaps at once."""

    def scale(self, table: Tensor, column: int, factor: Tensor, block: Tensor, peak: Tensor) -> None:
        """Copy out one block with its rows scaled, and raise `peak` to the largest size written."""

    def hop(self, block: Tensor, target: Target, peak: Tensor) -> None:
        """Sum `w * block[n]` over each node's neighbours n, and raise `peak` to the largest size written."""

    def clip_hop(
        self, blocks: Tensor, target: Target, lam: float, masks: Tensor, carry: Tensor, adjoint: bool
    ) -> None:
        """Sum `w * y` over each node's edges, with `y ← clip(y + ½ (x[v] − x[n]))` for x in blocks.

        y starts from `carry` (listed edges × width) and is left there, unless that is empty. The bits of
        `masks[0]` are set where the last step stayed inside the clip. The adjoint instead multiplies by
        `masks[j]` in place of the j-th clip.
        """
