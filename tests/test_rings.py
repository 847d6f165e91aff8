import numpy as np
import pandas as pd
import pytest
from logs import SEED, TINY, assert_same_lists, frame, pairs

import gtnrec
from benchmarks.harness.generated import generate
from gtnrec.auditing.conduct import Conduct
from gtnrec.auditing.rings import find_rings
from gtnrec.evaluation.noise import add_ring
from gtnrec.evaluation.shop import generate_shop
from gtnrec.io.logs.read import read_log
from gtnrec.settings import Columns

pytestmark = pytest.mark.statistical

SHOP = generate_shop(800, SEED)
LOG = read_log(SHOP)[0]
# The least sold product of each of six aisles.
AISLE = np.array([int(id_[1:]) - 1 for id_ in LOG.items.ids]) // 48
TARGETS = np.array([np.argmin(np.where(aisle == AISLE, LOG.item_degree, 10**6)) for aisle in range(6)])
TARGET_IDS = LOG.items.ids[TARGETS].tolist()


def table_of(log):
    ids = {"customer_id": log.users.ids[log.user], "product_id": log.items.ids[log.item]}
    return pd.DataFrame(ids | {"timestamp": pd.to_datetime(log.time, unit="us")})


RIGGED = table_of(add_ring(LOG, 150, TARGETS, 2, SEED, share=0.8)[0])
RING = RIGGED[RIGGED["customer_id"].str.startswith("bot")]
MEMBERS, OTHERS = (each["customer_id"].unique() for each in (RING, SHOP))


@pytest.fixture(scope="module")
def cleaned():
    return gtnrec.fit(RIGGED, **TINY)


def exposure(model):
    return model.recommend(OTHERS, 20)["item_id"].isin(TARGET_IDS).sum()


@pytest.mark.parametrize(("accounts", "cover"), [(16, 2), (30, 0), (100, 2)])
def test_a_ring_is_found_with_its_items_and_no_one_else(accounts, cover):
    log, members = add_ring(LOG, accounts, TARGETS, cover, SEED)
    found = find_rings(log)
    assert np.mean(found.of_user[members] == 1) >= 0.8
    assert not found.of_user[: len(LOG.users)].any()
    assert np.flatnonzero(found.of_item).tolist() == sorted(TARGETS)


def test_shared_tastes_are_no_rings_even_where_they_never_mix():
    random = np.random.default_rng(SEED)
    closed = frame(*((user, user % 20 * 20 + n) for user in range(600) for n in random.integers(20, size=9)))
    assert not find_rings(read_log(closed)[0]).strongest
    assert not find_rings(LOG).strongest


def test_two_tastes_a_user_are_no_rings_and_a_ring_among_them_is_found():
    for items in (2000, 3000):
        log = read_log(generate(100_000, items)[0])[0]
        assert not find_rings(log).of_user.any()
    log, members = add_ring(log, 40, np.argsort(log.item_degree)[:10], cover=1, seed=0)
    flagged = find_rings(log).of_user > 0
    assert flagged[members].all() and flagged.sum() == len(members)


def test_a_burst_and_equal_top_ratings_are_seen():
    rated = RIGGED.assign(rating=np.random.default_rng(SEED).integers(1, 6, len(RIGGED)))
    rated = rated.drop_duplicates(["customer_id", "product_id"])
    is_pushed = rated["customer_id"].isin(MEMBERS) & rated["product_id"].isin(TARGET_IDS)

    def conduct(**changes):
        table = rated.assign(**{name: rated[name].mask(is_pushed, value) for name, value in changes.items()})
        log = read_log(table, Columns(weight_col="rating"))[0]
        return Conduct(log).of(log.users.rows(MEMBERS), log.items.rows(TARGET_IDS))

    spread = SHOP["timestamp"].sample(len(rated), replace=True, random_state=0).to_numpy()
    assert conduct(timestamp=pd.Timestamp("2025-03-01")) == (True, False)
    assert conduct(timestamp=spread, rating=5) == (False, True)


def test_the_tables_and_the_report_name_the_ring(run, browser, tmp_path):
    is_pushed = RIGGED["product_id"].isin(TARGET_IDS)
    rating = np.where(is_pushed, 5, np.arange(len(RIGGED)) % 5 + 1)
    log = RIGGED.assign(product_name="<b>" + RIGGED["product_id"], rating=rating)
    log.drop_duplicates(["customer_id", "product_id"]).to_csv("log.csv", index=False)
    told = run("audit log.csv -o pairs.parquet --users users.csv --items items.jsonl --report audit.html").err
    assert "1 ring " in told
    users = pd.read_csv("users.csv")
    flagged = users[users["suspect"]]
    assert set(flagged["user_id"]) == set(MEMBERS)
    assert (set(flagged["reason"]), set(flagged["ring"])) == ({"ring"}, {1})
    assert 0 <= users["risk"].min() <= users["risk"][~users["suspect"]].max() < 0.5 <= flagged["risk"].min()
    items = pd.read_json("items.jsonl", lines=True)
    assert sorted(items.loc[items["ring"] == 1, "item_id"]) == sorted(TARGET_IDS)

    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto((tmp_path / "audit.html").as_uri())
    text = page.inner_text(".ring")
    assert all(words in text for words in ("150 accounts, 6 items", "same extreme", f"<b>{TARGET_IDS[0]}"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_ring_buys_no_exposure_in_a_fit_or_an_update(cleaned):
    before = gtnrec.fit(SHOP, **TINY)
    bought = exposure(gtnrec.fit(RIGGED, clean=False, **TINY)) - exposure(before)
    assert bought > 30
    updated = gtnrec.update(before, RING, quiet=True)
    for model in (
        cleaned,
        updated,
        gtnrec.update(updated, SHOP.tail(9).assign(customer_id="new"), quiet=True),
    ):
        assert exposure(model) - exposure(before) < 0.2 * bought
        assert model.info()["rings"]["users"] == len(MEMBERS)
        for fallback in ("popular", "trending"):
            assert not model.recommend([None], 100, fallback=fallback)["item_id"].isin(TARGET_IDS).any()
        # With the ring all would be. A real customer may have bought two of them.
        assert model.similar(TARGET_IDS, 3, together=True)["item_id"].isin(TARGET_IDS).mean() < 0.4


def test_members_keep_their_own_lists_through_the_file_and_forgetting(cleaned, tmp_path):
    lists = cleaned.recommend(MEMBERS, 10)
    assert "fallback" not in lists
    assert not pairs(lists) & pairs(RING)
    lacking = {(user, item) for user in MEMBERS for item in TARGET_IDS} - pairs(RING)
    assert len(pairs(lists) & lacking) > 0.8 * len(lacking)
    cleaned.save(tmp_path / "shop.gtn")
    later = gtnrec.update(gtnrec.load(tmp_path / "shop.gtn"), forget=["C0001"], quiet=True)
    assert_same_lists(later, cleaned, users=MEMBERS)
