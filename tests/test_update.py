from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import TINY, frame, pairs, shop_split

import gtnrec
from gtnrec.core.merge import merge
from gtnrec.io.logs.read import read_log

TRAIN, TEST = shop_split()
NEW_USERS, NEW_ITEMS = TRAIN["customer_id"].unique()[:30], TRAIN["product_id"].value_counts().index[5:50:5]
IS_NEW = TRAIN["customer_id"].isin(NEW_USERS) | TRAIN["product_id"].isin(NEW_ITEMS) | (TRAIN.index % 20 == 0)
OLD, NEW = TRAIN[~IS_NEW], TRAIN[IS_NEW]
KINDS = {
    "auto": TINY | {"epochs": 8},
    "softmax": TINY | {"recipe": "softmax", "epochs": 8},
    "mf": TINY | {"model": "mf", "epochs": 25},
    "ease": {"quiet": True, "model": "ease"},
}
TIMED = ("user_id", "item_id", "timestamp", "weight")


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(OLD, **KINDS["auto"])


def update(*arguments, **options):
    return gtnrec.update(*arguments, quiet=True, **options)


@pytest.mark.statistical
@pytest.mark.parametrize("kind", KINDS)
def test_an_update_learns_new_users_and_items_nearly_as_a_refit_does(kind):
    """Without the update, the new users get only the fallback, and no list holds a new item."""
    train, test = shop_split(1200)
    new_users, new_items = (
        train["customer_id"].unique()[:120],
        train["product_id"].value_counts().index[5:150:5],
    )
    is_new = train["customer_id"].isin(new_users) | train["product_id"].isin(new_items)
    stale, refit = (gtnrec.fit(log, **KINDS[kind]) for log in (train[~is_new], train))
    before = stale.recommend()
    updated = update(stale, train[is_new])
    parts = test, test[test["customer_id"].isin(new_users)], test[test["product_id"].isin(new_items)]
    of_all, of_users, of_items = (
        updated.evaluate(part)["recall"] / refit.evaluate(part)["recall"] for part in parts
    )
    assert of_all > 0.72
    assert of_users > 0.6
    assert of_items > 0.2
    assert not pairs(updated.recommend(k=600)) & pairs(train)
    for name in ("user", "item", "item_names"):
        np.testing.assert_array_equal(getattr(updated.log, name), getattr(refit.log, name))
    pd.testing.assert_frame_equal(stale.recommend(), before, check_exact=True)


def test_the_same_slice_twice_changes_nothing_and_a_loaded_copy_agrees(model, tmp_path):
    model.similar()  # whatever this caches must not outlive the update
    once = update(model, NEW)
    once.save(tmp_path / "once.gtn")
    loaded = gtnrec.load(tmp_path / "once.gtn")
    for other in (loaded, update(loaded, NEW), update(once, TRAIN)):
        pd.testing.assert_frame_equal(other.recommend(), once.recommend(), check_exact=True)
        pd.testing.assert_frame_equal(other.similar(), once.similar(), check_exact=True)
        assert other.info() == once.info()


events = st.lists(
    st.tuples(st.sampled_from(["a", "bb", "c"]), *[st.integers(1, 2)] * 3), min_size=1, max_size=30
)


@given(events, events)
def test_merging_keeps_each_event_as_often_as_the_log_that_has_it_most(old, new):
    def read(rows):
        return read_log(frame(*rows, columns=TIMED))[0]

    merged, expected = merge(read(old), read(new)), read((Counter(old) | Counter(new)).elements())
    for name in ("user", "item", "time", "weight"):
        np.testing.assert_array_equal(getattr(merged, name), getattr(expected, name))
    assert merged.users.ids.tolist() == expected.users.ids.tolist()


def test_ids_keep_their_type_while_they_can(tmp_path):
    model = gtnrec.fit(frame((1, 10), (2, 10), (2, 30)), **TINY)
    (path := tmp_path / "new.csv").write_text("user_id,item_id\n1,20\n007,10\n")
    updated = update(model, path)
    assert updated.log.items.ids.tolist() == [10, 20, 30]
    assert updated.log.users.ids.tolist() == ["1", "2", "007"]
    assert updated.recommend([1])["item_id"].tolist() == [30]


def test_a_slice_is_read_as_the_first_log_was():
    log = frame(("ann", "x", 5), ("bob", "y", 1), columns=("who", "what", "stars"))
    model = gtnrec.fit(log, user_col="who", item_col="what", weight_col="stars", **TINY)
    more = log.assign(what="z", timestamp="2024-01-01")
    for each in (more, more.rename(columns={"who": "user_id", "what": "item_id"})):
        assert update(model, each).log.weight.tolist() == [5, 5, 1, 1]
    with pytest.raises(gtnrec.InputError, match="no column 'stars'"):
        update(model, more.drop(columns="stars"))
    with pytest.raises(gtnrec.InputError, match="cannot add them"):
        update(model, more, time_col="timestamp")
    timed = gtnrec.fit(frame(("ann", "x", 1, 1), ("bob", "y", 2, 1), columns=TIMED), **TINY)
    with pytest.raises(gtnrec.InputError, match="has times and the table has none"):
        update(timed, frame(("ann", "y")).assign(weight=1))


@pytest.mark.parametrize("recipe", ["auto", "softmax"])
def test_vectors_without_interactions_outlive_an_update(recipe):
    log = frame((0, 0), (0, 1), (1, 1), (1, 2), (2, 2))
    kinds = pd.DataFrame({"id": range(4), "kind": list("abba")})
    model = gtnrec.fit(log, recipe=recipe, user_features=kinds, item_features=kinds, **TINY)
    before, after = (each.state.signals[0] for each in (model, update(model, frame((0, 2), (7, 1)))))
    for name in ("trained_users", "item_vectors"):
        assert getattr(before, name)[3].any()
        np.testing.assert_allclose(getattr(after, name)[3], getattr(before, name)[3], rtol=0.05)


def test_the_command_updates_in_place_and_a_failure_leaves_the_model_whole(run, model):
    model.save("m.gtn")
    NEW.to_csv("new.csv", index=False)
    Path("bad.csv").write_text("user_id\n1\n")
    before = Path("m.gtn").read_bytes()
    assert "only one column" in run("update m.gtn bad.csv --forget C0200 -o m.gtn", status=2).err
    assert "nothing to update" in run("update m.gtn -o m.gtn", status=2).err
    assert "also an input" in run("update m.gtn new.csv -o new.csv", status=2).err
    assert Path("m.gtn").read_bytes() == before
    assert f"Added {len(NEW):,} events, 30 users and" in run("update m.gtn new.csv -o m.gtn").err
    pd.testing.assert_frame_equal(gtnrec.load("m.gtn").recommend(), update(model, NEW).recommend())
    assert "already has every event" in run("update m.gtn new.csv -o m.gtn").err


@pytest.mark.statistical
def test_an_update_goes_on_from_what_was_learned(model):
    updated = update(model, OLD[:3].assign(customer_id="ann"))
    assert (model.state.signals[0].item_vectors * updated.state.signals[0].item_vectors).sum(1).mean() > 0.9
