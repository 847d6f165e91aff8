"""Time, memory and accuracy of `gtnrec fit` on generated power-law logs with planted tastes."""

import argparse
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from common import command, fit, report

import gtnrec
from gtnrec.fitting.memory import estimate
from gtnrec.settings import FitOptions

ROWS_A_USER, ROWS_AN_ITEM = 50, 250
TASTES, CARELESS = 100, 0.2
TEST_USERS = 5000


def draw(random, user, items, tastes):
    """Item i is in aisle i % TASTES, and its odds fall as i^-0.6. A user keeps to two aisles, mostly."""
    item = (items * random.random(len(user)) ** 2.5).astype(np.int32)
    aisle = tastes[user, random.integers(2, size=len(user), dtype=np.int8)]
    return np.where(random.random(len(user)) < CARELESS, item, item - item % TASTES + aisle)


def generate(rows, path):
    """Write `rows` distinct pairs as Parquet, and return further pairs of some users to test on."""
    random, users, items = np.random.default_rng(0), rows // ROWS_A_USER, rows // ROWS_AN_ITEM
    tastes, activity = random.integers(TASTES, size=(users, 2), dtype=np.int32), 1 + random.pareto(2, users)
    keys = np.zeros(0, np.int64)
    while missing := rows - len(keys):
        user = np.repeat(np.arange(users), random.multinomial(missing, activity / activity.sum()))
        keys = np.sort(
            np.concatenate([keys, user * items + draw(random, user, items, tastes)]), kind="stable"
        )
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
    user = np.repeat(np.arange(min(users, TEST_USERS)), 10)
    test = np.setdiff1d(
        user * items + draw(random, user, items, tastes),
        keys[: np.searchsorted(keys, len(user) * items // 10)],
    )
    random.shuffle(keys)
    train, test = (pd.DataFrame({"user_id": x // items, "item_id": x % items}) for x in (keys, test))
    duckdb.from_df(train).write_parquet(str(path))
    return test


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--millions", nargs="+", type=int, default=[1, 10])
    arguments.add_argument("--effort", default="normal")
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log, saved = Path(folder, "log.parquet"), Path(folder, "model.gtn")
        for millions in given.millions:
            test = generate(millions * 10**6, log)
            took, memory = command("fit", log, "-o", saved, "--effort", given.effort)
            model = gtnrec.load(saved)
            popular = fit(model.log, model="popularity")
            estimated = sum(estimate(model.log, FitOptions(recipe="auto", effort=given.effort))) / 1e9
            report(
                millions=millions,
                effort=given.effort,
                seconds=took,
                peak_gb=memory,
                estimated_gb=estimated,
                recall=model.evaluate(test)["recall"],
                popularity_recall=popular.evaluate(test)["recall"],
            )


if __name__ == "__main__":
    main()
