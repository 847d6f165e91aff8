"""Each baseline against its paper's equations, written with dense matrices."""

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from torch.nn import functional

from gtnrec.kernels import reference
from gtnrec.kernels.graph import Graph
from gtnrec.models.draws import Draws
from gtnrec.models.recipes import Training
from gtnrec.models.specs import MODELS
from gtnrec.nn.intents import IntentEdges

USERS, ITEMS = 9, 13
EDGES = sparse.random_array((USERS, ITEMS), density=0.3, rng=0) + sparse.eye_array(USERS, ITEMS)
EDGES = EDGES + sparse.eye_array(USERS, ITEMS, k=4)
ADJACENCY = torch.tensor(sparse.block_array([[None, EDGES], [EDGES.T, None]]).toarray(), dtype=torch.float32)


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def make(name, dim=8, layers=2):
    settings = Training(dim=dim, layers=layers, dropout=0.3)
    return (
        MODELS[name]
        .network_class()(Graph(EDGES), settings, random(USERS + ITEMS, dim), Draws(0, torch.device("cpu")))
        .eval()
    )


def symmetric(adjacency):
    scale = adjacency.sum(1).rsqrt()
    return scale[:, None] * adjacency * scale


def assert_same(ours, plain, leaves):
    torch.testing.assert_close(ours, plain, rtol=1e-4, atol=1e-5)
    gradients = (torch.autograd.grad(out, leaves, random(*out.shape, seed=1)) for out in (ours, plain))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_gcmc():
    model = make("gcmc")
    hidden = model.convolve(ADJACENCY / ADJACENCY.sum(1, keepdim=True) @ model.table)
    assert_same(model(), model.dense(functional.leaky_relu(hidden, 0.2)), list(model.parameters()))


def test_ngcf():
    model, laplacian = make("ngcf"), symmetric(ADJACENCY)
    outputs = [table := model.table]
    for first, second in zip(model.sums, model.products, strict=True):
        messages = first((laplacian + torch.eye(len(table))) @ table) + second(laplacian @ table * table)
        outputs.append(functional.normalize(table := functional.leaky_relu(messages, 0.2)))
    assert_same(model(), torch.cat(outputs, 1), list(model.parameters()))


@pytest.mark.parametrize(("dim", "layers"), [(8, 1), (72, 2)])
def test_dgcf(dim, layers):
    model = make("dgcf", dim, layers)
    outputs, logits = [model.table], torch.ones(4, *ADJACENCY.shape)
    for _ in range(layers):
        chunks = [outputs[-1][:, intent::4] for intent in range(4)]
        for _ in range(2):
            routed = [
                symmetric(x * ADJACENCY) @ chunk for x, chunk in zip(logits.softmax(0), chunks, strict=True)
            ]
            heads, tails = (functional.normalize(torch.stack(each), dim=2) for each in (routed, chunks))
            logits = logits + heads @ tails.tanh().mT
        outputs.append(torch.stack(routed, 2).flatten(1))
    assert_same(model(), torch.stack(outputs).mean(0), [model.table])


def test_dgcf_penalises_the_distance_correlation_of_neighbouring_intents(monkeypatch):
    model = make("dgcf")
    monkeypatch.setattr(model.draws, "below", lambda bound, count: torch.arange(bound))
    table, centre = model.table.detach(), np.eye(USERS + ITEMS) - 1 / (USERS + ITEMS)
    parts = [
        (centre @ squareform(pdist(table[:, intent::4].numpy())) @ centre).ravel() for intent in range(4)
    ]
    expected = 0.01 * np.sqrt(np.corrcoef(parts).diagonal(1)).sum() / 10
    assert float(model.penalty(table)) == pytest.approx(expected, rel=1e-3)


def test_the_intent_kernels_match_the_reference_that_gpus_use():
    graph = Graph(EDGES)
    edges = IntentEdges(graph, torch.device("cpu"))
    heads, tails = (random(graph.nodes, 12, seed=seed).requires_grad_() for seed in (2, 3))
    plain = reference.intent_sums(graph, reference.intent_dots(graph, heads, tails, 4), tails)
    assert_same(edges.sums(edges.dots(heads, tails), tails), plain, [heads, tails])


def test_neucf_scores_a_catalogue_as_it_scores_pairs():
    model = make("neucf")
    user, items = model.table[2], model.table[USERS:]
    torch.testing.assert_close(model.catalogue_scores(user, items), items @ user)  # it starts as MF
    for parameter in model.parameters():
        parameter.data += random(*parameter.shape) / 10
    hidden = model.first(torch.cat([user.expand_as(items), items, user * items], 1)).relu()
    plain = model.last(model.second(hidden).relu())[:, 0]
    torch.testing.assert_close(model.scores(user.expand_as(items), items), plain)
    torch.testing.assert_close(model.catalogue_scores(user, items), plain)


@pytest.mark.parametrize("name", ["gtn", "gcmc", "ngcf", "dgcf", "multvae"])
def test_dropout_acts_in_training_only(name):
    model = make(name)
    assert torch.equal(model(), model())
    assert not torch.allclose(model(), model.train()())
