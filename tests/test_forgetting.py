from dataclasses import replace

import pandas as pd
import pytest
from logs import TINY, assert_same_lists, events, frame

import gtnrec
from gtnrec.evaluation.shop import generate_shop

SECRET = " private person"  # its space makes the log's summary quote it
THEIRS = {"customer_id": SECRET, "product_id": "engraving 1", "product_name": "Ring for Ann", "quantity": 1}
SHOP = generate_shop(100).assign(quantity=1).replace({"customer_id": {"C0050": SECRET}})
OWN = SHOP[SHOP["customer_id"] == SECRET]
SHOP = pd.concat([SHOP, OWN[:1].assign(**THEIRS), OWN[1:2].assign(product_id="sent back", quantity=-1)])
OLD, LATER = (
    SHOP.query("timestamp < '2025-06' or customer_id == @SECRET"),
    SHOP.query("timestamp > '2025-03'"),
)


def update(*arguments, **options):
    return gtnrec.update(*arguments, quiet=True, **options)


def saved(model, folder):
    model.save(folder / "m.gtn")
    return (folder / "m.gtn").read_bytes()


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(OLD, **TINY)


def test_forgetting_leaves_nothing_of_theirs_in_the_file_and_changes_no_other_list(model, tmp_path):
    row = model.log.users.rows([SECRET])[0]
    traces = [SECRET.encode(), b"engraving 1", b"Ring for Ann", b"sent back"]
    traces += [model.state.stored_users.vectors[row].tobytes(), model.state.parameters[row].tobytes()]
    forgetful = update(model, forget=SECRET)
    assert all(trace in saved(model, tmp_path) for trace in traces)
    assert not any(trace in saved(forgetful, tmp_path) for trace in traces)
    assert len(forgetful.log) == len(OLD.query("customer_id != @SECRET"))
    gone = set(model.log.items.ids) - set(forgetful.log.items.ids)
    others = model.recommend(deny=gone).query("user_id != @SECRET").reset_index(drop=True)
    pd.testing.assert_frame_equal(forgetful.recommend(), others)
    assert forgetful.recommend([SECRET])["fallback"].all()


@pytest.mark.parametrize("time_col", [None, "none"], ids=["with times", "without"])
def test_no_slice_brings_their_old_events_back(tmp_path, time_col):
    saved(update(gtnrec.fit(OLD, time_col=time_col, **TINY), forget=SECRET), tmp_path)
    forgetful = gtnrec.load(tmp_path / "m.gtn")
    assert_same_lists(update(forgetful, OLD), forgetful)
    updated = update(update(forgetful, LATER), SHOP)
    assert len(updated.log) > len(forgetful.log)
    assert not any(trace in saved(updated, tmp_path) for trace in (SECRET.encode(), b"engraving 1"))


def test_what_they_do_afterwards_counts():
    now = pd.Timestamp.now("UTC").tz_localize(None)
    log = frame(
        *((user, "mug", now - pd.Timedelta(days=3)) for user in (1, 2)), columns=("user", "item", "time")
    )
    forgetful = update(gtnrec.fit(log, model="popularity", quiet=True), forget="1")
    later = pd.concat([log.assign(user="1.0"), log.assign(item="rug", time=now + pd.Timedelta(days=2))])
    assert events(update(forgetful, later).log) == [(1, "rug"), (2, "mug"), (2, "rug")]


def test_a_user_can_be_forgotten_with_the_slice_that_first_holds_them(model):
    theirs = OWN.assign(customer_id="newcomer")
    updated = update(model, theirs, forget=["newcomer"])
    assert_same_lists(update(updated, theirs), model)


def test_an_unknown_id_is_always_told(run, model):
    model.save("m.gtn")
    assert "nothing to forget: nobody" in run("update m.gtn --forget nobody -o m.gtn --quiet").err
    assert run("update m.gtn --forget C0001 -o m.gtn --quiet").err == ""
    assert "Forgot 1 user." in run("update m.gtn --forget C0002 --forget nobody -o m.gtn").err


def test_a_model_that_cannot_go_on_training_can_still_forget(model):
    frozen = gtnrec.Recommender(
        replace(model.state, parameters=None, settings=replace(model.state.settings, model="ngcf"))
    )
    with pytest.raises(gtnrec.InputError, match="ngcf model cannot go on training"):
        update(frozen, LATER)
    assert len(update(frozen, forget=["C0020"]).log.users) == len(model.log.users) - 1
    with pytest.raises(gtnrec.InputError, match="forget every user"):
        update(model, forget=model.log.users.ids)
