"""Small logs that several test files use."""

import pandas as pd

from gtnrec.data.shop import generate_shop

TINY = {"quiet": True, "dim": 32, "epochs": 3}


def shop_split(customers=400):
    """A generated shop without its times, and a random fifth of its rows held out."""
    orders = generate_shop(customers).drop(columns="timestamp")
    test = orders.sample(frac=0.2, random_state=0)
    return orders.drop(test.index), test


def frame(*rows, columns=("user_id", "item_id")):
    return pd.DataFrame(rows, columns=list(columns))


def pairs(table):
    return set(zip(table.iloc[:, 0], table.iloc[:, 1], strict=True))
