"""Columns that make no sense as users or items, and ids that stand for no one."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from logs import POPULARITY, events, frame
from scipy import sparse

import gtnrec
from gtnrec.io.logs.read import read_log
from gtnrec.settings import Columns

ROWS = np.arange(300)
SHOP = pd.DataFrame({"order_id": ROWS // 3, "customer_id": ROWS // 3 % 20, "product_id": 100 + ROWS % 17})
TITLES = "Good " + SHOP["product_id"].astype(str)


@pytest.mark.parametrize(
    ("changes", "role", "better", "cause"),
    [
        (
            {"customer_id": ROWS // 3, "customer_unique_id": ROWS // 30},
            "user",
            "customer_unique_id",
            "each order",
        ),
        ({"customer_id": np.where(ROWS < 9, 1, np.nan), "email": ROWS // 6}, "user", "email", "only 9 rows"),
        ({"item_id": ROWS}, "item", "product_id", "new on each"),
        (
            {"Item #": ROWS % 3 + 1, "product_id": None, "Item Name": TITLES},
            "item",
            "Item Name",
            "numbers the lines",
        ),
        ({"product_id": "NA", "sku": TITLES}, "item", "sku", "nothing but 'NA'"),
    ],
)
def test_the_better_column_is_chosen_and_the_summary_says_why(changes, role, better, cause):
    summary = read_log(SHOP.assign(**changes))[1]
    assert summary.columns[role] == better
    assert cause in summary.hints[0]


@pytest.mark.parametrize(
    ("changes", "option", "cause"),
    [
        (
            {"customer_id": ROWS},
            {"user_col": "customer_id"},
            "'customer_id', is new on each of 300 rows.*user_col",
        ),
        ({"product_id": ROWS % 3}, {"item_col": "product_id"}, "numbers the lines.*item_col"),
        ({"product_id": [f"2024-01-{1 + n % 28:02}" for n in ROWS]}, {"item_col": "3"}, "holds times"),
        (
            {"product_id": np.where(ROWS < 9, 1, np.nan), "item_name": TITLES},
            {"item_col": "3"},
            "'item_name' in 300",
        ),
    ],
)
def test_with_no_better_column_a_message_names_the_cause_and_an_option_overrules_it(changes, option, cause):
    with pytest.raises(gtnrec.InputError, match=cause):
        read_log(SHOP.assign(**changes))
    assert len(read_log(SHOP.assign(**changes), Columns(**option))[0])


def test_a_doubt_about_the_first_rows_is_checked_on_all():
    sorted_by_item = pd.DataFrame({"user": np.arange(60_000) % 30_000, "item": np.arange(60_000) // 30_000})
    assert read_log(sorted_by_item)[0].shape == (30_000, 2)


def test_a_test_file_may_have_one_row_a_user():
    for log in (SHOP, sparse.eye_array(5)):
        model = gtnrec.fit(log, **POPULARITY)
        assert model.evaluate(frame(*((user, 100) for user in range(200))))["users"] == 200


def test_orders_do_not_stand_in_for_the_users_that_a_slice_lacks():
    with pytest.raises(gtnrec.InputError, match="which is the user column"):
        gtnrec.update(gtnrec.fit(SHOP, **POPULARITY), SHOP.drop(columns="customer_id"), quiet=True)
    assert gtnrec.fit(SHOP, user_col="none", **POPULARITY).log.shape == (100, 17)


def test_times_in_the_place_of_items_are_refused(read_file):
    with pytest.raises(gtnrec.InputError, match="holds times"):
        read_file("1,1700000001,50\n2,1700000500,51\n")
    assert len(read_file("user,listing_id,note\n1,1700000001,\n2,1700000500,\n")[0]) == 2


@pytest.mark.parametrize(
    ("header", "user", "item"),
    [
        ("order_id,product_id", "order_id", "product_id"),
        ("customer_id,Description", "customer_id", "Description"),
        ("user,wine", "user", "wine"),
        ("household,sku", "household", "sku"),
    ],
)
def test_the_only_column_that_can_play_a_role(read_file, header, user, item):
    columns = read_file(f"{header},date,quantity\n1,2,2024-01-31,1\n")[1].columns
    assert (columns["user"], columns["item"]) == (user, item)


def test_of_a_date_and_a_timestamp_the_finer_one_is_the_time(read_file):
    summary = read_file("event_date,event_timestamp,user,item\n20240301,1709290000000000,1,a\n")[1]
    assert summary.columns["time"] == "event_timestamp"


def test_a_column_for_each_line_of_an_order_is_named(read_file):
    with pytest.raises(gtnrec.InputError, match="a column for each line of an order: line_item_1"):
        read_file("order_id,customer_id,line_item_1,line_item_2\n1,2,a,b\n")


def test_a_weight_beside_a_price_is_the_parcels(read_file):
    log = read_file("user,item,price,weight\n1,a,5,0\n1,b,7,2.5\n")[0]
    assert (len(log), log.weight) == (2, None)


@pytest.mark.parametrize("guest", [0, -1, "NA", "guest", "0.0"])
def test_guests_under_one_id_are_missing_in_the_log_and_in_each_slice(guest):
    log = pd.concat(
        [SHOP.assign(customer_id=SHOP["customer_id"] + 1), SHOP.assign(customer_id=guest, order_id=None)]
    )
    assert read_log(log)[1].left_out == {"no user": 300}
    model = gtnrec.update(gtnrec.fit(log, **POPULARITY), frame((guest, 100), (77, 100)), quiet=True)
    assert list(map(str, model.log.users.ids)) == [*map(str, range(1, 21)), "77"]


def test_any_id_that_dwarfs_many_others_is_missing_unless_the_column_is_given():
    log = pd.DataFrame({"user": np.where(ROWS < 100, 99999, ROWS // 2), "item": ROWS % 17})
    assert read_log(log)[1].left_out == {"no user": 100}
    assert read_log(log, Columns(user_col="user"))[1].left_out == {}


def test_an_ordinary_user_0_or_na_stays_and_so_does_a_bestseller_0():
    rows = [
        ("0", "0"),
        ("0", "1"),
        ("0", "2"),
        ("NA", "0"),
        ("NA", "(not set)"),
        *((f"u{n}", "0") for n in range(9)),
    ]
    log, summary = read_log(frame(*rows))
    assert sorted(events(log)) == sorted(row for row in rows if row[1] != "(not set)")
    assert summary.left_out == {"no item": 1}


def test_ids_that_were_rounded_to_floats_are_refused(read_file, tmp_path):
    long = frame(*((90_000_000_000_000_001 + n // 2, n % 5) for n in range(40)))
    assert read_log(long)[0].shape == (20, 5)
    rounded, book = long.astype({"user_id": float}), openpyxl.Workbook()
    for row in [list(long), *long.to_numpy().tolist()]:
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    (tmp_path / "log.csv").write_text(rounded.to_csv(index=False))
    (tmp_path / "excel.csv").write_text("user;item\n9,00123E+16;1\n")
    single = frame((20_000_001, 1)).astype("float32")
    for source in (rounded, single, *(tmp_path / name for name in ("log.xlsx", "log.csv", "excel.csv"))):
        with pytest.raises(gtnrec.InputError, match="rounded to floating-point"):
            read_log(source)
