"""Orders, the statuses and labels that make a row no like, and --keep."""

import pandas as pd
import pytest
from logs import POPULARITY, events, frame

import gtnrec
from gtnrec.core.interactions import NO_ORDER
from gtnrec.io.logs.read import read_log

COLUMNS = "order_id", "date", "status", "user", "item"
ORDERS = frame(
    (1, "2024-03-01", "completed", "ann", "mug"),
    (2, "2024-03-02", "wc-cancelled", "ann", "mug"),
    (3, "2024-03-02", "Refunded", "bob", "mug"),
    (4, "2024-03-03", "failed", "cat", "mug"),
    (5, "2024-03-04", "partially_refunded", "bob", "rug"),
    (6, "2024-03-05", "pending", "cat", "rug"),
    columns=COLUMNS,
)
LIKES = [("ann", "mug"), ("bob", "rug"), ("cat", "rug")]


@pytest.mark.parametrize("without", [[], ["order_id"], ["date"], ["order_id", "date"]])
def test_a_cancelled_order_is_no_purchase_and_undoes_no_other(without):
    assert events(read_log(ORDERS.drop(columns=without))[0]) == LIKES


def test_a_refunded_item_is_not_listed_or_a_hit_but_one_whose_payment_failed_is_listed():
    model = gtnrec.fit(ORDERS, **POPULARITY)
    assert model.recommend(["bob", "cat"]).iloc[:, :2].to_numpy().tolist() == [["cat", "mug"]]
    test = frame(
        (7, "2024-04-01", "cancelled", "cat", "mug"), (8, "2024-04-01", "paid", "ann", "rug"), columns=COLUMNS
    )
    assert model.evaluate(test)["users"] == 1


@pytest.mark.parametrize("without", [[], ["order_id"], ["date"]])
def test_a_later_export_that_shows_an_order_as_cancelled_takes_it_back(without):
    twice = frame(
        (7, "2024-03-06", "paid", "ann", "mug"), (8, "2024-03-06", "paid", "ann", "rug"), columns=COLUMNS
    )
    before, after = (
        pd.concat([ORDERS, each]).drop(columns=without) for each in (twice, twice.assign(status="cancelled"))
    )
    model = gtnrec.fit(before, **POPULARITY)
    for _ in range(2):
        model = gtnrec.update(model, after[-2:], quiet=True)
        assert events(model.log) == events(read_log(after)[0]) == LIKES


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [
        ("label", 1, 0),
        ("clicked", True, False),
        ("Liked", "yes", "no"),
        ("is_click", 1.0, 0.0),
        ("is_cancelled", 0, 1),
    ],
)
def test_a_zero_label_is_no_like(name, yes, no):
    log = frame(("ann", "a", yes), ("ann", "b", no), ("bob", "b", yes), columns=("user", "item", name))
    model = gtnrec.fit(log, **POPULARITY)
    assert events(model.log) == [("ann", "a"), ("bob", "b")]
    assert model.recommend(["ann"]).empty == (name in ("Liked", "is_cancelled"))
    assert events(gtnrec.update(model, log[1:2].assign(user="cat"), quiet=True).log) == events(model.log)


def test_a_label_that_is_not_a_flag_says_nothing(read_file):
    assert len(read_file("user,item,label\n1,a,0\n1,b,Blue Note\n1,c,Verve\n")[0]) == 3


def test_one_odd_label_does_not_make_the_zeros_likes(read_file):
    assert read_file("user,item,label\n1,a,1\n1,b,0\n1,c,0e0\n1,d,n/a\n")[0].items.ids.tolist() == ["a", "d"]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Email,Status,Lineitem sku\n#1,ann,paid,a\n#1,,,b\n#2,bob,refunded,c\n#2,,,a\n#3,,paid,c\n",
        "Name,Email,Cancelled at,Lineitem sku\n#1,ann,,a\n#1,ann,,b\n#2,bob,2024-03-03,c\n#2,bob,,a\n",
        "order_id,user,status,item\n1,ann,paid,a\n,,,b\n2,bob,cancelled,c\n,,,a\n",
        "order_id,user,returned,item\n1,ann,,a\n1,ann,yes,c\n1,ann,,b\n2,bob,yes,c\n3,bob,yes,a\n4,,,a\n",
    ],
)
def test_what_is_written_once_holds_for_the_whole_order_but_a_lines_own_mark_does_not(read_file, text):
    assert events(read_file(text)[0]) == [("ann", "a"), ("ann", "b")]


def test_each_event_keeps_its_order_through_a_file_and_an_update(tmp_path):
    columns = "basket", "user", "item"
    first = frame(("A1", 1, "a"), ("A1", 1, "b"), ("A2", 1, "c"), ("(not set)", 1, "d"), columns=columns)
    gtnrec.fit(first, **POPULARITY).save(tmp_path / "m")
    model = gtnrec.update(gtnrec.load(tmp_path / "m"), frame(("A2", 1, "e"), columns=columns), quiet=True)
    a, b, c, d, e = model.log.order
    assert a == b != c == e != d == NO_ORDER
    assert gtnrec.fit(first, order_col="none", **POPULARITY).log.order is None
    assert (
        len(
            set(
                gtnrec.fit(first.rename(columns={"basket": "trip"}), order_col="trip", **POPULARITY).log.order
            )
        )
        == 3
    )


def test_without_times_orders_tell_a_repeat_from_an_overlap():
    columns = "order_id", "user", "item"
    model = gtnrec.fit(frame((1, "ann", "a"), (2, "bob", "a"), columns=columns), **POPULARITY)
    model = gtnrec.update(model, frame((2, "bob", "a"), (3, "ann", "a"), columns=columns), quiet=True)
    assert model.log.order.tolist() == [1, 3, 2]


PRICED = "user;item;Shop Name;price;day\n1;a;North;9,5;2024-01-31 10:00\n1;b;south ;12;2024-02-01\n1;c;;;\n"


@pytest.mark.parametrize(
    ("keep", "items"),
    [
        ("shop name=north", "a"),
        ("Shop Name = North|South", "ab"),
        ("shop_name!=north", "bc"),
        ("shop_name=", "c"),
        ("price<10", "a"),
        ("price=12.0", "b"),
        ("day<=2024-01-31", "a"),
        (["price>=1", "3!=north"], "b"),
    ],
)
def test_keep(read_file, keep, items):
    log, summary = read_file(PRICED, keep=keep)
    assert "".join(log.items.ids) == items
    assert sum(summary.left_out.values()) == 3 - len(items)


@pytest.mark.parametrize(
    ("keep", "cause"),
    [
        ("price", "takes a condition"),
        ("colour=red", "no column 'colour'"),
        ("price<cheap", "needs one number"),
        ("shop_name<3", "holds 'North'"),
        ("shop_name=x' OR '1'='1", "no usable rows"),
    ],
)
def test_a_bad_condition_names_its_cause(read_file, keep, cause):
    with pytest.raises(gtnrec.InputError, match=cause):
        read_file(PRICED, keep=keep)


def test_keep_overrules_a_status_and_holds_for_slices(run):
    ORDERS[:3].to_csv("log.csv", index=False)
    ORDERS[3:].to_csv("new.csv", index=False)
    run("fit log.csv --keep status=refunded|failed --model popularity -o m.gtn")
    run("update m.gtn new.csv -o m.gtn")
    assert events(gtnrec.load("m.gtn").log) == [("bob", "mug"), ("cat", "mug")]
