"""The behaviour that every model and recipe shares."""

import numpy as np
import pandas as pd
import pytest
import torch
import toys
from logs import TINY, frame, pairs, shop_split
from scipy import sparse

import gtnrec
from gtnrec.models.specs import MODELS

CHOICES = {
    "default": TINY,
    "toy-signal": {"with_toy_signal": True, **TINY},
    "toy-model": {"model": "toy", **TINY},
    "quick": {"effort": "quick", "quiet": True},
    "lightgcn-auto": {"model": "lightgcn", "recipe": "auto", **TINY},
    "ease": {"model": "ease", "quiet": True},
    "popularity": {"model": "popularity", "quiet": True},
    "gtn-softmax": {"recipe": "softmax", **TINY},
    "gtn-bpr": {"recipe": "bpr", **TINY, "epochs": 5},
    "gtn-clipped": {"recipe": "softmax", "lam": 0.01, **TINY},
    "lightgcn": {"model": "lightgcn", **TINY, "epochs": 5},
    "lightgcn-softmax": {"model": "lightgcn", "recipe": "softmax", **TINY},
    "mf": {"model": "mf", **TINY, "epochs": 5},
    "gcmc": {"model": "gcmc", **TINY, "epochs": 5},
    "ngcf": {"model": "ngcf", **TINY},
    "dgcf": {"model": "dgcf", **TINY, "epochs": 5},
    "multvae": {"model": "multvae", **TINY, "epochs": 8},
    "gtn-ssl": {"recipe": "bpr", "ssl": True, **TINY, "epochs": 5},
    "authors": {
        "recipe": "bpr",
        "batch_size": 2048,
        "bpr_negatives": 1,
        "schedule": "constant",
        "dropout": 0.1,
    }
    | TINY
    | {"lr": 0.02, "epochs": 20},
}
TRAIN, TEST = shop_split()


@pytest.fixture(scope="module", params=CHOICES)
def options(request):
    with pytest.MonkeyPatch.context() as patch:
        toys.enter(patch, options := dict(CHOICES[request.param]))
        yield options


@pytest.fixture(scope="module")
def model(options):
    return gtnrec.fit(TRAIN, **options)


@pytest.mark.statistical
def test_it_finds_the_planted_tastes(model):
    chance = 20 / TRAIN["product_id"].nunique()
    if model.info()["model"] == "popularity":  # which knows no tastes, and so barely beats chance here
        first = model.recommend(k=1)["item_id"].mode()[0]
        assert (TRAIN["product_id"] == first).sum() == TRAIN["product_id"].value_counts().max()
    else:
        assert model.evaluate(TEST)["recall"] > 5 * chance


def test_lists_are_ranked_unseen_and_free_of_repeats(model):
    lists = model.recommend(k=7)
    assert list(lists) == ["user_id", "item_id", "score", "rank", "item_name"]
    assert len(pairs(lists)) == len(lists) == 7 * TRAIN["customer_id"].nunique()
    assert not pairs(lists) & pairs(TRAIN)
    assert (lists["rank"].to_numpy().reshape(-1, 7) == np.arange(1, 8)).all()
    assert (np.diff(lists["score"].to_numpy().reshape(-1, 7)) <= 0).all()


def test_saving_and_loading_changes_nothing(model, tmp_path):
    model.save(tmp_path / "shop.gtn")
    loaded = gtnrec.load(tmp_path / "shop.gtn")
    pd.testing.assert_frame_equal(loaded.recommend(), model.recommend())
    assert loaded.info() == model.info()
    np.testing.assert_array_equal(loaded.state.parameters, model.state.parameters)


def test_the_same_seed_gives_the_same_model(model, options):
    torch.manual_seed(123)  # the global generator must play no part
    again = gtnrec.fit(TRAIN.sample(frac=1, random_state=1), **options)
    pd.testing.assert_frame_equal(again.recommend(), model.recommend(), check_exact=True)


def test_a_user_with_every_item_gets_an_empty_list(options):
    log = frame(("all", "a"), ("all", "b"), ("all", "c"), ("ann", "a"), ("bob", "a"), ("bob", "b"))
    lists = gtnrec.fit(log, **options).recommend(k=10)
    assert pairs(lists) == {("ann", "b"), ("ann", "c"), ("bob", "c")}


@pytest.mark.parametrize(
    ("rows", "listed"),
    [([(1, 1)], 0), ([(1, 1), (1, 2), (1, 3)], 0), ([(1, 1), (2, 2), (3, 3)], 6)],
    ids=["one row", "one user", "one row each"],
)
def test_the_smallest_logs_give_a_model(options, rows, listed):
    lists = gtnrec.fit(frame(*rows), **options).recommend()
    assert len(lists) == listed
    assert np.isfinite(lists["score"]).all()


def test_a_matrix_may_have_empty_rows_and_columns(options):
    matrix = sparse.csr_array(np.array([[1, 1, 0, 0], [0, 0, 0, 0], [0, 1, 1, 0]]))
    lists = gtnrec.fit(matrix, **options).recommend(k=1)
    assert lists["fallback"].tolist() == [False, True, False]
    assert lists["item_id"][1] == 1
    assert np.isfinite(lists["score"]).all()


def test_an_item_that_no_one_took_is_like_no_other(options):
    model = gtnrec.fit(sparse.csr_array(np.array([[1, 1, 0, 0], [0, 1, 1, 0]])), **options)
    if model.info()["model"] != "popularity":
        lists = model.similar()
        assert set(lists["target_item_id"]) == set(lists["item_id"]) == {0, 1, 2}


def test_a_basket_is_served_and_the_reasons_of_a_score_add_up(model):
    basket = model.log.items.ids[[3, 40]].tolist()
    for user, own in (("C0100", None), ("C0100", basket), (None, basket), ("stranger", None)):
        lists = model.recommend([user], k=9999, basket=own, include_seen=True)
        assert ("fallback" in lists) == (user == "stranger")
        for item, score in lists[["item_id", "score"]].iloc[[0, 1, 7, -1]].to_numpy():
            parts = model.explain(user, item, basket=own)
            assert parts["contribution"].sum() == pytest.approx(score, rel=1e-5, abs=2e-5)


def test_a_new_signal_is_weighed_and_gives_reasons_under_its_name(monkeypatch):
    toys.enter(monkeypatch, {"with_toy_signal": True})
    model = gtnrec.fit(TRAIN[:300], **TINY)  # too small to validate on, so each signal has its safe weight
    user, item = model.recommend(k=1).iloc[0, :2]
    assert "shared_users" in set(model.explain(user, item)["signal"])
    assert "shared_users" in model.info()["shares"]


def test_an_update_adds_a_user_and_forgetting_changes_no_one_elses_list(model):
    forgotten = gtnrec.update(model, forget=["C0100"], quiet=True)
    others = model.users.drop("C0100")
    pd.testing.assert_frame_equal(forgotten.recommend(others), model.recommend(others))
    new = TRAIN[TRAIN["customer_id"] == "C0100"].assign(customer_id="ann")
    if not MODELS[model.info()["model"]].can_update:
        with pytest.raises(gtnrec.InputError, match="cannot go on training"):
            gtnrec.update(model, new, quiet=True)
        return
    updated = gtnrec.update(model, new, quiet=True)
    lists = updated.recommend(["ann"], k=5)
    assert "fallback" not in lists
    assert len(set(lists["item_id"]) - set(new["product_id"])) == 5
    assert updated.info()["signals"] == model.info()["signals"]
