"""What is no like: returns, dislikes, charges and excluded items."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import POPULARITY, TINY, assert_same_lists, events, frame, pairs, shop_split
from scipy import sparse

import gtnrec
from gtnrec.io.logs.read import read_log
from gtnrec.settings import Columns

ORDER = ("user_id", "item_id", "quantity", "timestamp")
OTHERS = [(user, item, 1, 1) for user in ("bob", "eve") for item in ("mug", "rug")]
TRAIN, TEST = shop_split(100)


def listed(model, user="ann"):
    return set(model.recommend([user], include_seen=True)["item_id"])


@pytest.mark.parametrize(
    ("history", "is_like"),
    [
        ([(2, 1), (-2, 2)], False),
        ([(2, 1), (-1, 2)], True),
        ([(2, 1), (-1, 2), (-1, 3)], False),
        ([(1, 1), (-1, 1)], False),
        ([(-1, 1)], False),
        ([(-5, 1), (3, 2)], True),
        ([(1, 1), (-1, 2), (1, 3)], True),
        ([(0.1, 1), (0.2, 2), (-0.3, 3)], False),
    ],
)
def test_a_purchase_that_was_returned_whole_is_no_like_and_is_never_listed(tmp_path, history, is_like):
    rows = [("ann", "mug", *event) for event in history]
    whole = gtnrec.fit(frame(*OTHERS, *rows, columns=ORDER), **POPULARITY)
    by_slices = gtnrec.fit(frame(*OTHERS, columns=ORDER), **POPULARITY)
    for row in rows + rows:  # the second time, each is one that the model has had
        gtnrec.update(by_slices, frame(row, columns=ORDER), quiet=True).save(tmp_path / "m.gtn")
        by_slices = gtnrec.load(tmp_path / "m.gtn")
    for model in (whole, by_slices):
        assert (("ann", "mug") in events(model.log)) == is_like
        assert listed(model) == ({"mug", "rug"} if is_like else {"rug"})
        assert listed(model, "bob") == {"mug", "rug"}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(-3, 3).filter(bool)), max_size=12))
def test_the_likes_are_the_items_that_a_customer_still_holds(history):
    held = {"a": 0, "b": 0}
    for item, quantity in history:
        held[item] = max(0, held[item] + quantity)
    rows = [("ann", item, quantity, time) for time, (item, quantity) in enumerate(history)]
    log, summary = read_log(frame(*OTHERS, *rows[::-1], columns=ORDER))
    assert {item for user, item in events(log) if user == "ann"} == {item for item in held if held[item]}
    assert summary.kept == len(log)


@pytest.mark.parametrize("options", [{}, {"event_col": "event"}], ids=["found", "given"])
@pytest.mark.parametrize(
    ("history", "is_like"),
    [
        (["dislike"], False),
        (["like", "like", "Dislike", "view"], False),
        (["dislike", "like"], True),
        (["view", "add_to_cart", "purchase", "return", "view"], False),
        (["purchase", "purchase", "refund"], True),
        (["add_to_cart", "remove_from_cart"], True),
    ],
)
def test_event_types_can_undo_a_like(options, history, is_like):
    rows = [("ann", "mug", event, time) for time, event in enumerate(history)]
    rows += [(user, item, "like", 1) for user, item, *_ in OTHERS]
    model = gtnrec.fit(
        frame(*rows, columns=("user_id", "item_id", "event", "timestamp")), **POPULARITY, **options
    )
    assert (("ann", "mug") in events(model.log)) == is_like == ("mug" in listed(model))


def test_negative_weights_teach_nothing_and_hide_their_items_and_zeros_do_neither():
    plain = gtnrec.fit(TRAIN, **TINY)
    zeros, dislikes = (
        gtnrec.fit(pd.concat([TRAIN.assign(weight=1), TEST.assign(weight=w)]), **TINY) for w in (0, -2)
    )
    assert_same_lists(zeros, plain)
    pd.testing.assert_frame_equal(dislikes.recommend(), plain.recommend(deny=TEST))
    assert dislikes.evaluate(TEST)["recall"] == 0 < plain.evaluate(TEST)["recall"]
    best = dict(plain.recommend(k=1).iloc[:, :2].to_numpy())
    pd.testing.assert_frame_equal(
        dislikes.recommend(deny=best),
        plain.recommend(deny=pd.concat([TEST, pd.DataFrame(best.items(), columns=TEST.columns[:2])])),
    )
    matrix = gtnrec.fit(sparse.csr_array([[1, -1, 0], [1, 1, 1], [-1, 0, 0]]), **POPULARITY)
    assert pairs(matrix.recommend()) == {(0, 2), (2, 1), (2, 2)}


def test_a_return_in_a_test_file_is_no_hit():
    model = gtnrec.fit(frame(*OTHERS, ("ann", "pan", 1, 1), columns=ORDER), **POPULARITY)
    test = frame(("ann", "mug", 1, 5), ("ann", "mug", -1, 6), ("ann", "new", 1, 5), columns=ORDER)
    assert model.evaluate(test)["recall"] == 0


CHARGES = "POSTAGE", "Manual", "Next Day Carriage", "Bank Charges", "Shipping & Handling", "DISCOUNT"
PRODUCTS = "FRENCH CARRIAGE LANTERN", "Postage stamp album", "Manual coffee grinder", "Toffee", "Charger"
LINES = pd.DataFrame({"item_name": CHARGES + PRODUCTS}).assign(user_id="ann", item_id=lambda rows: rows.index)


def test_charges_are_left_out_of_orders_and_named():
    log, summary = read_log(LINES.assign(order_id=1))
    assert tuple(log.item_names) == PRODUCTS
    assert summary.left_out == {"a charge as the item": len(CHARGES)}
    assert all(name in " ".join(summary.lines()) for name in (*CHARGES, "keep_charges"))
    assert len(read_log(LINES.assign(quantity=1), Columns(keep_charges=True))[0]) == len(LINES)
    assert len(read_log(LINES)[0]) == len(LINES)  # these could be films


def test_a_slice_keeps_the_choice_about_charges_even_without_names():
    day = frame(("bob", 0), ("bob", 6))
    for keep, expected in ((None, [("bob", 6)]), (True, [("bob", 0), ("bob", 6)])):
        model = gtnrec.fit(LINES.assign(quantity=1), keep_charges=keep, **POPULARITY)
        assert events(gtnrec.update(model, day, quiet=True).log)[-len(expected) :] == expected
        assert (0 in gtnrec.update(model, day, quiet=True).log.items.ids) == bool(keep)


def test_excluded_items_are_never_learned_from_or_listed(run):
    unwanted = TRAIN["product_id"].value_counts().index[:5].tolist()
    Path("unwanted.txt").write_text("\n".join([*unwanted, "later"]))
    TRAIN.to_csv("log.csv", index=False)
    run(f"fit log.csv -o m.gtn --exclude unwanted.txt --dim 32 --epochs 3 --seed {TINY['seed']}")
    model = gtnrec.load("m.gtn")
    assert_same_lists(model, gtnrec.fit(TRAIN[~TRAIN["product_id"].isin(unwanted)], **TINY))
    updated = gtnrec.update(model, pd.concat([TEST, TEST.assign(product_id="later")]), quiet=True)
    catalogue = pd.concat([TRAIN, TEST]).assign(kind=lambda rows: rows["product_name"].str[:3])[
        ["product_id", "kind"]
    ]
    described = gtnrec.fit(TRAIN, exclude=unwanted, item_features=catalogue, **TINY)
    for each in (updated, described):
        assert not {*unwanted, "later"} & set(each.log.items.ids)
    with pytest.raises(gtnrec.InputError, match="takes no users"):
        gtnrec.fit(TRAIN, exclude=TEST, **TINY)


@pytest.mark.parametrize("options", [TINY, {"model": "ease", "quiet": True}, TINY | {"model": "multvae"}])
def test_an_update_excludes_items_with_or_without_a_slice(options):
    model = gtnrec.fit(TRAIN, **options)
    best = model.recommend(k=1)["item_id"].mode()[0]
    updated = gtnrec.update(model, exclude=[best], quiet=True)
    if options.get("model") != "multvae":
        updated = gtnrec.update(updated, TEST.assign(product_id=best), quiet=True)
    assert best not in {
        *updated.recommend(k=999, include_seen=True)["item_id"],
        *updated.similar()["item_id"],
    }
    assert len(updated.log) == len(TRAIN.query("product_id != @best"))
    assert updated.info()["excluded_items"] == 1
