"""Baskets, fallbacks, repeats, reasons and exported vectors."""

import io

import numpy as np
import pandas as pd
import pytest
from logs import TINY, fix_mix, frame, shop_split

import gtnrec
from gtnrec.evaluation.shop import generate_shop
from gtnrec.ranking.mix import Mix

TRAIN, TEST = shop_split()
OUT = sorted(set(TEST["customer_id"]))[:60]
ORDERS = generate_shop(400)
TIMED = pd.concat([ORDERS, ORDERS[::4], ORDERS[::8]]).assign(weight=lambda log: 1 + log.index % 3)
KINDS = {
    "auto": TINY,
    "softmax": TINY | {"recipe": "softmax"},
    "bpr": TINY | {"model": "lightgcn", "epochs": 20},
    "multvae": TINY | {"model": "multvae", "epochs": 20},
    "ease": {"quiet": True, "model": "ease"},
}


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return gtnrec.fit(TRAIN[~TRAIN["customer_id"].isin(OUT)], **KINDS[request.param])


@pytest.fixture(scope="module")
def timed():
    """With times, weights and repeats, and with every signal switched on."""
    whole_and_recent = {"whole": 0.3, "recent": 0.2}
    powers = {"popularity": 0.3, "trend": 0.2, "activity": 0.2}
    weights = {name: {name: 0.2} for name in ("norm", "popularity", "trend")}
    weights |= dict.fromkeys(("vectors", "paths", "ease"), whole_and_recent)
    with pytest.MonkeyPatch.context() as patch:
        fix_mix(patch, Mix(weights, dict.fromkeys(("vectors", "paths", "ease"), powers), 2.0))
        return gtnrec.fit(TIMED, **TINY, clean=False)


def items_of(log, user):
    return log.loc[log["customer_id"] == user, "product_id"].tolist()


@pytest.mark.statistical
def test_users_left_out_of_training_are_served_well_from_their_items(model):
    def found(user, basket):
        return model.recommend([user], k=20, basket=basket)["item_id"].isin(items_of(TEST, user)).sum()

    from_basket = sum(found(user, items_of(TRAIN, user)) for user in OUT)
    assert from_basket > 2 * sum(found(user, None) for user in OUT)


@pytest.mark.statistical
def test_a_basket_steers_a_known_user_and_is_not_listed(model):
    user, basket = "C0300", items_of(TRAIN, OUT[0])
    guest = model.recommend(basket=basket, k=600)
    assert guest["user_id"].isna().all()
    assert "fallback" not in guest
    before, after = model.recommend([user], k=600), model.recommend([user], k=600, basket=basket)
    assert set(after["item_id"]) == set(before["item_id"]) - set(basket)
    liked = guest["item_id"][:20]
    assert (
        after["rank"][after["item_id"].isin(liked)].mean()
        < before["rank"][before["item_id"].isin(liked)].mean()
    )


def test_order_repeats_and_unknown_items_do_not_change_a_basket(model):
    a, b = items_of(TRAIN, OUT[0])[:2]
    pd.testing.assert_frame_equal(model.recommend(basket=[a, b]), model.recommend(basket=[b, "?", a, b]))
    for nothing in ([], ["?"]):
        assert model.recommend(basket=nothing, k=2)["fallback"].tolist() == [True, True]
    pd.testing.assert_frame_equal(model.recommend(["C0300"], basket=["?"]), model.recommend(["C0300"]))


@pytest.mark.parametrize("include_seen", [False, True])
def test_a_users_own_history_as_a_basket_scores_as_that_user_does(timed, include_seen):
    guests = TIMED.assign(customer_id="guest " + TIMED["customer_id"]).sample(frac=1, random_state=0)
    from_baskets = timed.recommend(k=600, baskets=guests, include_seen=include_seen)
    from_baskets["user_id"] = from_baskets["user_id"].str.removeprefix("guest ")
    stored = timed.recommend(k=600, include_seen=include_seen)
    both = stored.merge(from_baskets, on=["user_id", "item_id"])
    assert len(both) == len(stored) == len(from_baskets)
    np.testing.assert_allclose(both["score_x"], both["score_y"], atol=1e-4)


def test_a_table_of_baskets_gives_each_user_what_their_basket_alone_does(run, timed):
    a, b, c = timed.log.items.ids[[3, 40, 77]]
    table = frame(("C0100", a), ("new", b), ("C0100", c), ("new", "?"), ("lost", "?"))
    lists = timed.recommend(["C0100", "C0001", "new", "lost"], k=3, baskets=table)
    for user, basket in (("C0100", [a, c]), ("C0001", None), ("new", [b]), ("lost", None)):
        own, alone = lists[lists["user_id"] == user], timed.recommend([user], k=3, basket=basket)
        assert own["item_id"].tolist() == alone["item_id"].tolist()
        assert own["fallback"].all() == (user == "lost")
    timed.save("m.gtn")
    table.to_csv("baskets.csv", index=False)
    lists = pd.read_csv(io.StringIO(run("recommend m.gtn --baskets baskets.csv -k 1").out))
    assert set(lists["user_id"]) == {"C0100", "new", "lost"}
    assert timed.evaluate(lists[["user_id", "item_id"]], k=1, baskets=table)["recall"] == 1
    assert "not both" in run(f"recommend m.gtn --baskets baskets.csv --basket {a}", status=2).err


def test_the_fallback_is_popular_or_trending():
    rows = [(f"u{n}", "old", "2020-01-01") for n in range(9)] + [
        (f"u{n}", "new", "2021-01-01") for n in range(2)
    ]
    log = frame(*rows, columns=("user_id", "item_id", "timestamp"))
    model = gtnrec.fit(log, model="popularity", quiet=True)
    assert model.recommend(["guest"])["item_id"].tolist() == ["old", "new"]
    assert model.recommend(["guest"], fallback="trending")["item_id"].tolist() == ["new", "old"]
    with pytest.raises(gtnrec.InputError, match="one of popular, trending"):
        model.recommend(["u1"], fallback="best")
    with pytest.raises(gtnrec.InputError, match="had times"):
        gtnrec.fit(log.iloc[:, :2], model="popularity", quiet=True).recommend(["guest"], fallback="trending")


@pytest.mark.statistical
def test_include_seen_lists_staples_first_and_evaluate_scores_that():
    staples = TRAIN.groupby("customer_id").head(1)
    model = gtnrec.fit(pd.concat([TRAIN, *[staples] * 6]), **TINY)
    assert model.evaluate(staples, k=1)["recall"] == 0
    assert model.evaluate(staples, k=1, include_seen=True)["recall"] > 0.9
    every = model.recommend(["C0001"], k=9999, include_seen=True).set_index("item_id")["score"]
    unseen = model.recommend(["C0001"], k=9999).set_index("item_id")["score"]
    assert len(every) == len(model.log.items)
    pd.testing.assert_series_equal(every[unseen.index], unseen)


def check_parts_add_up(model):
    basket = model.log.items.ids[[3, 40]].tolist()
    for user, basket_ in (("C0100", None), ("C0100", basket), (None, basket), ("stranger", None)):
        lists = model.recommend([user], k=9999, basket=basket_, include_seen=True)
        for item, score in lists[["item_id", "score"]].iloc[[0, 1, 7, -1]].to_numpy():
            parts = model.explain(user, item, basket=basket_)
            assert parts["contribution"].sum() == pytest.approx(score, abs=2e-5)
            assert parts["contribution"].is_monotonic_decreasing


def test_every_signal_has_its_parts(timed):
    check_parts_add_up(timed)
    item = timed.recommend(["C0100"], k=1, only_seen=True)["item_id"][0]
    parts = timed.explain("C0100", item)
    assert set(parts["signal"]) == {"vectors", "item_to_item", "recency", "repeat", "trend", "popularity"}
    own = timed.log.items.ids[timed.log.edges.row(timed.log.users.rows(["C0100"])[0])]
    assert set(parts["item_id"].dropna()) == set(own)


@pytest.mark.statistical
def test_the_first_reason_is_the_item_that_goes_with_it():
    rows = [
        (f"{kind}{n}", item) for kind, pair in enumerate([(1, 2), (3, 4)]) for n in range(9) for item in pair
    ]
    model = gtnrec.fit(frame(*rows, ("ann", 1), ("ann", 3)), **TINY)
    assert [model.explain("ann", item)["item_id"].tolist()[0] for item in (2, 4)] == [1, 3]
    assert model.explain("ann", 2)["item_id"].dtype == "Int64"
    with pytest.raises(gtnrec.InputError, match="not in the model's log"):
        model.explain("ann", 5)


def test_exported_vectors_give_the_score_without_its_item_to_item_term(model, tmp_path):
    if model.info()["model"] == "ease":
        with pytest.raises(gtnrec.InputError, match="no vectors"):
            model.export(tmp_path / "out")
        return
    statement = model.export(tmp_path / "out")
    users, items = (pd.read_parquet(tmp_path / "out" / f"{name}.parquet") for name in ("users", "items"))
    user, item, score = model.recommend(k=1).iloc[5, :3]
    product = users.set_index("user_id")["vector"][user] @ items.set_index("item_id")["vector"][item]
    links = model.explain(user, item).query("signal == 'item_to_item'")["contribution"].sum()
    assert product == pytest.approx(score - links, abs=1e-5)
    assert ("whole score" in statement) == (model.info()["recipe"] != "auto")
    assert (tmp_path / "out" / "about-vectors.txt").read_text().strip() == statement


def test_the_commands_give_what_python_does(run, timed):
    def table(line):
        told = run(line)
        return pd.read_csv(io.StringIO(told.out), keep_default_na=False, na_values=[""]), told.err

    timed.save("m.gtn")
    a, b = timed.log.items.ids[[3, 40]]
    lists, told = table(
        f"recommend m.gtn --user C0100 --user new --basket {a} --basket nothing --include-seen"
    )
    expected = timed.recommend(["C0100", "new"], basket=[a], include_seen=True)
    pd.testing.assert_frame_equal(lists, expected, check_dtype=False)
    assert "left out of the basket: nothing" in told
    assert "served from the basket: new" in told
    assert run(f"recommend m.gtn --basket {a} -o guest.parquet").err == ""
    assert pd.read_parquet("guest.parquet")["user_id"].isna().tolist() == [True] * 10
    parts, told = table(f"explain m.gtn --user C0100 --item {b}")
    np.testing.assert_allclose(parts["contribution"], timed.explain("C0100", b)["contribution"], atol=1e-6)
    assert f"The score is {parts['contribution'].sum():.4g}" in told
    assert "without its item-to-item term" in run("export m.gtn -o vectors").err
    assert "m.gtn" in run("export m.gtn -o m.gtn", status=2).err
