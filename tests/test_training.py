import numpy as np
import pytest
import torch
from logs import SEED, TINY, frame, shop_split
from scipy import sparse
from torch.nn import functional

import gtnrec
from gtnrec.core import threads
from gtnrec.kernels import reference
from gtnrec.kernels.cpu.buffers import Buffers
from gtnrec.kernels.graph import Graph
from gtnrec.models.draws import Draws
from gtnrec.models.recipes import Training
from gtnrec.models.specs import MODELS
from gtnrec.models.training import full_batch, fused
from gtnrec.models.training.contrast import Contrast
from gtnrec.models.training.loop import loss_for, train
from gtnrec.models.training.shard import Shard

USERS, ITEMS = 12, 17
EDGES = sparse.random_array((USERS, ITEMS), density=0.3, rng=0).tocsr() + sparse.eye_array(USERS, ITEMS)


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def make_loss(model="mf", **settings):
    settings = Training(dim=9, **settings)
    model = MODELS[model].network_class()(
        Graph(EDGES), settings, random(USERS + ITEMS, 9), Draws(SEED, torch.device("cpu"))
    )
    return loss_for(model, Shard())


def assert_same_value_and_gradient(ours, plain, leaves, tolerance=1e-5):
    torch.testing.assert_close(ours, plain, rtol=tolerance, atol=tolerance)
    for got, expected in zip(
        torch.autograd.grad(ours, leaves), torch.autograd.grad(plain, leaves), strict=True
    ):
        assert (got - expected).norm() <= tolerance * expected.norm()


@pytest.mark.parametrize("pairs", [0, 5, 30_000])
def test_gather_matches_the_reference(pairs):
    table = random(300, 37).requires_grad_()
    rows, left, right = torch.randint(300, (3, pairs), generator=torch.Generator().manual_seed(0))
    both = fused.gather(table, rows, left, right, Buffers()), reference.gather(table, rows, left, right)
    ours, plain = (sum((part * random(*part.shape)).sum() for part in parts) for parts in both)
    assert_same_value_and_gradient(ours, plain, [table], 1e-4)


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 2e-2)])
def test_softmax_matches_its_formula(monkeypatch, bfloat16, tolerance):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": bfloat16})
    monkeypatch.setattr(fused, "USERS_AT_ONCE", 2)
    loss = make_loss(temperature=0.2, contrast=0.8, user_power=-0.5)
    table, users, negatives = loss.model.table, torch.tensor([1, 4, 9]), torch.tensor([0, 3, 3, 11])
    unit = functional.normalize(table)
    logits = unit[users] @ unit[USERS:].T / 0.2
    weight = torch.tensor(EDGES.toarray(), dtype=torch.float32)[users]
    weight = weight * weight.sum(1, keepdim=True) ** -0.5
    plain = (weight * (0.8 * logits[:, negatives].logsumexp(1, keepdim=True) - logits)).sum() / weight.sum()
    assert_same_value_and_gradient(loss.value(table, users, negatives + USERS), plain, [table], tolerance)


@pytest.mark.parametrize("name", ["mf", "ngcf", "neucf"])
@pytest.mark.parametrize("scale", [1, 100])
def test_bpr_has_the_gradient_of_its_formula_and_skips_a_users_own_items(name, scale):
    loss = make_loss(name, loss="bpr", bpr_negatives=4, steps_per_epoch=2, l2=0.3)
    model, dense = loss.model, torch.tensor(EDGES.toarray(), dtype=torch.float32)
    model.table.data *= scale
    edges = loss.first_edge[:, None] + torch.arange(loss.each) % loss.count[:USERS, None]
    others = (5 * torch.arange(16) % ITEMS).view(4, 4)
    loss.backward(loss.users, edges, others + USERS)

    out, terms, skipped = model(), [], 0
    score = model.scores if name == "neucf" else torch.linalg.vecdot
    for user in range(USERS):
        for own in loss.item[edges[user]].tolist():
            for other in others[user // 3].tolist():
                gap = score(out[[user, user]], out[[own, USERS + other]]).diff()[0]
                rows = (out if name == "ngcf" else model.table)[[user, own, USERS + other]]
                weight = dense[user, own - USERS] * (dense[user, other] == 0)
                terms.append(weight * functional.softplus(gap) + 0.3 / 2 * rows.square().sum())
                skipped += not weight
    assert skipped
    (expected,) = torch.autograd.grad(torch.stack(terms).mean(), model.table)
    assert (model.table.grad - expected).norm() <= 1e-4 * expected.norm()


@pytest.mark.statistical
@pytest.mark.parametrize(("batch_size", "negatives"), [(5, 1), (40, 4)])
def test_bpr_draws_users_their_items_and_other_items_uniformly(monkeypatch, batch_size, negatives):
    loss, batches = make_loss(loss="bpr", batch_size=batch_size, bpr_negatives=negatives), []
    monkeypatch.setattr(loss, "backward", lambda *batch: batches.append(batch))
    while len(batches) < 4000:
        list(loss.epoch(0))
    users, edges, others = (torch.stack(drawn).flatten() for drawn in zip(*batches, strict=True))
    odds = (1 / USERS / loss.count[:USERS]).repeat_interleave(loss.count[:USERS])
    for drawn, expected in ((users, 1 / USERS), (edges, odds), (others - USERS, 1 / ITEMS)):
        assert (torch.bincount(drawn) / len(drawn) / expected - 1).abs().max() < 0.25


def test_the_multinomial_loss_matches_its_formula(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    loss, users = make_loss("multvae", loss="multinomial"), torch.tensor([0, 3, 4])
    vae, history = loss.model.eval(), torch.tensor(EDGES.toarray(), dtype=torch.float32)[users]
    mean, log_variance = vae.encode((functional.normalize(history) @ vae.table + vae.bias).tanh()).chunk(2, 1)
    logits = vae.decode(mean).tanh() @ vae.items[:, :-1].T + vae.items[:, -1]
    normal = torch.distributions.Normal
    divergence = torch.distributions.kl_divergence(normal(mean, (log_variance / 2).exp()), normal(0, 1))
    plain = (0.3 * divergence.sum() - (history * logits.log_softmax(1)).sum()) / 3
    assert_same_value_and_gradient(loss.value(users, 0.3), plain, list(vae.parameters()), 1e-4)
    torch.testing.assert_close(vae()[users] @ vae()[USERS:].T, logits)


@pytest.mark.statistical
def test_the_self_supervised_loss_is_infonce_between_two_thinned_graphs(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    model = make_loss("lightgcn").model
    contrast, users, items = Contrast(model), torch.tensor([2, 2, 7]), torch.tensor([0, 5, 9])
    graphs = [view.graph for view in contrast.views]
    assert all(0.7 * EDGES.nnz < graph.edges.nnz <= EDGES.nnz for graph in graphs)
    assert (graphs[0].edges != graphs[1].edges).nnz
    a, b = (functional.normalize(reference.mean_of_hops(graph, model.table, 3)) for graph in graphs)
    plain = functional.cross_entropy(a[users] @ b[:USERS].T / 0.2, users)
    plain = plain + functional.cross_entropy(a[USERS + items] @ b[USERS:].T / 0.2, items)
    assert_same_value_and_gradient(contrast.value(users, items + USERS), plain, [model.table], 1e-4)


@pytest.mark.statistical
def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = Draws(SEED, torch.device("cpu")).dropout(torch.ones(5000, 20), 0.1)
    assert ((dropped == 0).float().mean(0) - 0.1).abs().max() < 0.02
    assert abs(dropped.mean() - 1) < 0.01


@pytest.mark.parametrize("shape", ["cosine", "constant"])
def test_the_loop_is_adamw_on_its_schedule(shape):
    ours, plain = (make_loss(epochs=2, schedule=shape) for _ in range(2))
    assert list(train(ours.model, lambda share: None, Shard())) == [1, 2]
    settings = plain.settings
    betas = settings.momentum, 0.999
    optimiser = torch.optim.AdamW(
        plain.model.parameters(), settings.lr, betas, weight_decay=settings.weight_decay
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 2 * plain.steps)
    for epoch in range(2):
        for _ in plain.epoch(epoch):
            optimiser.step()
            optimiser.zero_grad()
            if shape == "cosine":
                schedule.step()
    torch.testing.assert_close(ours.model.table, plain.model.table, atol=1e-3, rtol=0)


def test_a_batch_size_sets_the_steps():
    assert make_loss(loss="bpr", batch_size=10).steps == np.ceil(EDGES.nnz / 10)


@pytest.mark.parametrize("recipe", ["softmax", "bpr"])
def test_a_run_that_diverges_stops_with_a_message(recipe):
    with pytest.raises(gtnrec.InputError, match=r"diverged.*lower lr"):
        gtnrec.fit(shop_split(50)[0], recipe=recipe, lr=1e25, **TINY)


def test_another_seed_gives_another_model():
    first, second = (
        gtnrec.fit(shop_split(50)[0], recipe="softmax", **TINY | {"seed": seed}) for seed in (0, 1)
    )
    assert not np.allclose(first.state.parameters, second.state.parameters)


def test_the_unit_of_weights_does_not_matter():
    log = frame(*[(u, i, 1 + u * i) for u in range(9) for i in range(9) if (u + i) % 3], columns="abw")
    options = {"user_col": "a", "item_col": "b", "recipe": "softmax", **TINY}
    plain, weighted = gtnrec.fit(log, **options), gtnrec.fit(log, weight_col="w", **options)
    scaled = gtnrec.fit(log.assign(w=log["w"] / 2**30), weight_col="w", **options)
    np.testing.assert_array_equal(scaled.state.parameters, weighted.state.parameters)
    assert not np.allclose(plain.state.parameters, weighted.state.parameters)


def test_a_thread_limit_reaches_every_library_and_is_lifted():
    from threadpoolctl import threadpool_info

    before = torch.get_num_threads(), threads.count()
    with threads.limit(1):
        assert {torch.get_num_threads(), threads.count(), *(x["num_threads"] for x in threadpool_info())} == {
            1
        }
    assert (torch.get_num_threads(), threads.count()) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dimm": 3}, "no option 'dimm'"),
        ({"dim": 0}, "dim must be a whole number"),
        ({"epochs": 1.5}, "epochs must be a whole number"),
        ({"lam": float("nan")}, "lam must be a number"),
        ({"model": "als"}, "model must be one of gtn"),
        ({"model": "ease", "recipe": "bpr"}, "takes no recipe"),
        ({"model": "multvae", "recipe": "bpr"}, "takes no recipe"),
        ({"model": "ngcf", "recipe": "auto"}, "only recipe='bpr'"),
        ({"model": "mf", "ssl": True}, "ssl is for"),
        ({"model": "ease", "user_features": "x.csv"}, "is for these models: gtn"),
        ({"device": "cuda:99"}, "not available"),
    ],
)
def test_bad_options_are_refused_before_the_log_is_read(options, cause):
    with pytest.raises(gtnrec.InputError, match=cause):
        gtnrec.fit("no such file.csv", **options)


def test_the_full_batch_softmax_has_the_gradient_of_its_formula(monkeypatch):
    monkeypatch.setattr(full_batch, "FEWEST_USERS", 5)  # two whole blocks, and one of two users
    loss = make_loss(is_full_batch=True, negatives=4, temperature=0.2, contrast=0.8)
    table, negatives = loss.model.table, loss._negatives()
    assert negatives.shape == (3, 4)
    unit, weight = functional.normalize(table), torch.tensor(EDGES.toarray(), dtype=torch.float32)
    logits = unit[:USERS] @ unit.T / 0.2
    push = logits.gather(1, negatives.repeat_interleave(5, 0)[:USERS]).logsumexp(1, keepdim=True)
    (expected,) = torch.autograd.grad((weight * (0.8 * push - logits[:, USERS:])).sum() / weight.sum(), table)
    torch.testing.assert_close(loss.gradient(table.detach(), negatives), expected)


@pytest.mark.statistical
def test_each_block_draws_negatives_by_a_power_of_popularity(monkeypatch):
    monkeypatch.setattr(full_batch, "FEWEST_USERS", 5)
    loss = make_loss(is_full_batch=True, negatives=4, negative_power=0.5)
    drawn = torch.cat([loss._negatives() for _ in range(3000)], 1) - USERS
    chances = EDGES.sum(0) ** 0.5
    for block in drawn:
        np.testing.assert_allclose(
            block.bincount(minlength=ITEMS) / len(block), chances / chances.sum(), atol=0.01
        )
