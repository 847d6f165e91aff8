"""The behaviour that every model and recipe shares."""

import numpy as np
import pandas as pd
import pytest
import torch
from logs import TINY, frame, pairs, shop_split
from scipy import sparse

import gtnrec

CHOICES = {
    "default": TINY,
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
    return CHOICES[request.param]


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
    np.testing.assert_array_equal(loaded.parameters, model.parameters)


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
