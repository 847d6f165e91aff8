"""What the default learns from the order of a log, from its carts and from its repeats."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from logs import SEED, TINY, assert_same_lists, frame, pairs

import gtnrec
from gtnrec.fitting.cases import next_cases
from gtnrec.fitting.validation import hold_out
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.next_vectors import NextVectors

pytestmark = pytest.mark.statistical

ITEMS, START = 120, 1_700_000_000
TRAINED = TINY | {"epochs": 12, "clean": False}


def walks(users=1500, first_item=0, start=START):
    """Sessions of six clicks around a ring of items, one or two places forward at a time."""
    random = np.random.default_rng(SEED)
    places = random.integers(ITEMS, size=(users, 1)) + random.choice([1, 1, 1, 2], (users, 6)).cumsum(1)
    user, click = np.indices(places.shape).reshape(2, -1)
    columns = start + user, first_item + places.ravel() % ITEMS, start + 600 * user + click
    return pd.DataFrame(dict(zip(["user_id", "item_id", "timestamp"], columns, strict=True)))


def groceries(users=500):
    """Weekly orders: the user's own milk, which comes again; and a gadget with its battery, which do not."""
    random, rows = np.random.default_rng(SEED), []
    for user in range(users):
        milk = random.integers(20)
        for week, gadget in enumerate(random.choice(60, 8, replace=False)):
            time, items = START + 604_800 * week + 900 * user, [f"gadget{gadget}", f"battery{gadget}"]
            items += [f"milk{milk}"] if week == 0 or random.random() < 0.7 else []
            rows += [(user, item, time, f"{user}-{week}") for item in items]
    return frame(*rows, columns=["user_id", "item_id", "timestamp", "order_id"])


WALKS, GROCERIES = walks(), groceries()


@pytest.fixture(scope="module")
def walker():
    return gtnrec.fit(WALKS, **TRAINED)


@pytest.fixture(scope="module")
def grocer():
    return gtnrec.fit(GROCERIES, **TRAINED)


def first_items(model, baskets, **options):
    table = frame(*((f"guest{n}", item) for n, basket in enumerate(baskets) for item in basket))
    lists = model.recommend([f"guest{n}" for n in range(len(baskets))], 1, baskets=table, **options)
    return lists["item_id"].to_numpy()


def test_the_newest_item_of_a_basket_says_what_comes_next(walker):
    here = np.arange(ITEMS)
    there = (here + ITEMS // 2) % ITEMS
    assert np.mean(first_items(walker, np.column_stack([there, here])) == (here + 1) % ITEMS) > 0.9
    assert walker.info()["next_validation"]["ndcg"] > 0.7


def test_the_next_item_model_learns_the_direction_by_itself(walker):
    (signal,) = (each for each in walker.state.signals if isinstance(each, NextVectors))
    history = walker.ranker.history
    scores = signal.user_side(history)["whole"] @ signal.item_vectors.T
    clicks = history.in_order()
    ahead = (scores.argmax(1) - clicks.column[clicks.indptr[1:] - 1]) % ITEMS
    assert np.isin(ahead, [1, 2]).mean() > 0.8


def test_a_table_of_baskets_is_in_the_order_of_its_rows_or_of_its_times(walker):
    basket, user = [70, 3, 70, 41], START
    expected = walker.recommend([user], basket=basket)
    table = pd.DataFrame({"user_id": user, "item_id": basket})
    pd.testing.assert_frame_equal(walker.recommend(baskets=table), expected)
    timed = table.assign(timestamp=WALKS["timestamp"].max() + np.arange(1, 5))[::-1]
    pd.testing.assert_frame_equal(walker.recommend(baskets=timed), expected)
    assert walker.recommend(baskets=table[::-1])["item_id"].tolist() != expected["item_id"].tolist()


def test_a_guests_history_from_the_logs_own_time_scores_as_a_stored_user_does(grocer):
    own = GROCERIES[GROCERIES["user_id"] == 7].assign(user_id="guest")
    expected = grocer.recommend([7], include_seen=True)["score"]
    for table in (own, own.drop(columns="order_id")):
        np.testing.assert_allclose(
            grocer.recommend(baskets=table, include_seen=True)["score"], expected, rtol=1e-4
        )

    fresh = own[:1].assign(user_id="other", timestamp=GROCERIES["timestamp"].max() + 60)
    both = grocer.recommend(["guest", "other"], baskets=pd.concat([own, fresh]), include_seen=True)
    as_basket = grocer.recommend(basket=fresh["item_id"], include_seen=True)["score"]
    np.testing.assert_allclose(both["score"], [*expected, *as_basket], rtol=1e-4)


def test_a_set_has_no_order(walker):
    tied = pd.DataFrame(
        {"user_id": "guest", "item_id": [3, 41, 70], "timestamp": WALKS["timestamp"].max() + 1}
    )
    np.testing.assert_allclose(
        walker.recommend(basket={70, 3, 41})["score"], walker.recommend(baskets=tied)["score"]
    )


def test_users_with_a_basket_and_without_share_a_request(walker):
    found = walker.recommend([START, START + 1, 5], baskets=frame((START + 1, 9)))
    alone = walker.recommend([START]), walker.recommend([START + 1], basket=[9]), walker.recommend([5])
    expected = pd.concat(alone, ignore_index=True)
    pd.testing.assert_frame_equal(found.drop(columns="fallback"), expected.drop(columns="fallback"))


@pytest.mark.parametrize(("ordering", "is_learned"), [("order_id", False), ("session_id", True)])
def test_an_order_has_no_direction_and_a_session_has(ordering, is_learned):
    log = WALKS.assign(**{ordering: WALKS["user_id"], "user_id": WALKS["user_id"] % 300})
    here = np.arange(ITEMS)
    forward = np.mean(first_items(gtnrec.fit(log, **TINY), here[:, None]) == (here + 1) % ITEMS)
    assert forward > 0.9 if is_learned else forward < 0.75


def test_the_order_of_the_rows_plays_no_part(grocer):
    shuffled = gtnrec.fit(GROCERIES.sample(frac=1, random_state=0), **TRAINED)
    assert_same_lists(grocer, shuffled, basket=["gadget3"], include_seen=True)


@pytest.mark.parametrize("without", [[], ["timestamp"], ["order_id"]])
def test_a_cart_is_completed_from_orders_or_from_equal_times(without):
    model = gtnrec.fit(GROCERIES.drop(columns=without), **TINY)
    found = first_items(model, [[f"gadget{n}"] for n in range(60)], include_seen=True)
    assert np.mean(found == [f"battery{n}" for n in range(60)]) > 0.9


def test_what_is_bought_again_is_learned(grocer):
    best = grocer.recommend(k=1, include_seen=True)
    assert (best["item_id"].str.startswith("milk") & best["seen"]).mean() > 0.95
    rest = grocer.recommend(k=6, include_seen=True).query("rank > 1")
    assert rest["seen"].mean() < 0.05  # of all items, 11% are a user's old gadgets and batteries


def test_an_unseen_item_has_one_score_whether_seen_ones_are_listed_or_not(grocer):
    for basket in (None, ["gadget3"]):
        usual = grocer.recommend([4], 10, basket=basket)
        every = grocer.recommend([4], 200, basket=basket, include_seen=True).query("not seen")[:10]
        np.testing.assert_allclose(every["score"], usual["score"], rtol=1e-5)


def test_only_seen_lists_a_users_own_items_within_the_filters(grocer):
    every = grocer.recommend(k=200, include_seen=True)
    assert pairs(every[every["seen"]]) == pairs(GROCERIES)
    own = grocer.recommend(k=200, only_seen=True)
    assert own["item_id"].tolist() == every["item_id"][every["seen"]].tolist()

    first, second, third = own["item_id"][:3]
    allow = pd.DataFrame(
        {"user_id": [None, 0, 0, 1], "item_id": [first, second, "unknown", third]}, dtype=object
    )
    assert grocer.recommend([0], only_seen=True, allow=allow)["item_id"].tolist() == [first, second]
    assert grocer.recommend([0], 1, only_seen=True, deny=[first])["item_id"].tolist() == [second]
    assert grocer.recommend(["stranger"], only_seen=True).empty
    assert grocer.recommend(basket=["milk2"], only_seen=True)["item_id"].tolist() == ["milk2"]


@pytest.mark.parametrize("group", ["order_id", "user_id"])
def test_together_is_the_cosine_of_two_items_orders_or_else_users(group):
    log = GROCERIES if group == "order_id" else GROCERIES[["user_id", "item_id"]]
    holds = pd.crosstab(log[group], log["item_id"]).clip(upper=1)
    shared, count = holds.T @ holds["gadget7"], holds.sum() + 5
    expected = (shared / np.sqrt(count * count["gadget7"]))[shared > 0].drop("gadget7")
    found = gtnrec.fit(log, model="popularity", quiet=True).similar(["gadget7"], 200, together=True)
    assert found["item_id"][0] == "battery7"
    assert dict(zip(found["item_id"], found["score"], strict=True)) == pytest.approx(dict(expected), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "user", "basket", "reason"),
    [
        ("walker", None, [8, 50], "transitions"),
        ("walker", START, None, "vectors"),
        ("grocer", 3, None, "repeat"),
        ("grocer", 3, ["gadget5"], "together"),
    ],
)
def test_reasons_add_up_to_the_score(request, name, user, basket, reason):
    model, named = request.getfixturevalue(name), set()
    for row in model.recommend([user], 4, basket=basket, include_seen=True).itertuples():
        reasons = model.explain(user, row.item_id, basket=basket)
        assert reasons["contribution"].sum() == pytest.approx(row.score, rel=1e-3, abs=1e-4)
        named |= set(reasons["signal"])
    assert reason in named


def test_an_update_learns_the_order_of_new_items(walker):
    # The old items go on selling, as trend would otherwise put them behind the new ones.
    old, new = walks(700, start=START + 10**6), walks(700, first_item=-ITEMS, start=START + 10**6 + 1000)
    updated = gtnrec.update(walker, pd.concat([old, new]), quiet=True)
    here = np.arange(ITEMS)
    for first in (0, -ITEMS):
        assert np.mean(first_items(updated, first + here[:, None]) == first + (here + 1) % ITEMS) > 0.85


def test_forgetting_a_user_leaves_the_other_lists(grocer):
    forgotten = gtnrec.update(grocer, forget=[0], quiet=True)
    assert_same_lists(grocer, forgotten, users=[1, 2], basket=["gadget1"], include_seen=True)


def test_a_log_without_times_or_orders_pays_nothing():
    found = gtnrec.fit(WALKS.drop(columns="timestamp"), **TINY).info()
    assert set(found["signals"]) == {"vectors", "norm", "paths", "ease", "popularity", "repeat"}
    assert "next_mix" not in found


def test_a_saved_model_gives_the_same_lists_without_torch(walker, grocer, tmp_path):
    for model, basket in ((grocer, ["gadget3", "milk1"]), (walker, [8, 50])):
        model.save(tmp_path / "m.gtn")
        assert_same_lists(model, gtnrec.load(tmp_path / "m.gtn"), basket=basket, include_seen=True)
    lists = "gtnrec.load('m.gtn').recommend(k=1, basket=[8, 50])"
    script = f"import sys, gtnrec; print({lists}.item_id[0], 'torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["51", "False"]


def test_the_command_takes_each_new_option(walker, grocer, run):
    walker.save("w.gtn")
    grocer.save("g.gtn")
    assert run("recommend w.gtn --basket 50 --basket 8 -k 1").out.splitlines()[1].split(",")[1] == "9"
    assert ",battery7," in run("similar g.gtn --item gadget7 --together -k 1").out
    header, row = run("recommend g.gtn --user 3 --only-seen -k 1").out.splitlines()
    assert header.endswith(",seen")
    assert row.startswith("3,milk")
    GROCERIES[GROCERIES["item_id"].str.startswith("milk")].to_csv("milk.csv", index=False)
    assert '"recall": 1.0' in run("evaluate g.gtn milk.csv --only-seen --json").out


def test_validation_replays_a_session_as_a_request_would_give_it(walker):
    holdout = hold_out(walker.log, SEED, needs_later=True)
    cases = next_cases(holdout, Inputs.of(holdout.train), 50, SEED, "cpu")
    ids, clicks = walker.log.items.ids, cases.history.in_order()
    new_sessions = np.flatnonzero(holdout.train.user_degree[cases.holdout.users] == 0)
    assert clicks.lengths()[new_sessions].max() > 1
    for case in new_sessions:
        basket, wanted = ids[clicks.row(case)].tolist(), ids[cases.holdout.wanted.row(case)].tolist()
        session = WALKS["item_id"][WALKS["user_id"] == walker.users[cases.holdout.users[case]]].tolist()
        assert basket + wanted == session[: len(basket) + 1]
        replayed, asked = (
            cases.history.select(np.array([case])),
            walker.requests.for_users(basket=basket).baskets,
        )
        for way, weights in asked.by_order.items():
            np.testing.assert_array_equal(replayed.by_order[way], weights, way)
