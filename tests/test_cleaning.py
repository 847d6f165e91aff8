"""Cleaning shapes what is similar, never what is popular, and leaves every user a history."""

import numpy as np
import pandas as pd
import pytest
from logs import SEED, TINY, events, fix_mix, held_out, pairs, promotions

import gtnrec
from gtnrec.evaluation.shop import AISLES, generate_shop
from gtnrec.fitting.cleaning import judge, trust_of_whole
from gtnrec.io.logs.read import read_log
from gtnrec.ranking.mix import Mix

pytestmark = pytest.mark.statistical

ORDERS = generate_shop(2000, SEED)[["customer_id", "product_id"]]
TRAIN, TEST = held_out(ORDERS)
PRODUCTS = np.sort(ORDERS["product_id"].unique())
RANDOM = np.random.default_rng(SEED)
BOTS = pd.DataFrame(
    {"customer_id": [f"bot{n // 15}" for n in range(6000)], "product_id": RANDOM.choice(PRODUCTS, 6000)}
)
# One product from each aisle.
ROAMER = pd.DataFrame({"customer_id": "roamer", "product_id": [*PRODUCTS[5 :: len(PRODUCTS) // len(AISLES)]]})
NOISY = pd.concat([TRAIN, BOTS, ROAMER])


@pytest.fixture(scope="module")
def cleaned():
    return gtnrec.fit(NOISY, **TINY)


def set_aside(model):
    return set(events(model.log.select_edges(model.state.trust < 0.2)))


def test_noise_is_set_aside_and_stays_seen(cleaned):
    assert len(set_aside(cleaned)) == cleaned.info()["set_aside"]
    assert len(set_aside(cleaned) & pairs(BOTS)) > 0.5 * len(BOTS)
    assert len(set_aside(cleaned) & pairs(TRAIN)) < 0.03 * len(TRAIN)
    assert not pairs(cleaned.recommend(k=600)) & pairs(NOISY)


def test_a_few_held_out_pairs_take_their_users_trust_and_many_are_judged():
    log = read_log(NOISY)[0]
    is_bot = np.char.startswith(log.users.ids.astype(str), "bot")[log.edge_user]
    trust, place = np.where(is_bot, 0.05, 0.95).astype(np.float32), np.arange(len(is_bot))

    is_held = place % 200 == 7
    found = trust_of_whole(log, log.select_edges(~is_held), trust[~is_held], SEED)
    np.testing.assert_array_equal(found[~is_held], trust[~is_held])
    assert found[is_held & is_bot].max() < 0.2
    assert found[is_held & ~is_bot].min() > 0.8

    is_held = place % 10 == 7
    found = trust_of_whole(log, log.select_edges(~is_held), trust[~is_held], SEED)
    np.testing.assert_array_equal(found, judge(log, SEED).trust)


def test_pairs_that_are_set_aside_still_count_as_popular(monkeypatch):
    fix_mix(monkeypatch, Mix({"paths": {"whole": 1.0}, "popularity": {"popularity": 0.1}}))
    model = gtnrec.fit(NOISY, **TINY)
    assert set_aside(model)
    assert np.corrcoef(model.ranker.scorer.bias, np.log(model.log.item_degree + 0.5))[0, 1] > 0.9999


def test_validation_counts_every_held_out_pair(cleaned):
    found, uncleaned = (
        cleaned.info()["validation"],
        gtnrec.fit(NOISY, clean=False, **TINY).info()["validation"],
    )
    for name in ("users", "pairs", "popularity_recall"):
        assert found[name] == uncleaned[name]


def test_a_user_whose_pairs_all_look_random_gets_a_list_from_them(cleaned):
    owners = cleaned.log.users.ids[cleaned.log.edge_user]
    trust = pd.Series(cleaned.state.trust).groupby(owners).mean().nsmallest(20)
    users = trust.index.tolist()
    assert trust.max() < 0.25
    lists = cleaned.recommend(users, k=10)
    assert lists.groupby("user_id")["item_id"].agg(frozenset).nunique() == len(users)
    for user in [*users[:3], "roamer"]:
        best = cleaned.recommend([user], k=1)["item_id"][0]
        assert cleaned.explain(user, best)["item_id"].nunique() >= 4


@pytest.mark.parametrize("log", [TRAIN, NOISY], ids=["clean", "with bots"])
def test_promotions_are_listed_as_they_are_without_cleaning(log):
    promoted, later = held_out(promotions(ORDERS))
    default, uncleaned = (
        gtnrec.fit(pd.concat([log, promoted]), clean=clean, **TINY) for clean in (None, False)
    )
    assert default.state.trust is None or len(set_aside(default) & pairs(promoted)) < 0.02 * len(promoted)
    assert default.evaluate(later)["recall"] > 0.9
    test = pd.concat([TEST, later])
    assert default.evaluate(test)["recall"] > 0.95 * uncleaned.evaluate(test)["recall"]


def test_a_launch_stays_in_an_update_and_the_old_noise_stays_out(cleaned, tmp_path):
    launch, later = held_out(promotions(ORDERS))
    cleaned.save(tmp_path / "shop.gtn")
    updated = gtnrec.update(gtnrec.load(tmp_path / "shop.gtn"), launch, quiet=True)
    assert len(set_aside(updated) & pairs(launch)) < 0.02 * len(launch)
    assert len(set_aside(updated) & set_aside(cleaned)) > 0.95 * len(set_aside(cleaned))
    assert updated.evaluate(later)["recall"] > 0.9


def test_items_that_look_like_bait_keep_their_pairs():
    promoted = promotions(ORDERS, share=0.15)
    log = pd.concat([NOISY, promoted])
    suspects = gtnrec.summarise_audit(gtnrec.audit(log, quiet=True, seed=SEED), "item_id").query("suspect")
    assert suspects["item_id"].str.startswith("promo").any()
    model = gtnrec.fit(log, **TINY)
    assert set_aside(model)
    assert len(set_aside(model) & pairs(promoted)) < 0.02 * len(promoted)


def test_a_bestseller_that_suits_every_taste_is_listed():
    fans = TRAIN["customer_id"].drop_duplicates()
    model = gtnrec.fit(
        pd.concat([NOISY, pd.DataFrame({"customer_id": fans[50:], "product_id": "bag"})]), **TINY
    )
    assert (model.recommend(fans[:50], k=10)["item_id"] == "bag").sum() > 40
