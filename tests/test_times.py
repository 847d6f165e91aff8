"""A few stray times change nothing."""

import numpy as np
import pandas as pd
import pytest
from logs import POPULARITY, TINY, assert_same_lists, frame, times

import gtnrec
from gtnrec.comparison import run as comparison
from gtnrec.evaluation.shop import generate_shop
from gtnrec.io.logs.read import read_log

TIMED = ("user_id", "item_id", "timestamp")
ORDERS = generate_shop(200).drop(columns="product_name").astype({"timestamp": str})  # January to June 2025
STRAYS = "2026-06-30 10:00:00", "2023-02-01 10:00:00", "9999-12-31 23:59:59", "1970-01-01", "0001-01-01"


def with_row(log, time):
    return pd.concat([log, frame(("C0001", "stray", time), columns=log.columns)])


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(ORDERS, **TINY)


@pytest.mark.parametrize("time", STRAYS)
def test_a_stray_row_is_counted_and_changes_no_list(model, time):
    other = gtnrec.fit(with_row(ORDERS, time), **TINY)
    assert "Left out 1 row with a stray time, far from all others." in other.info()["log"]
    assert any(line.startswith("Times run from 2025-01-01") for line in other.info()["log"])
    assert_same_lists(model, other, include_seen=True)
    assert_same_lists(model, other, users=["guest"], fallback="trending")


@pytest.mark.parametrize("time", STRAYS)
def test_a_stray_row_in_a_slice_changes_no_list(model, time):
    day = ORDERS[:30].assign(product_id="P001", timestamp="2025-07-02 12:00:00")
    assert_same_lists(*(gtnrec.update(model, rows, quiet=True) for rows in (day, with_row(day, time))))


def test_a_small_slice_after_a_long_pause_is_kept_and_does_not_move_now(model):
    updated = gtnrec.update(model, with_row(ORDERS[:0], "2026-06-30"), quiet=True)
    assert "stray" in updated.log.items.ids
    trending = [each.recommend(["guest"], 5, fallback="trending")["item_id"] for each in (model, updated)]
    assert len(set(trending[0]) & set(trending[1])) >= 4


def test_rows_a_little_late_stay_and_are_not_all_that_trends():
    rows = [(f"u{n}", "hot" if n > 150 else f"old{n % 2}", 1.7e9 + 3600 * n) for n in range(200)]
    late = ("u0", "late", rows[-1][2] + 40 * 86_400)
    model = gtnrec.fit(frame(*rows, late, columns=TIMED), **POPULARITY)
    assert model.recommend(["guest"], 2, fallback="trending")["item_id"].tolist() == ["hot", "late"]


@pytest.mark.parametrize(
    "days",
    [
        -np.random.default_rng(0).exponential(700, 20_000),  # a shop that grew for years
        np.concatenate([np.arange(0, 90, 0.1), np.arange(365, 400, 0.1)]),  # one that is open in summer
        np.array([0, 1, 400, 900, 3000]),
    ],
    ids=["growth", "seasons", "tiny"],
)
def test_thin_tails_and_pauses_are_not_strays(days):
    table = pd.DataFrame(
        {"user_id": np.arange(len(days)) // 2, "item_id": 1, "timestamp": 1.7e9 + 86_400 * days}
    )
    assert read_log(table)[1].left_out == {}


@pytest.mark.parametrize(
    "values",
    [
        ["20240131", "20240201", "20240201"],
        ["20240131000000", "20240201000000", "20240201000000"],
        ["1706659200", "1706745600000", "1706745600000000"],
        ["45322", "45323", "45323"],
    ],
    ids=lambda values: values[0],
)
def test_a_zero_leaves_the_other_times_as_they_are(values):
    table = pd.DataFrame({"user_id": range(4), "item_id": 1, "date": [*values, "0"]})
    log, summary = read_log(table)
    assert times(log) == ["2024-01-31 00:00:00", "2024-02-01 00:00:00", "2024-02-01 00:00:00"]
    assert sum(summary.left_out.values()) == 1


def test_compare_leaves_a_stray_row_out(monkeypatch):
    monkeypatch.setattr(comparison, "find_spec", lambda name: None)
    clean, stray = (
        gtnrec.compare(log, effort="quick", quiet=True) for log in (ORDERS, with_row(ORDERS, STRAYS[0]))
    )
    assert clean.table["recall"].tolist() == stray.table["recall"].tolist()


def test_similar_lists_live_items_first_and_dormant_ones_only_to_fill_up():
    dormant = {f"P{number:03}" for number in range(1, 577, 2)}
    log = ORDERS[~ORDERS["product_id"].isin(dormant) | (ORDERS["timestamp"] < "2025-03")]
    recent = set(log.query("timestamp > '2025-04-25'")["product_id"])
    for model in (gtnrec.fit(log, **TINY), gtnrec.fit(log, model="ease", quiet=True)):
        assert set(model.similar(k=3)["item_id"]) <= recent
        whole = model.similar(["P002"], k=999)["item_id"]
        assert whole.is_unique
        assert set(whole) & dormant
        assert (
            whole[whole.isin(dormant)].index.min()
            > whole[whole.isin(log.query("timestamp > '2025-05-10'")["product_id"])].index.max()
        )
