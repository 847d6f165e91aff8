"""Which columns are chosen, and what their times, weights, events and names become."""

import pandas as pd
import pytest
from logs import times

from gtnrec.core.errors import InputError
from gtnrec.io.logs.read import read_log
from gtnrec.settings import Columns


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return read_log(tmp_path / "log.csv", Columns(**options))

    return read


def with_column(name, values):
    """A log whose events stay in the order of `values`."""
    return f"user;item;{name}\n" + "".join(f"{n};a;{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("user", "item"),
    [("CustomerID", "StockCode"), ("userId", "movieId"), ("User ID", "sku"), ("user", "product_id")],
)
def test_columns_are_found_by_name_and_shown(read, user, item):
    log, summary = read(f"order_id,{item},session_id,{user}\n1,2,3,4\n")
    assert (log.users.ids[0], log.items.ids[0]) == ("4", "2")
    assert f"Columns: user = '{user}', item = '{item}', order = 'order_id'." in summary.lines()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "user,product_id,item_id\n1,2,3\n",
            {},
            "'product_id' or 'item_id'.*'user', 'product_id', 'item_id'.*item_col",
        ),
        ("kunde,artikel\n1,2\n", {}, "'kunde', 'artikel'.*user_col"),
        ("ann,tea\nbob,jam\n", {}, "user_col its name, or its position"),
        ("1,2,3,4,5\n", {}, "no header.*user_col"),
        ("2024-01-31,2,3\n", {}, "no header.*user_col"),
        ("user,item\n1,2\n", {"time_col": "when"}, "time_col: there is no column 'when'"),
        ("user,item\n1,2\n", {"user_col": "item", "item_col": "2"}, "same column"),
        ("user,item,order_date,created_at\n1,2,2024-01-01,2024-01-02\n", {}, "'order_date' or 'created_at'"),
        ("user,item,time\n1,2,10:30\n", {}, "times of day with no date"),
        ("user,item\n1,2\n", {"event_weights": "a=1"}, "needs event_col"),
    ],
)
def test_unclear_columns_get_a_message(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_columns_by_option(read):
    log, _ = read("Export\nkunde,artikel\nann,tea\n", user_col="Kunde", item_col="artikel")
    assert log.users.ids.tolist() == ["ann"]
    log, _ = read("tea,ann\njam,bob\n", user_col="2", item_col="1")
    assert log.users.ids.tolist() == ["ann", "bob"]


def test_data_that_holds_column_names_is_no_header(read):
    assert len(read("1,2,guest,toy\n3,4,customer,book\n5,6,guest,toy\n")[0]) == 3


def test_every_row_is_used_or_counted(read):
    log, summary = read(
        "user,item,Quantity,time\n1,a,6,5\n1,a,2,4\n,a,1,1\n ,a,-1,1\n2,,1,1\n"
        "2,b,-1,1\n2,b,0,1\n3,c,1,\n4,a,,2\n"
    )
    assert summary.left_out == {
        "no user": 2,
        "no item": 1,
        "a quantity of zero or less (returns)": 2,
        "no time": 1,
    }
    assert (summary.rows, summary.kept, len(log), summary.pairs, log.shape) == (9, 3, 3, 2, (2, 1))
    assert log.weight is None
    assert "Left out 2 rows with no user." in summary.lines()
    assert "Repeated pairs: 1 extra row. All rows of a pair make one edge, with weight 1." in summary.lines()


@pytest.mark.parametrize("returned", ["-1", "−1", "(1)", "1-", '"-1,5"'])
def test_a_return_however_it_is_spelled(read, returned):
    assert read(f"user,item,qty\n1,a,2\n1,b,{returned}\n")[0].items.ids.tolist() == ["a"]


def test_unnamed_columns_are_pointed_out_and_not_used(read):
    log, summary = read("user,item,rating,kind,birth date\n1,2,0,view,1990-01-31\n")
    assert log.weight is None
    assert log.time is None
    for option in "weight_col='rating'", "event_col='kind'", "time_col='birth date'":
        assert option in " ".join(summary.lines())


@pytest.mark.parametrize(
    "values",
    [
        ["2024-01-31 20:05:09", "2024-02-01"],
        ["2024-01-31T22:05:09+02:00", "2024-02-01T00:00:00Z"],
        ["2024-01-31 15:05:09 -0500", "2024/2/1 00:00 UTC"],
        ["1706731509", "1706745600000"],
        ["1706731509000000000", "1706745600000000000"],
        ["20240131200509", "20240201000000"],
        ["31.01.2024 20:05:09", "01.02.2024"],
        ["31/01/24 20:05:09", "2024-02-01"],
        ["1/31/2024 8:05:09 PM", "2/1/2024 12:00 AM"],
        ["Wed, 31 Jan 2024 20:05:09 GMT", "February 1st, 2024"],
        ["45322.83690972", "45323"],
    ],
    ids=lambda values: values[0],
)
def test_times(read, values):
    assert times(read(with_column("time", values))[0]) == ["2024-01-31 20:05:09", "2024-02-01 00:00:00"]


def test_fractions_of_a_second_and_counters_keep_their_order(read):
    assert read(with_column("time", ["1706731509.25", "1706731509.5"]))[0].time.tolist() == [
        1706731509_250000,
        1706731509_500000,
    ]
    assert read(with_column("time", [0, 1, 2 * 10**8]))[0].time.tolist() == [0, 10**6, 2 * 10**14]


def test_typed_times_with_a_zone():
    time = pd.to_datetime(["2024-01-31 09:00", None]).tz_localize("Asia/Tokyo")
    log, summary = read_log(pd.DataFrame({"user": 1, "item": 1, "time": time}))
    assert (times(log), summary.left_out) == (["2024-01-31 00:00:00"], {"no time": 1})


def test_an_unsettled_day_and_month_need_a_format(read):
    text = with_column("date", ["01/02/2024 10:30", "03/04/2024 11:00"])
    with pytest.raises(InputError, match=r"'01/02/2024'.*time_format='%d/%m/%Y' for 2024-02-01"):
        read(text)
    assert times(read(text, time_format="%d/%m/%Y")[0])[0] == "2024-02-01 10:30:00"
    assert times(read(text, time_format="%m/%d/%Y %H:%M")[0])[0] == "2024-01-02 10:30:00"
    assert read(text, time_col="none")[0].time is None


@pytest.mark.parametrize(
    "values",
    [
        ["2024-01-31", "soon"],
        ["2024-01-31", "2024-02-30"],
        ["2024-01-31", "2024-01-31 25:00"],
        ["2024-01-31", "2024-01-31 10:00 IST"],
        ["31/01/2024", "01/31/2024"],
        ["1706731509", "nan"],
        ["1706731509", "never"],
    ],
    ids=lambda values: values[1],
)
def test_an_unreadable_time_names_its_row(read, values):
    with pytest.raises(InputError, match=f"Row 2 .*'{values[1]}'"):
        read(with_column("time", values))


@pytest.mark.parametrize("day", ["31.01.2024", "20240131", "2024-01-31 00:00:00"])
def test_a_date_and_a_time_of_day_are_joined(read, day):
    log, summary = read(f"user,item,Time,Date\n1,a,9:30,{day}\n")
    assert times(log) == ["2024-01-31 09:30:00"]
    assert (summary.columns["time"], summary.columns["time of day"]) == ("Date", "Time")


@pytest.mark.parametrize("values", [["1.5", "1250.25"], ["1,5", "1.250,25"], ["1.5", "1,250.25"]])
def test_weights(read, values):
    log, summary = read(with_column("weight", [*values, 0, -2]))
    assert (log.weight.tolist(), log.weight.dtype, log.shape) == ([1.5, 1250.25], "float32", (2, 1))
    assert summary.left_out == {"a weight of zero or less": 2}


@pytest.mark.parametrize("value", ["NaN", "inf", "1e39", "lots", "", "1,500"])
def test_a_bad_weight_names_its_row(read, value):
    with pytest.raises(InputError, match=r"Row 2 .*'weight'"):
        read(with_column("weight", [1, value]))


def test_event_weights_multiply_weights(read):
    text = "user,item,event,n\n1,a,View,2\n2,a,add_to_cart,2\n3,a,purchase,1\n4,a,return,1\n5,a,share,-1\n"
    with pytest.raises(InputError, match=r"no weight: 'share'.*event_weights"):
        read(text, event_col="event")
    with pytest.raises(InputError, match="event_weights takes"):
        read(text, event_col="event", event_weights="share:2")
    assert read(text, event_col="event", event_weights="share=2, view=0.5")[0].weight.tolist() == [
        0.5,
        3,
        5,
        2,
    ]
    assert read(text, event_col="event", event_weights={"share": -1}, weight_col="n")[0].weight.tolist() == [
        2,
        6,
        5,
    ]


def test_an_item_gets_its_commonest_name(read):
    text = "user,item,Description\n1,a,Mug\n2,a,Mug \n3,a,Cup\n1,b,Tin\n2,b,Box\n1,c,\n"
    log, summary = read(text)
    assert log.item_names.tolist() == ["Mug", "Box", ""]
    assert summary.columns["item name"] == "Description"
    assert read(text, item_name_col="none")[0].item_names is None


def test_names_from_their_own_table(read, tmp_path):
    text = "userId,movieId\n1,1\n1,2\n"
    (tmp_path / "movies.csv").write_text('movieId,title,genres\n2,"Heat, The",Crime\n3,Up,Family\n')
    assert read(text, item_names=tmp_path / "movies.csv")[0].item_names.tolist() == ["", "Heat, The"]
    frame = pd.DataFrame({"label": ["One"], "note": ["x"], "id": [1]})
    assert read(text, item_names=frame, item_name_col="label")[0].item_names.tolist() == ["One", ""]
    with pytest.raises(InputError, match="item_name_col"):
        read(text, item_names=frame)
    with pytest.raises(InputError, match="no id in column 'id'"):
        read(text, item_names=pd.DataFrame({"id": [9], "name": ["Nine"]}))
