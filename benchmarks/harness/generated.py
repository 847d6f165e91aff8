"""Logs of any size, with power-law users and items and planted tastes."""

import numpy as np
import pandas as pd

ROWS_A_USER, ROWS_AN_ITEM = 50, 250
TASTES, CARELESS = 100, 0.2
TEST_USERS = 5000


def generate(rows, items=None):
    """A table of so many distinct pairs in random order, and one of some users' further pairs to test on."""
    random, users, items = np.random.default_rng(0), rows // ROWS_A_USER, items or rows // ROWS_AN_ITEM
    tastes, activity = random.integers(TASTES, size=(users, 2), dtype=np.int32), 1 + random.pareto(2, users)
    keys = np.zeros(0, np.int64)
    while missing := rows - len(keys):
        user = np.repeat(np.arange(users), random.multinomial(missing, activity / activity.sum()))
        keys = np.sort(
            np.concatenate([keys, user * items + _draw(random, user, items, tastes)]), kind="stable"
        )
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
    user = np.repeat(np.arange(min(users, TEST_USERS)), 10)
    test = np.setdiff1d(
        user * items + _draw(random, user, items, tastes),
        keys[: np.searchsorted(keys, len(user) * items // 10)],
    )
    random.shuffle(keys)
    return [pd.DataFrame({"user_id": each // items, "item_id": each % items}) for each in (keys, test)]


def _draw(random, user, items, tastes):
    """Item i is in aisle i % TASTES, and its odds fall as i^-0.6. A user keeps to two aisles, mostly."""
    item = (items * random.random(len(user)) ** 2.5).astype(np.int32)
    aisle = tastes[user, random.integers(2, size=len(user), dtype=np.int8)]
    return np.where(random.random(len(user)) < CARELESS, item, item - item % TASTES + aisle)
