"""`where`, `max_per` and `variety`, against pandas and a plain loop over each user's whole ranking."""

import io
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from logs import POPULARITY, TINY, assert_same_lists, catalogue_of, frame

import gtnrec
from gtnrec.evaluation.shop import generate_shop

SHOP = generate_shop(150)
ITEMS = catalogue_of(SHOP)
BY_ID = ITEMS.set_index("product_id")
USERS = ["C0001", "C0002", "C0077", "stranger"]


@pytest.fixture(scope="module")
def fitted():
    return gtnrec.fit(SHOP, item_features=ITEMS, **TINY)


@pytest.fixture(params=[True, False], ids=["compiled", "plain"])
def model(fitted, request):
    return replace(fitted, compiled=request.param)


def lists_of(table):
    return table.groupby(table.columns[0], sort=False)["item_id"].agg(list).to_dict()


def capped(items, max_per, k):
    counts, kept = Counter(), []
    for item in items:
        groups = [(name, tag) for name in max_per for tag in str(BY_ID[name][item]).split("|") if tag]
        if all(counts[group] < max_per[group[0]] for group in groups):
            counts.update(groups)
            kept.append(item)
    return kept[:k]


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("price<10", "price < 10"),
        (["price >= 4.99", "Brand = alder|DUNE"], "price >= 4.99 and brand in ['Alder', 'Dune']"),
        ("price=0.99|1.99", "price < 2"),
        ("in_stock!=0", "in_stock == 'yes'"),
        ("In Stock=false", "in_stock == 'no'"),
        ("tags=gift", "tags.str.contains('gift')"),
        ("tags!=sale|eco", "tags == ''"),
        ("tags=", "tags == ''"),
        ("kind='tent'", "kind == 'tent'"),
        ("added<=2024-01-10", "added < '2024-01-11'"),
        ("added>2024-01-10 12:00", "added > '2024-01-11'"),
        ("item_id!=P001", "product_id != 'P001'"),
        ("brand=' OR 1=1; --", "price < 0"),
        ("brand=__import__('os')", "price < 0"),
    ],
)
def test_a_condition_gives_what_an_allow_list_of_its_items_gives(model, where, query):
    allow = ITEMS.query(query)["product_id"].tolist()
    for ask, ids in ((model.recommend, USERS), (model.similar, ["P010", "P300"])):
        found = ask(ids, 8, where=where)
        pd.testing.assert_frame_equal(found, ask(ids, 8, allow=allow))
        assert len(found) == len(ids) * min(8, len(allow)) or query == "kind == 'tent'"


@pytest.mark.parametrize(
    "max_per", [{"brand": 1}, {"brand": 3}, {"kind": 1}, {"tags": 2}, {"brand": 2, "kind": 1, "price": 1}]
)
@pytest.mark.parametrize("where", [None, "price<15"])
def test_caps_give_the_best_items_that_fit(model, max_per, where):
    for ask, ids, how in (
        (model.recommend, USERS, {}),
        (model.recommend, USERS, {"basket": ["P010"], "include_seen": True}),
        (model.similar, ["P010", "P300"], {}),
        (model.similar, ["P010", "P300"], {"together": True}),
    ):
        whole = lists_of(ask(ids, 1000, where=where, **how))
        found = lists_of(ask(ids, 12, where=where, max_per=max_per, **how))
        assert found == {id_: capped(items, max_per, 12) for id_, items in whole.items()}


def test_variety_trades_score_for_items_that_are_less_alike(fitted):
    cosine = fitted.similar(k=1000).set_index(["target_item_id", "item_id"])["score"].to_dict()
    likeness, plain = [], fitted.recommend(k=8)
    for variety in (0, 0.3, 0.9):
        table = fitted.recommend(k=8, variety=variety)
        lists = lists_of(table).values()
        assert {len(set(items)) for items in lists} == {8}
        assert table.query("rank == 1").equals(plain.query("rank == 1"))
        likeness.append(np.mean([cosine.get((a, b), 0) for items in lists for a in items for b in items]))
    assert likeness == sorted(set(likeness), reverse=True)
    assert fitted.recommend(k=8, variety=0).equals(plain)


def test_variety_keeps_conditions_and_caps_and_a_short_list_whole(model):
    how = {"where": "price<5", "max_per": {"brand": 1}, "variety": 1}
    for table in (model.recommend(USERS, **how), model.similar(["P010"], **how)):
        for items in lists_of(table).values():
            assert sorted(BY_ID["brand"][items]) == sorted(set(ITEMS["brand"]))
            assert BY_ID["price"][items].max() < 5
    assert model.recommend(USERS, where="price<0", variety=0.5).empty


def test_variety_needs_no_catalogue_and_no_vectors():
    twins = [(user, item) for user in range(30) for item in "ab"] + [(user, "c") for user in range(30, 55)]
    model = gtnrec.fit(frame(*twins, (60, "d")), **POPULARITY)
    assert model.recommend([None], 2)["item_id"].tolist() == ["a", "b"]
    assert model.recommend([None], 2, variety=0.5)["item_id"].tolist() == ["a", "c"]


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        (
            {"where": "colour=red"},
            "no column 'colour'. The columns are 'item_id', 'item_name', 'title', 'brand'",
        ),
        ({"max_per": {"colour": 1}}, "no column 'colour'"),
        ({"where": "price"}, "takes a condition"),
        ({"where": {"price": 1}}, "takes conditions"),
        ({"where": "price<cheap"}, "needs one number"),
        ({"where": "price=cheap"}, "holds numbers"),
        ({"where": "brand<3"}, "must hold numbers"),
        ({"where": "brand<2024-01-01"}, "not a date"),
        ({"where": "added<2024-13-01"}, "no such date"),
        ({"max_per": {"brand": 0}}, "whole number from 1"),
        ({"max_per": "brand"}, "brand=2"),
        ({"variety": 2}, "from 0.0 to 1.0"),
        ({"variety": 0.5, "k": 1001}, "at most 1,000"),
    ],
)
def test_bad_options_are_refused_with_their_cause(fitted, how, cause):
    with pytest.raises(gtnrec.InputError, match=cause):
        fitted.recommend(USERS, **how)


def test_an_item_that_the_catalogue_lacks_meets_no_condition_and_has_no_cap():
    items = pd.DataFrame(
        {"id": list("abc"), "stock": [0, 1, None], "maker": ["Hill, Inc", "Dale, Inc", "Hill, Inc"]}
    )
    model = gtnrec.fit(frame(*((1, item) for item in "abcde")), item_features=items, **POPULARITY)
    assert model.recommend([None], where="stock!=0")["item_id"].tolist() == ["b", "c"]
    assert model.recommend([None], max_per={"maker": 1})["item_id"].tolist() == list("abde")
    assert_same_lists(model, model, where=[], max_per={})


def test_the_commands_take_them(run, fitted):
    fitted.save("shop.gtn")
    how = {"where": ["price<15", "tags!=eco"], "max_per": {"brand": 1}, "variety": 0.4}
    flags = "--where price<15 --where tags!=eco --max-per brand=1 --variety 0.4"
    for line, table in (
        ("recommend shop.gtn --user C0001", fitted.recommend(["C0001"], **how)),
        ("similar shop.gtn --item P010", fitted.similar(["P010"], **how)),
    ):
        told = run(f"{line} {flags}")
        assert pd.read_csv(io.StringIO(told.out))["item_id"].tolist() == table["item_id"].tolist()
        assert f"of {len(ITEMS)}." in told.err
    assert "--where: there is no column" in run("recommend shop.gtn --where size=3", status=2).err
    fitted.recommend(k=1, **how).iloc[:, :2].to_csv("test.csv", index=False)
    assert "recall,1\n" in run(f"evaluate shop.gtn test.csv -k 1 {flags}").out


@pytest.mark.parametrize("title", ['=HYPERLINK("http://x","y")', "<b>12\" pan</b>, 'big'", "[red]a[/red]"])
def test_a_title_stays_text(run, title):
    pd.DataFrame({"id": ["a", "b"], "title": [title, "plain"]}).to_csv("items.csv", index=False)
    log = frame((1, "a"), (1, "b"), (2, "b"))
    model = gtnrec.fit(log, item_features="items.csv", item_names="items.csv", **POPULARITY)
    assert model.recommend([None], where=f"title={title}")["item_name"].tolist() == [title]
    model.save("shop.gtn")
    log.to_csv("pairs.csv", index=False)
    for line in ("rank shop.gtn pairs.csv", "audience shop.gtn --item a"):
        names = pd.read_csv(io.StringIO(run(line).out))["item_name"]
        assert "'" * title.startswith("=") + title in names.tolist()
