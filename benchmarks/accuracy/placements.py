"""Products that have not sold yet, and the audience of a campaign."""

import numpy as np
import pandas as pd

import gtnrec

CUTS, TEST_DAYS = ("2011-09-01", "2011-10-01", "2011-11-01"), 40
BESTSELLERS, MAILED = 60, 200


def new_items(given):
    """Each user's last purchase of an item with sales is held out too, to see what those items lose."""
    folder = given.data_set("beauty-new").folder
    train, test, items, new = (folder / f"{name}.csv" for name in ("train", "test", "items", "new"))
    model = gtnrec.fit(train, item_features=items, quiet=True)
    yield {"run": "catalogue in fit", "recall_among_new": model.evaluate(test, allow=new)["recall"]}
    model = gtnrec.update(gtnrec.fit(train, quiet=True), item_features=items, quiet=True)
    yield {"run": "catalogue in update", "recall_among_new": model.evaluate(test, allow=new)["recall"]}
    log = pd.read_csv(train)
    is_last = ~log.duplicated("user_id", keep="last") & log.duplicated("user_id")
    sold, new_ids = log[is_last], pd.read_csv(new)["item_id"]
    both = pd.concat([sold, pd.read_csv(test).sample(frac=is_last.mean(), random_state=0)])
    for run, catalogue in (("no catalogue", None), ("catalogue", items)):
        model = gtnrec.fit(log[~is_last], item_features=catalogue, quiet=True)
        yield {
            "run": run,
            "recall_of_sold": model.evaluate(sold)["recall"],
            "recall_among_sold": model.evaluate(sold, deny=new)["recall"],
            "recall_of_both": model.evaluate(both)["recall"],
            "new_share_of_lists": model.recommend(k=20)["item_id"].isin(new_ids).mean(),
        }


def audiences(given):
    """Buyers are known customers who take the item for the first time. No mailing goes to earlier buyers."""
    export = pd.read_csv(
        given.data_set("online-retail").folder / "log.csv.gz", dtype={"CustomerID": str, "StockCode": str}
    )
    export = export.dropna(subset="CustomerID")
    bought = export[export["Quantity"] > 0].rename(columns={"CustomerID": "user_id", "StockCode": "item_id"})
    ratios = []
    for cut in CUTS:
        model = gtnrec.fit(export[export["InvoiceDate"] < cut], quiet=True)
        end = str(pd.Timestamp(cut) + pd.Timedelta(days=TEST_DAYS))
        before, after = bought[bought["InvoiceDate"] < cut], bought[bought["InvoiceDate"].between(cut, end)]
        had, took = (set(zip(part["user_id"], part["item_id"], strict=True)) for part in (before, after))
        users, known = set(model.users), set(model.items["item_id"])
        buyers = {(user, item) for user, item in took - had if user in users and item in known}
        items = pd.Series(sorted(item for _, item in buyers)).value_counts().index[:BESTSELLERS]
        ours = model.audience(items, MAILED)
        found = len(buyers & set(zip(ours["user_id"], ours["item_id"], strict=True)))
        busiest = {}
        for measure, column in (("items", "item_id"), ("orders", "InvoiceNo")):
            ranked = (
                before.groupby("user_id")[column].nunique().sort_values(ascending=False, kind="stable").index
            )
            mailings = (
                [(user, item) for user in ranked if (user, item) not in had][:MAILED] for item in items
            )
            busiest[f"busiest_by_{measure}"] = sum(len(buyers.intersection(each)) for each in mailings)
        ratios.append(found / max(busiest.values()))
        yield {"run": "audience", "cut": cut, "buyers": found, **busiest, "ratio": ratios[-1]}
    yield {"run": "audience", "mean_ratio": float(np.mean(ratios))}
