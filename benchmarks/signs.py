"""Real signs of liking and regret: what weights do, and whether low reliability marks regretted pairs."""

import numpy as np
import pandas as pd
from common import accuracy, parser, report
from sklearn.metrics import roc_auc_score

import gtnrec

NAMES = {"userId": "user_id", "movieId": "item_id", "CustomerID": "user_id", "StockCode": "item_id"}
KEY = ["user_id", "item_id"]


def weights(name, train, column, tests):
    for used in ("none", column):
        models = [gtnrec.fit(train, weight_col=used, seed=seed, quiet=True) for seed in range(3)]
        recalls = {
            kind: np.mean([accuracy(model, test)["recall"] for model in models])
            for kind, test in tests.items()
        }
        report(data=name, weights=used, **recalls)


def regret(name, log, regretted):
    table = gtnrec.audit(log, quiet=True)
    bad = pd.MultiIndex.from_frame(table[KEY]).isin(pd.MultiIndex.from_frame(regretted[KEY]))
    scores = {column: roc_auc_score(~bad, table[column]) for column in ("reliability", "trend_weight")}
    flagged = {
        "regretted_flagged": table["suspect"][bad].mean(),
        "others_flagged": table["suspect"][~bad].mean(),
    }
    report(data=name, regretted_share=bad.mean(), **scores, **flagged)


def main():
    data = parser(__doc__).parse_args().data
    ratings = pd.read_csv(data / "ml-latest-small/ratings.csv").rename(columns=NAMES)
    train, test = (
        pd.read_csv(data / f"ml-latest-small/{part}.csv").merge(ratings) for part in ("train", "test")
    )
    tests = {"all": test[KEY], "rated_4_or_more": test.loc[test["rating"] >= 4, KEY]}
    weights("ml-latest-small", train.drop(columns="timestamp"), "rating", tests)
    regret("ml-latest-small", ratings, ratings[ratings["rating"] <= 2])

    orders = pd.read_csv(data / "online-retail/log.csv.gz", dtype={"CustomerID": str}).rename(columns=NAMES)
    test = pd.read_csv(data / "online-retail/test.csv", dtype=str)
    weights("online-retail", orders[orders["InvoiceDate"] < "2011-11-01"], "Quantity", {"all": test})
    regret("online-retail", orders, orders[orders["Quantity"] < 0])


if __name__ == "__main__":
    main()
