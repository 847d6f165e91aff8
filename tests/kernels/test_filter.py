"""Every backend against the plain reference, and the reference against an outside solver."""

import copy
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from gtnrec.core import threads
from gtnrec.core.errors import InputError
from gtnrec.kernels import reference
from gtnrec.kernels.graph import Graph
from gtnrec.nn import LightConv, TrendFilter, layers

IDLE, PARTLY, SATURATED = 100.0, 0.15, 1e-4


def awkward_graph(users=23, items=31, weighted=False, seed=0):
    """User 0 and item 0 are hubs; the last user and the last item have no edge."""
    rng = np.random.default_rng(seed)
    dense = rng.random((users, items)) < 0.12
    dense[0, :] = dense[:, 0] = True
    dense[-1, :] = dense[:, -1] = False
    return sparse.csr_array(dense * (rng.uniform(0.2, 3, dense.shape) if weighted else 1.0))


def random_table(layer, dim, seed=0, device="cpu"):
    return torch.randn(layer.graph.nodes, dim, generator=torch.Generator().manual_seed(seed)).to(device)


def assert_matches_reference(layer, dim, device="cpu", seed=0):
    results = []
    for dtype in (torch.float32, torch.float64):  # float64 runs on the reference
        table = random_table(layer, dim, seed, device).to(dtype).requires_grad_()
        out = layer(table)
        out.backward(random_table(layer, dim, seed + 1, device).to(dtype))
        results.append([out.detach().float(), table.grad.float()])
    torch.testing.assert_close(*results, atol=2e-5, rtol=1e-4)


@pytest.fixture(params=["cpu", "triton"])
def device(request, monkeypatch):
    if request.param == "cpu":
        return "cpu"
    gpu = pytest.importorskip("gtnrec.kernels.gpu")
    monkeypatch.setattr(gpu.GpuBackend, "segment", 8)
    if torch.cuda.is_available():
        return "cuda"
    monkeypatch.setattr(gpu.GpuBackend, "rows", 64)  # the interpreter pays for each program
    monkeypatch.setattr(layers, "backend_for", gpu.GpuBackend)
    return "cpu"


@pytest.mark.parametrize("lam", [IDLE, PARTLY, SATURATED, 0.0])
@pytest.mark.parametrize(("depth", "dim", "weighted"), [(1, 1, False), (3, 33, True), (7, 130, True)])
def test_output_and_gradient_match_the_reference(device, lam, depth, dim, weighted):
    assert_matches_reference(TrendFilter(awkward_graph(weighted=weighted), depth, lam), dim, device)


@pytest.mark.parametrize("tables", [0, 100])
def test_neither_the_last_call_nor_keeping_the_masks_changes_the_result(monkeypatch, tables):
    monkeypatch.setattr("gtnrec.kernels.propagate.MOST_MASK_TABLES", tables)
    layer = TrendFilter(awkward_graph(weighted=True), 3)
    for layer.lam in (PARTLY, PARTLY, IDLE, SATURATED):
        assert_matches_reference(layer, 130)


@pytest.mark.parametrize("depth", [0, 1, 4])
def test_lightgcn_matches_the_reference(device, depth):
    assert_matches_reference(LightConv(awkward_graph(weighted=True), depth), 37, device)


@given(
    st.integers(2, 30),
    st.integers(2, 30),
    st.integers(0, 8),
    st.integers(1, 70),
    st.floats(0, 3),
    st.booleans(),
)
def test_any_small_filter_matches_the_reference(users, items, depth, dim, lam, weighted):
    assert_matches_reference(TrendFilter(awkward_graph(users, items, weighted, dim), depth, lam), dim)


@pytest.mark.parametrize(("lam", "low", "high"), [(IDLE, 0, 0), (PARTLY, 0.2, 0.8), (SATURATED, 0.99, 1)])
def test_the_clipped_share_is_that_of_the_dual(device, lam, low, high):
    layer = TrendFilter(awkward_graph(), 1, lam)
    table = random_table(layer, 40, device=device)
    expected = (reference.difference(layer.graph, table).abs() / 2 >= lam).float().mean().item()
    assert low <= expected <= high
    assert layer.clipped_share(table) == pytest.approx(expected)


def test_one_large_entry_takes_only_its_block_off_the_linear_path(device):
    layer = TrendFilter(awkward_graph(), 3, 8.0)
    table = random_table(layer, 512, device=device) * 0.1
    table[5, 200] = 100
    kernels, _ = layer._prepare(table)
    out, clipped = kernels.trend_filter(table, 3, 8.0)
    assert list(clipped) == [200 // kernels.backend.width * kernels.backend.width]
    torch.testing.assert_close(out, reference.trend_filter(layer.graph, table, 3, 8.0))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("room", "clips"), [(1.01, False), (0.99, True)])
def test_the_linear_path_is_taken_exactly_when_nothing_clips(device, seed, room, clips):
    layer = TrendFilter(sparse.random_array((150, 200), density=0.02, rng=seed), 3)
    table, graph = random_table(layer, 20, seed, device), layer.graph
    steps = [reference.difference(graph, reference.trend_filter(graph, table, k, 1e9)) / 2 for k in range(3)]
    layer.lam = room * torch.stack(steps).cumsum(0).abs().max().item()
    kernels, padded = layer._prepare(table)
    assert bool(kernels.trend_filter(padded, 3, layer.lam)[1]) == clips
    assert_matches_reference(layer, 20, device, seed)


@pytest.mark.parametrize("lam", [IDLE, 0.02])
def test_threads_do_not_change_the_result(lam):
    layer = TrendFilter(awkward_graph(900, 1100, weighted=True), 3, lam)
    table = random_table(layer, 32)
    with threads.limit(1):
        alone = layer(table)
    with threads.limit(3):
        assert torch.equal(layer(table), alone)
    with ThreadPoolExecutor(3) as callers:
        assert all(torch.equal(out, alone) for out in callers.map(layer, [table] * 6))
    torch.testing.assert_close(alone, reference.trend_filter(layer.graph, table, 3, lam))


def test_a_result_that_is_still_held_is_never_overwritten():
    layer = TrendFilter(awkward_graph())
    held = layer(random_table(layer, 32)).numpy()[3:]
    before = held.copy()
    layer(random_table(layer, 32, seed=1))
    assert (held == before).all()
    assert torch.equal(copy.deepcopy(layer)(random_table(layer, 32))[3:], torch.from_numpy(before))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_reference_converges_to_the_objectives_minimum(weighted):
    cvxpy = pytest.importorskip("cvxpy")
    edges = awkward_graph(8, 9, weighted).tocoo()
    dense, lam = edges.toarray(), 0.3
    scale = 1 / np.sqrt(1 + np.concatenate([dense.sum(1), dense.sum(0)]))
    incidence = (np.eye(17)[edges.row] - np.eye(17)[8 + edges.col]) * scale
    start = np.random.default_rng(0).normal(size=(17, 2))
    best = cvxpy.Variable(start.shape)
    penalty = cvxpy.sum(edges.data @ cvxpy.abs(incidence @ best))
    cvxpy.Problem(cvxpy.Minimize(cvxpy.sum_squares(best - start) / 2 + lam * penalty)).solve()
    limit = reference.trend_filter(Graph(edges), torch.from_numpy(start), 1000, lam)
    assert np.abs(best.value - start).max() > 0.1
    np.testing.assert_allclose(limit, best.value, atol=1e-4)


def test_the_lightgcn_reference_is_the_mean_of_matrix_powers():
    edges = awkward_graph(weighted=True)
    adjacency = sparse.block_array([[None, edges], [edges.T, None]]).toarray()
    scale = np.maximum(adjacency.sum(1), 1e-30) ** -0.5
    powers = [np.linalg.matrix_power(scale[:, None] * adjacency * scale, k) for k in range(4)]
    result = reference.mean_of_hops(Graph(edges), torch.eye(len(scale), dtype=torch.float64), 3)
    np.testing.assert_allclose(result, np.mean(powers, 0), atol=1e-6)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: TrendFilter(-awkward_graph()), "negative"),
        (lambda: TrendFilter(awkward_graph(), lam=-1), "lam"),
        (lambda: TrendFilter(awkward_graph(), layers=-1), "layers"),
        (lambda: TrendFilter(awkward_graph())(torch.zeros(5, 4)), "23 users"),
    ],
)
def test_bad_arguments_are_named(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from gtnrec.kernels import gpu

def build(kernel, **constants):
    kinds = dict(jobs="*i64", neighbour="*i32", masks="*i32", lam="fp32", count="i32", nodes="i32",
                 edges="i64", column="i32", stride="i32") | dict.fromkeys(constants, "constexpr")
    signature = {name: kinds.get(name, "*fp32") for name in kernel.arg_names}
    source = triton.compiler.ASTSource(kernel, signature, constants)
    assert triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]

shape = dict(rows=gpu.GpuBackend.rows, width=gpu.GpuBackend.width)
build(gpu._scale, **shape)
for mode in range(3):
    build(gpu._hop, mode=mode, steps=2, segments=mode == 2, unroll=2, **shape)
"""


def test_triton_kernels_compile_for_sm_90(tmp_path):
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", COMPILE], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
