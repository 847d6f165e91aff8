"""A model reads each later slice, and each test file, as it read its log."""

import pytest
from logs import POPULARITY, events, frame, times

import gtnrec


@pytest.fixture
def after(tmp_path):
    """The log of a model that was fitted to one text, saved, loaded and updated with others."""

    def after(log, *slices, **options):
        (path := tmp_path / "log.csv").write_text(log)
        model = gtnrec.fit(path, **POPULARITY, **options)
        for text in slices:
            model.save(tmp_path / "m.gtn")
            path.write_text(text)
            model = gtnrec.update(gtnrec.load(tmp_path / "m.gtn"), path, quiet=True)
        return model.log

    return after


@pytest.mark.parametrize(
    ("first", "options", "later"),
    [
        ("03.10.2024", {"time_format": "%m.%d.%Y"}, "03.11.2024"),
        ("10/03/2024 00:00", {"time_format": "%d/%m/%Y %H:%M"}, "11/03/2024 00:00"),
        ("28/02/2024", {}, "11/03/2024"),
        ("02/28/2024", {}, "03/11/24"),
        ("28/02/2024", {}, "2024-03-11"),
        ("10/03/2024 00:00", {"time_format": "%d/%m/%Y %H:%M"}, "1710115200"),
        ("45361.5", {}, "45362"),
    ],
)
def test_times_keep_their_form(after, first, options, later):
    log = after(f"user,item,time\na,x,{first}\n", f"user,item,time\nb,x,{later}\n", **options)
    assert times(log)[1] == "2024-03-11 00:00:00"


def test_a_day_and_month_in_the_other_order_are_refused(after):
    with pytest.raises(gtnrec.InputError, match="03/13/2024"):
        after("user,item,time\na,x,28/02/2024\n", "user,item,time\nb,x,03/13/2024\n")


def test_the_time_column_stays_the_same(after):
    log = "user,item,date,shipped\na,x,2024-01-01,2024-01-05\n"
    assert times(after(log, log, time_col="shipped")) == ["2024-01-05 00:00:00"]
    assert after(log, log, time_col="none").time is None
    with pytest.raises(gtnrec.InputError, match="had its times in 'shipped'"):
        after(log, "user,item,date\na,x,2024-01-01\n", time_col="shipped")


def test_a_slice_may_lack_the_header_or_have_more_columns(after):
    assert events(after("item_id,user_id\n10,1\n", "20,2\n")) == [("1", "10"), ("2", "20")]
    assert events(after("user,item\n1,10\n", "user,item,product_id\n2,20,99\n")) == [("1", "10"), ("2", "20")]


def test_weights_keep_their_decimal_mark_and_event_types_their_weights(after):
    assert after("user;item;weight\na;x;1,5\n", "user;item;weight\nb;x;1.250\n").weight.tolist() == [
        1.5,
        1250,
    ]
    log, later = "user,item,kind\na,x,share\n", "user,item,kind\nb,x,share\nc,x,view\n"
    assert after(log, later, event_col="kind", event_weights="share=2").weight.tolist() == [2, 2, 1]


def test_ids_that_pandas_saved_as_floats_are_the_same_ids(after):
    assert events(after("user,item\n17,5\n", "user,item\n17.0,6\n,7\n")) == [("17", "5"), ("17", "6")]


def test_without_times_repeats_count_and_a_slice_that_was_sent_again_does_not(after):
    log, monday, tuesday = ("user,item\n" + rows for rows in ("a,x\nb,y\n", "a,x\nc,y\n", "c,y\na,x\nd,z\n"))
    shuffled, whole = "user,item\nc,y\na,x\n", log + "a,x\nc,y\nc,y\na,x\nd,z\n"
    once = events(after(log, monday, tuesday))
    assert once.count(("a", "x")) == 3
    assert events(after(log, monday, monday, tuesday, shuffled, log, whole)) == once


def test_an_unknown_event_type_in_a_test_file_is_refused_by_name():
    columns = "user", "item", "event"
    model = gtnrec.fit(
        frame(("a", "x", "view"), ("b", "y", "view"), columns=columns), event_col="event", **POPULARITY
    )
    test = frame(("a", "y", "return"), ("b", "x", "teleport"), columns=columns)
    with pytest.raises(gtnrec.InputError, match="no weight: 'teleport'"):
        model.evaluate(test)
    assert model.evaluate(test, event_weights={"teleport": 1})["users"] == 1
    assert model.evaluate(test[["user", "item"]])["users"] == 2
