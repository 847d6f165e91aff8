"""Do ratings and quantities help as weights?"""

import numpy as np
import pandas as pd

import gtnrec

KEY = ["user_id", "item_id"]


def weights(given):
    data = given.data_set("ml-latest-small")
    ratings = pd.read_csv(data.folder / "ratings.csv").rename(
        columns={"userId": "user_id", "movieId": "item_id"}
    )
    train, test = (pd.read_csv(path).merge(ratings) for path in (data.train, data.test))
    tests = {"all": test[KEY], "rated_4_or_more": test.loc[test["rating"] >= 4, KEY]}
    yield from without_and_with(data.name, train.drop(columns="timestamp"), "rating", tests, given.seeds)

    data = given.data_set("online-retail")
    orders = pd.read_csv(data.folder / "log.csv.gz", dtype={"CustomerID": str})
    train = orders[orders["InvoiceDate"] < "2011-11-01"]
    yield from without_and_with(data.name, train, "Quantity", {"all": data.test}, given.seeds)


def without_and_with(name, train, column, tests, seeds):
    for used in ("none", column):
        models = [gtnrec.fit(train, weight_col=used, seed=seed, quiet=True) for seed in range(seeds)]
        recalls = {
            kind: np.mean([model.evaluate(test)["recall"] for model in models])
            for kind, test in tests.items()
        }
        yield {"data": name, "weights": used} | recalls
