"""New items, and changes to the catalogue."""

import numpy as np
import pandas as pd
import pytest
from logs import SEED, TINY, assert_same_lists, catalogue_of, pairs
from sklearn.feature_extraction.text import TfidfVectorizer

import gtnrec
from gtnrec.core.catalogue import Catalogue
from gtnrec.evaluation.shop import AISLES, generate_shop
from gtnrec.io.logs.read import read_log
from gtnrec.signals.words import word_vectors

ORDERS = generate_shop(500, SEED)
ITEMS = catalogue_of(ORDERS)[["product_id", "title", "price", "in_stock"]]
NEW = ITEMS["product_id"][::7].tolist()
IS_NEW = ORDERS["product_id"].isin(NEW)
TRAIN, TEST = ORDERS[~IS_NEW].drop(columns="product_name"), ORDERS[IS_NEW]
SOLD = ITEMS[~ITEMS["product_id"].isin(NEW)]


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(TRAIN, item_features=SOLD, **TINY)


@pytest.fixture(scope="module")
def extended(model):
    return gtnrec.update(model, item_features=ITEMS, quiet=True)


def test_word_vectors_match_scikit_learn():
    log = read_log(TRAIN)[0]
    titles = SOLD.set_index("product_id")["title"][log.items.ids].to_numpy(object)
    words = word_vectors(log, Catalogue(log.items.ids, {"title": titles}))
    ours, theirs = words.matrix(words.column.max() + 1), TfidfVectorizer(binary=True).fit_transform(titles)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@pytest.mark.statistical
@pytest.mark.parametrize("when", ["fit", "update"])
def test_new_items_go_to_those_who_would_buy_them(extended, when, tmp_path):
    (extended if when == "update" else gtnrec.fit(TRAIN, item_features=ITEMS, **TINY)).save(tmp_path / "m")
    model = gtnrec.load(tmp_path / "m")
    assert model.evaluate(TEST, 10, allow=NEW)["recall"] > 4 * 10 / len(NEW)
    assert 0 < model.recommend(k=20)["item_id"].isin(NEW).mean() < 0.5
    aisle_of = {kind: aisle for aisle, kinds in AISLES.items() for kind in kinds.split(", ")}
    aisle = ITEMS.set_index("product_id")["title"].str.split(n=1).str[1].map(aisle_of)
    alike = model.similar(NEW, 3)
    assert (aisle[alike["target_item_id"]].to_numpy() == aisle[alike["item_id"]].to_numpy()).mean() > 0.8


def test_new_items_change_no_score_of_the_others(model, extended):
    for how in ({}, {"basket": ["P002"], "include_seen": True}):
        found, expected = extended.recommend(deny=NEW, **how), model.recommend(**how)
        pd.testing.assert_frame_equal(found, expected, atol=1e-5)


def test_a_new_item_s_reasons_add_up_and_name_the_text(extended):
    best = extended.recommend(["C0001"], 1, allow=NEW).iloc[0]
    reasons = extended.explain("C0001", best["item_id"])
    assert reasons["contribution"].sum() == pytest.approx(best["score"], abs=1e-4)
    assert "text" in reasons["signal"].tolist()


def test_stock_changes_leave_scores_and_other_cells_alone(extended, run):
    extended.save("shop.gtn")
    best = extended.recommend(["C0001"], 2, where="in_stock=yes")["item_id"].tolist()
    pd.DataFrame({"product_id": best[:1], "In Stock": ["no"], "colour": ["red"]}).to_csv(
        "stock.csv", index=False
    )
    run("update shop.gtn --item-features stock.csv")
    changed = gtnrec.load("shop.gtn")
    assert changed.recommend(["C0001"], 1, where="in_stock=yes")["item_id"].tolist() == best[1:]
    assert changed.recommend(["C0001"], where="colour=red")["item_id"].tolist() == best[:1]
    pd.testing.assert_frame_equal(changed.items[["title", "price"]], extended.items[["title", "price"]])
    assert_same_lists(changed, extended)


def test_new_items_outlive_a_slice_and_count_as_sold_after_theirs(extended):
    sold_now = TEST[TEST["product_id"] == NEW[3]].drop(columns="product_name")
    later = gtnrec.update(extended, sold_now, quiet=True)
    assert later.items["item_id"].tolist() == ITEMS["product_id"].tolist()
    assert later.evaluate(TEST, 10, allow=NEW)["recall"] > 3 * 10 / len(NEW)
    assert not pairs(later.recommend(k=50)) & pairs(sold_now)
    assert "text" in later.info()["signals"]


def test_excluded_items_stay_out_of_a_later_catalogue(model):
    later = gtnrec.update(model, exclude=NEW[:1], quiet=True)
    later = gtnrec.update(later, item_features=ITEMS, quiet=True)
    assert set(ITEMS["product_id"]) - set(later.items["item_id"]) == set(NEW[:1])


@pytest.mark.parametrize(
    "options", [{"model": "ease"}, {"model": "popularity"}, {"recipe": "softmax", **TINY}]
)
def test_any_model_takes_a_catalogue_later(options):
    model = gtnrec.fit(TRAIN, **options | {"quiet": True})
    later = gtnrec.update(model, item_features=ITEMS, quiet=True)
    assert set(later.recommend(["C0001"], 1000, allow=NEW)["item_id"]) == set(NEW)
    pd.testing.assert_frame_equal(later.recommend(deny=NEW), model.recommend(), atol=1e-5)


def test_a_price_that_is_no_number_is_refused(extended):
    with pytest.raises(gtnrec.InputError, match="'price' must hold numbers"):
        gtnrec.update(extended, item_features=pd.DataFrame({"id": ["P001"], "price": ["ask us"]}), quiet=True)
