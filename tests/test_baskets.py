"""Baskets, fallbacks, repeats, reasons and exported vectors."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from logs import TINY, frame, shop_split

import gtnrec
from gtnrec.data.shop import generate_shop
from gtnrec.rows import Rows

TRAIN, TEST = shop_split()
OUT = sorted(set(TEST["customer_id"]))[:60]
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
    from gtnrec.ranking.links import paths
    from gtnrec.ranking.mix import Mix
    from gtnrec.ranking.signals import Clock, Signals

    orders = generate_shop(150)
    orders = pd.concat([orders, orders[::4], orders[::8]]).assign(weight=lambda log: 1 + log.index % 3)
    model = gtnrec.fit(orders, **TINY, clean=False)
    mix, clock = Mix(*[0.3] * 6, 0.0, *[0.2] * 6), Clock(*[float(np.ptp(model.log.time)) / 8] * 2)
    vectors = model.scorer.user_vectors, model.scorer.item_vectors
    scorer = mix.scorer(Signals.of(model.log, model.log.edges, *vectors, {"paths": paths(model.log)}, clock))
    return replace(model, scorer=scorer, record=model.record | {"mix": vars(mix), "clock": vars(clock)})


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


def test_a_history_with_nothing_added_gives_back_what_fit_stored(timed):
    users = np.arange(150)
    rebuilt, stored = timed.ranker.profiles.queries(users, Rows.empty(150)), timed.scorer.queries(users)
    np.testing.assert_allclose(rebuilt.vectors, stored.vectors, atol=1e-5)
    np.testing.assert_allclose(rebuilt.history.value, stored.history.value, atol=1e-5)


def test_a_user_with_a_vector_and_no_history_is_served_from_it():
    from scipy import sparse

    model = gtnrec.fit(
        sparse.csr_array([[1, 1, 0], [0, 1, 1], [0, 0, 0], [0, 0, 0]]), recipe="softmax", **TINY
    )
    model.scorer.user_vectors[2] = model.scorer.item_vectors[0]
    lists = model.recommend([2, 3], k=1)
    assert lists["fallback"].tolist() == [False, True]
    assert lists["score"][0] == pytest.approx(
        (model.scorer.item_vectors @ model.scorer.item_vectors[0]).max()
    )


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


def test_the_parts_of_a_score_add_up(model):
    check_parts_add_up(model)


def test_every_signal_has_its_parts(timed):
    check_parts_add_up(timed)
    item = timed.recommend(["C0100"], k=1, include_seen=True)["item_id"][0]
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
    if model.record["model"] == "ease":
        with pytest.raises(gtnrec.InputError, match="no vectors"):
            model.export(tmp_path / "out")
        return
    statement = model.export(tmp_path / "out")
    users, items = (pd.read_parquet(tmp_path / "out" / f"{name}.parquet") for name in ("users", "items"))
    user, item, score = model.recommend(k=1).iloc[5, :3]
    product = users.set_index("user_id")["vector"][user] @ items.set_index("item_id")["vector"][item]
    links = model.explain(user, item).query("signal == 'item_to_item'")["contribution"].sum()
    assert product == pytest.approx(score - links, abs=1e-5)
    assert ("whole score" in statement) == (model.record["recipe"] != "auto")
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
