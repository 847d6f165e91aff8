"""The method in plain torch. It keeps edges × d arrays, and is the oracle for every kernel."""

import torch
from torch import Tensor

from gtnrec.kernels.graph import Graph


def trend_filter(graph: Graph, table: Tensor, layers: int, lam: float) -> Tensor:
    """`layers` primal-dual steps on ½ ‖E − table‖² + λ Σ_e w_e ‖(Δ E)_e‖₁."""
    dual = table.new_zeros(len(graph.edges.data), table.shape[1])
    filtered = table
    for _ in range(layers):
        dual = (dual + 0.5 * difference(graph, filtered)).clamp(-lam, lam)
        filtered = table - divergence(graph, dual)
    return filtered


def difference(graph: Graph, table: Tensor) -> Tensor:
    """Δ E: for each edge, its user's scaled row less its item's."""
    user, item, _, scale = _incidence(graph, table)
    scaled = scale * table
    return scaled[user] - scaled[item]


def divergence(graph: Graph, dual: Tensor) -> Tensor:
    """Δᵀ Y, with each edge's term weighted."""
    user, item, weight, scale = _incidence(graph, dual)
    flow = weight * dual
    total = dual.new_zeros(graph.nodes, dual.shape[1])
    return scale * total.index_add(0, user, flow).index_add(0, item, -flow)


def mean_of_hops(graph: Graph, table: Tensor, layers: int) -> Tensor:
    """LightGCN: the mean of E, Â E, … Â^layers E, with Â the symmetrically normalised adjacency."""
    hops = [table]
    for _ in range(layers):
        hops.append(hop(graph, hops[-1], 0.5, 0.5))
    return torch.stack(hops).mean(0)


def hop(graph: Graph, table: Tensor, own_power: float, neighbour_power: float) -> Tensor:
    """`D^-own_power A D^-neighbour_power table`, which is Â where both are ½."""
    node, neighbour = _listed(graph, table)
    weight, degree = (torch.as_tensor(values).to(table) for values in (graph.weight, graph.degree))
    value = weight * degree[node] ** -own_power * degree[neighbour] ** -neighbour_power
    return intent_sums(graph, value[None], table)


def intent_sums(graph: Graph, value: Tensor, table: Tensor) -> Tensor:
    """Weighted neighbour sums. `value` is intents × listed edges, and column c has intent c % intents."""
    node, neighbour = _listed(graph, table)
    terms = value.T.repeat(1, table.shape[1] // len(value)) * table[neighbour]
    return torch.zeros_like(table).index_add(0, node, terms)


def intent_dots(graph: Graph, heads: Tensor, tails: Tensor, intents: int) -> Tensor:
    """For each intent and listed edge, the inner product of its node's head and its neighbour's tail."""
    node, neighbour = _listed(graph, heads)
    return (heads[node] * tails[neighbour]).unflatten(1, (-1, intents)).sum(1).T


def gather(table: Tensor, rows: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """All that a loss reads from a table: some rows, some pairs' inner products, and every squared norm."""
    return table[rows], (table[left] * table[right]).sum(1), table.square().sum(1)


def _listed(graph: Graph, like: Tensor) -> tuple[Tensor, Tensor]:
    indptr, neighbour = (
        torch.as_tensor(x, device=like.device).long() for x in (graph.indptr, graph.neighbour)
    )
    return torch.repeat_interleave(indptr.diff()), neighbour


def _incidence(graph: Graph, like: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    edges = graph.edges.tocoo()
    user, item = (torch.as_tensor(end, device=like.device).long() for end in edges.coords)
    weight, degree = (torch.as_tensor(values).to(like)[:, None] for values in (edges.data, graph.degree))
    return user, item + edges.shape[0], weight, (degree + 1).rsqrt()
