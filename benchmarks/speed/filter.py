"""The filter, forward and backward on Gowalla, beside the edge-wise formula and bare sparse products."""

import ctypes
import sys
import warnings

import numpy as np
import torch
from scipy import sparse

from benchmarks.harness.timing import median_seconds
from gtnrec.nn import TrendFilter

DIM, LAYERS = 256, 3
LAMBDAS = 4.0, 0.024  # on entries of spread 0.1, the second clips about a third


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, matrix, transposed, table):
        ctx.transposed = transposed
        return matrix @ table

    @staticmethod
    def backward(ctx, grad):
        return None, None, ctx.transposed @ grad


def to_torch(matrix, device):
    matrix = matrix.tocsr()
    arrays = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data.astype(np.float32)
    return torch.sparse_csr_tensor(*map(torch.from_numpy, arrays), matrix.shape, check_invariants=True).to(
        device
    )


def edge_wise(graph, device):
    """The filter with Δ and Δᵀ as CSR matrices, each the other's backward, and Y kept by autograd."""
    edges, nodes = graph.edges.tocoo(), sparse.eye_array(graph.nodes).tocsr()
    delta = (nodes[edges.row] - nodes[edges.col + graph.users]) * (graph.degree + 1) ** -0.5
    forward, back = to_torch(delta, device), to_torch(delta.T, device)

    def apply(table, lam):
        dual, filtered = 0, table
        for _ in range(LAYERS):
            dual = (dual + 0.5 * Product.apply(forward, back, filtered)).clamp(-lam, lam)
            filtered = table - Product.apply(back, forward, dual)
        return filtered

    return apply


def keep_freed_memory():
    """The edge-wise formula's best case: else most of its time goes to the page faults of fresh arrays."""
    if sys.platform == "linux":
        trim_threshold, mmap_max = -1, -4  # glibc's names for them in malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def trend_filter(given):
    keep_freed_memory()
    warnings.filterwarnings("ignore", "Sparse CSR tensor support")
    device, gpu = torch.device(given.device), given.device != "cpu"
    matrix = given.data_set("gowalla").matrix()
    torch.manual_seed(0)
    table = (0.1 * torch.randn(sum(matrix.shape), DIM, device=device)).requires_grad_()
    grad, buffer = torch.randn_like(table), torch.zeros_like(table)

    def milliseconds(work, repeats):
        def finished():
            for _ in range(10 if gpu else 1):
                work()
            if gpu:
                torch.cuda.synchronize()

        return median_seconds(finished, repeats) * (100 if gpu else 1000)

    def both_ways(layer):
        out = layer(table)
        return out.detach(), torch.autograd.grad(out, table, grad)[0]

    adjacency = to_torch(sparse.block_array([[None, matrix], [matrix.T, None]]), device)
    bare = milliseconds(
        lambda: [torch.addmm(buffer, adjacency, grad, beta=0, out=buffer) for _ in range(6)], 9
    )
    # The floor: each direction must read one table and write one.
    floor = 2 * milliseconds(lambda: buffer.copy_(grad), 9)
    for lam in LAMBDAS:
        layer = TrendFilter(matrix, LAYERS, lam)
        formula = edge_wise(layer.graph, device)
        plain = lambda table, formula=formula, lam=lam: formula(table, lam)  # noqa: E731
        ours = milliseconds(lambda layer=layer: both_ways(layer), 15)
        theirs = milliseconds(lambda plain=plain: both_ways(plain), 3)
        pairs = zip(both_ways(layer), both_ways(plain), strict=True)
        errors = [((got - expected).norm() / expected.norm()).item() for got, expected in pairs]
        yield {
            "lam": lam,
            "clipped_share": layer.clipped_share(table),
            "ms": ours,
            "edge_wise_ms": theirs,
            "six_products_ms": bare,
            "times_edge_wise": theirs / ours,
            "times_six_products": bare / ours,
            "share_of_floor": floor / ours,
            "output_error": errors[0],
            "gradient_error": errors[1],
        }
