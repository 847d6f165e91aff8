import numpy as np
import pytest
import torch
from logs import TINY, frame, shop_split
from scipy import sparse
from torch.nn import functional

import gtnrec
from gtnrec import threads
from gtnrec.kernels import reference
from gtnrec.kernels.cpu.runtime import Buffers
from gtnrec.kernels.graph import Graph
from gtnrec.models.embedding import EmbeddingModel
from gtnrec.settings import Training
from gtnrec.training import fused, losses
from gtnrec.training.loop import train

USERS, ITEMS = 12, 17
EDGES = sparse.random_array((USERS, ITEMS), density=0.3, rng=0).tocsr() + sparse.eye_array(USERS, ITEMS)


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def make_loss(**settings):
    settings = Training(dim=9, **settings)
    model = EmbeddingModel("mf", Graph(EDGES), settings, random(USERS + ITEMS, 9))
    return losses.LOSSES[settings.loss](model, settings, torch.Generator().manual_seed(0))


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


def test_bpr_matches_its_formula_and_skips_a_users_own_items():
    loss, dense = make_loss(loss="bpr"), torch.tensor(EDGES.toarray(), dtype=torch.float32)
    user, item = dense.nonzero().T
    other, table = (3 * item + 1) % ITEMS, loss.model.table
    scores = table[:USERS] @ table[USERS:].T
    unseen = dense[user, other] == 0
    assert not unseen.all()
    plain = -(dense[user, item] * unseen * (scores[user, item] - scores[user, other]).sigmoid().log()).mean()
    ours = loss.value(table, user, torch.arange(len(user)), other + USERS)
    assert_same_value_and_gradient(ours, plain, [table])
    assert loss.value(table * 100, user, torch.arange(len(user)), other + USERS).isfinite()


def test_the_loop_is_adamw_on_a_cosine():
    ours, plain = make_loss(epochs=2), make_loss(epochs=2)
    train(ours.model, ours.settings, ours.random, lambda share: None)
    settings = plain.settings
    betas = settings.momentum, 0.999
    optimiser = torch.optim.AdamW(plain.model.parameters(), settings.lr, betas, weight_decay=settings.decay)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 2 * plain.steps)
    for _ in range(2):
        for _ in plain.epoch():
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    torch.testing.assert_close(ours.model.table, plain.model.table, atol=1e-3, rtol=0)


def test_a_batch_size_sets_the_steps():
    assert make_loss(loss="bpr", batch_size=10).steps == np.ceil(EDGES.nnz / 10)


@pytest.mark.parametrize("recipe", ["softmax", "bpr"])
def test_a_run_that_diverges_stops_with_a_message(recipe):
    with pytest.raises(gtnrec.InputError, match=r"diverged.*--lr"):
        gtnrec.fit(shop_split(50)[0], recipe=recipe, lr=1e25, **TINY)


def test_another_seed_gives_another_model():
    first, second = (gtnrec.fit(shop_split(50)[0], seed=seed, recipe="softmax", **TINY) for seed in (0, 1))
    assert not np.allclose(first.parameters, second.parameters)


def test_the_unit_of_weights_does_not_matter():
    log = frame(*[(u, i, 1 + u * i) for u in range(9) for i in range(9) if (u + i) % 3], columns="abw")
    options = {"user_col": "a", "item_col": "b", "recipe": "softmax", **TINY}
    plain, weighted = gtnrec.fit(log, **options), gtnrec.fit(log, weight_col="w", **options)
    scaled = gtnrec.fit(log.assign(w=log["w"] / 2**30), weight_col="w", **options)
    np.testing.assert_array_equal(scaled.parameters, weighted.parameters)
    assert not np.allclose(plain.parameters, weighted.parameters)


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
        ({"dim": 0}, "--dim must be a whole number"),
        ({"epochs": 1.5}, "--epochs must be a whole number"),
        ({"lam": float("nan")}, "--lam must be a number"),
        ({"model": "als"}, "--model must be one of gtn"),
        ({"model": "ease", "recipe": "bpr"}, "takes no --recipe"),
        ({"device": "cuda:99"}, "not available"),
    ],
)
def test_bad_options_are_refused_before_the_log_is_read(options, cause):
    with pytest.raises(gtnrec.InputError, match=cause):
        gtnrec.fit("no such file.csv", **options)
