"""Small logs that several test files use."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd

from gtnrec.evaluation.shop import generate_shop
from gtnrec.fitting import mixes
from gtnrec.models.specs import MODELS

# `make test-seeds` runs the statistical tests with 20 values of this, for logs and fits alike.
SEED = int(os.environ.get("GTNREC_TEST_SEED", "0"))
TINY = {"quiet": True, "dim": 32, "epochs": 3, "seed": SEED}
POPULARITY = {"quiet": True, "model": "popularity"}


def shop_split(customers=400):
    """A generated shop without its times, and a random fifth of its rows held out."""
    return held_out(generate_shop(customers, SEED).drop(columns="timestamp"))


def held_out(orders):
    test = orders.sample(frac=0.2, random_state=SEED)
    return orders.drop(test.index), test


def promotions(orders, share=0.4):
    """Twelve more products, each bought by this share of the customers, whatever their tastes."""
    customers = orders["customer_id"].unique()
    customer, product = np.nonzero(np.random.default_rng(SEED).random((len(customers), 12)) < share)
    return pd.DataFrame({"customer_id": customers[customer], "product_id": [f"promo{n}" for n in product]})


def frame(*rows, columns=("user_id", "item_id")):
    return pd.DataFrame(rows, columns=list(columns))


def pairs(table):
    return set(zip(table.iloc[:, 0], table.iloc[:, 1], strict=True))


def events(log):
    """A log's events as (user id, item id), in its order."""
    return list(zip(log.users.ids[log.user].tolist(), log.items.ids[log.item].tolist(), strict=True))


def times(log):
    return [str(time) for time in pd.to_datetime(log.time, unit="us")]


def assert_same_lists(model, other, **how):
    pd.testing.assert_frame_equal(model.recommend(**how), other.recommend(**how), check_exact=True)


def shrink_recipe(patch, recipe, **settings):
    """Make a recipe small for every model that has it."""
    for name, spec in MODELS.items():
        if spec.recipes.get(recipe):
            recipes = spec.recipes | {recipe: replace(spec.recipes[recipe], **settings)}
            patch.setitem(MODELS, name, replace(spec, recipes=recipes))


def fix_mix(patch, mix):
    """Make the auto recipe take this mix, whatever validation says."""
    fit_mix = mixes.fit_mix
    patch.setattr(mixes, "fit_mix", lambda *given, **named: (mix, fit_mix(*given, **named)[1]))


def catalogue_of(orders):
    """A generated shop's products, with a title, a brand, a kind, tags, a price, stock and a date."""
    items = orders[["product_id", "product_name"]].drop_duplicates("product_id").sort_values("product_id")
    items = items.set_axis(["product_id", "title"], axis=1).reset_index(drop=True)
    brand_and_kind, number = items["title"].str.split(" ", n=1), np.arange(len(items))
    return items.assign(
        brand=brand_and_kind.str[0],
        kind=brand_and_kind.str[1],
        tags=np.array(["gift|sale", "sale", "eco|gift", "", "eco"])[number % 5],
        price=number % 20 + 0.99,
        in_stock=np.where(number % 3, "yes", "no"),
        added=(pd.Timestamp("2024-01-01 12:00") + pd.to_timedelta(number % 60, unit="D")).astype(str),
    )
