import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from logs import SEED, TINY, frame, pairs

import gtnrec
from gtnrec.evaluation.shop import generate_shop

SHOP = generate_shop(600, SEED)
IS_LATE = SHOP["timestamp"] > SHOP["timestamp"].quantile(0.8)
TRAIN, TEST = SHOP[~IS_LATE], SHOP[IS_LATE]


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(TRAIN, **TINY)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("basket", [None, ["P010", "P011"]])
def test_rank_gives_the_scores_of_recommend(model, compiled, basket):
    users = ["C0002", "stranger", "C0001"]
    whole = model.recommend(users, 1000, include_seen=True, basket=basket)
    given = whole.sample(frac=0.2, random_state=0)[["user_id", "item_id"]]
    found = replace(model, compiled=compiled).rank(given, basket=basket)
    assert (len(found), pairs(found)) == (len(given), pairs(given))
    both = found.merge(whole, on=["user_id", "item_id", "item_name"], validate="1:1")
    assert len(both) == len(given)
    np.testing.assert_allclose(both["score_x"], both["score_y"], atol=1e-4)
    for _, own in found.groupby("user_id"):
        assert own["score"].is_monotonic_decreasing
        assert own["rank"].tolist() == list(range(1, len(own) + 1))


def test_every_candidate_comes_back_in_each_form(model, run):
    best, second = model.recommend(["C0001"], 2)["item_id"]
    items = ["new 1", second, "new 0", best, second]
    table = frame(*(("C0001", item) for item in items))
    table.to_csv("pairs.csv", index=False)
    model.save("shop.gtn")
    told = run("rank shop.gtn pairs.csv")
    forms = table, "pairs.csv", {"C0001": items}, list(table.itertuples(index=False))
    for found in (*map(model.rank, forms), pd.read_csv(io.StringIO(told.out))):
        assert found["item_id"].tolist() == [best, second, second, "new 1", "new 0"]
        assert found["score"].isna().tolist() == [False] * 3 + [True] * 2
    assert "2 pairs" in told.err
    assert model.rank(items)["fallback"].all()
    assert model.rank(table[:0]).empty


def test_a_returned_item_is_ranked_last_and_its_user_is_in_no_audience_of_it(model):
    item = model.recommend(["C0001"], 1)["item_id"][0]
    returned = pd.DataFrame({"customer_id": ["C0001"], "product_id": [item], "quantity": [-1]})
    later = gtnrec.update(model, returned.assign(timestamp=TRAIN["timestamp"].max()), quiet=True)
    assert later.rank({"C0001": [item, "P300"]})["item_id"].tolist() == ["P300", item]
    assert "C0001" in model.audience([item], 1000)["user_id"].tolist()
    assert "C0001" not in later.audience([item], 1000, include_seen=True)["user_id"].tolist()


@pytest.mark.statistical
def test_an_audience_holds_more_buyers_than_the_busiest_customers_do(model):
    items, seen = TEST["product_id"].value_counts().index[:40], pairs(TRAIN)
    busiest = TRAIN["customer_id"].value_counts().index
    mailed = {(user, item) for item in items for user in [u for u in busiest if (u, item) not in seen][:60]}
    found = pairs(model.audience(items, 60)[["user_id", "item_id"]])
    assert len(found) == len(mailed)
    assert len(found & pairs(TEST)) > 1.5 * len(mailed & pairs(TEST))


def test_an_audience_follows_seen_items_and_filters(model, run):
    buyers = set(TRAIN.loc[TRAIN["product_id"] == "P010", "customer_id"])
    everyone = model.audience(["P010"], 10_000, include_seen=True)
    others = model.audience(["P010"], 10_000)
    assert everyone.columns.tolist() == ["item_id", "user_id", "score", "rank", "item_name"]
    assert set(everyone["user_id"]) - set(others["user_id"]) == buyers
    assert everyone["score"].is_monotonic_decreasing
    assert everyone["score"].mean() == pytest.approx(1, abs=1e-3)
    first, *rest = others["user_id"][:4]
    assert model.audience(["P010"], 3, deny={first: ["P010"]})["user_id"].tolist() == rest
    assert model.audience(["P010"], allow={first: ["P010"]})["user_id"].tolist() == [first]
    model.save("shop.gtn")
    told = run("audience shop.gtn --item P010 -k 4")
    assert pd.read_csv(io.StringIO(told.out))["user_id"].tolist() == [first, *rest]
    assert "not in the model" in run("audience shop.gtn --item nothing", status=2).err
