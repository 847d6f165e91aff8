"""New items, audiences, the cost of conditions and caps, a large catalogue, and the time of `compare`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import command, files, report, run_chosen, seconds

import gtnrec

CUTS, TEST_DAYS = ("2011-09-01", "2011-10-01", "2011-11-01"), 40
BESTSELLERS, MAILED = 60, 200
SHAPES = (
    {},
    {"where": ["price<10", "category_id!=3"]},
    {"max_per": {"brand_id": 1}},
    {"max_per": {"category_id": 2}},
    {"max_per": {"aisle_id": 1}},
    {"max_per": {"category_id": 2, "brand_id": 1}},
    {"variety": 0.3},
)


def new_items(data):
    """Each user's last purchase of an item with sales is held out too, to see what those items lose."""
    folder = data / "beauty-new"
    train, test, items, new = (folder / f"{name}.csv" for name in ("train", "test", "items", "new"))
    model = gtnrec.fit(train, item_features=items, quiet=True)
    report(run="catalogue in fit", recall_among_new=model.evaluate(test, allow=new)["recall"])
    model = gtnrec.update(gtnrec.fit(train, quiet=True), item_features=items, quiet=True)
    report(run="catalogue in update", recall_among_new=model.evaluate(test, allow=new)["recall"])
    log = pd.read_csv(train)
    is_last = ~log.duplicated("user_id", keep="last") & log.duplicated("user_id")
    sold, new_ids = log[is_last], pd.read_csv(new)["item_id"]
    both = pd.concat([sold, pd.read_csv(test).sample(frac=is_last.mean(), random_state=0)])
    for run, catalogue in (("no catalogue", None), ("catalogue", items)):
        model = gtnrec.fit(log[~is_last], item_features=catalogue, quiet=True)
        report(
            run=run,
            recall_of_sold=model.evaluate(sold)["recall"],
            recall_among_sold=model.evaluate(sold, deny=new)["recall"],
            recall_of_both=model.evaluate(both)["recall"],
            new_share_of_lists=model.recommend(k=20)["item_id"].isin(new_ids).mean(),
        )


def audiences(data):
    """Buyers are known customers who take the item for the first time. No mailing goes to earlier buyers."""
    export = pd.read_csv(data / "online-retail" / "log.csv.gz", dtype={"CustomerID": str, "StockCode": str})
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
        report(run="audience", cut=cut, buyers=found, **busiest, ratio=ratios[-1])
    report(run="audience", mean_ratio=float(np.mean(ratios)))


def conditions(data):
    """Categories are clusters of the item vectors, so that a user's best items share few of them."""
    from sklearn.cluster import MiniBatchKMeans

    for name in ("online-retail", "gowalla"):
        model, random = gtnrec.fit(files(data, name)[0], quiet=True), np.random.default_rng(0)
        items = model.items[["item_id"]].assign(price=random.lognormal(2, 1, len(model.items)))
        for column, count in (("aisle_id", 8), ("category_id", 40), ("brand_id", 500)):
            items[column] = MiniBatchKMeans(count, random_state=0).fit_predict(
                model.ranker.directions[:, :64]
            )
        model, users = gtnrec.update(model, item_features=items, quiet=True), model.users[:200]

        report_ratios(name, model, users)


def report_ratios(name, model, users):
    """The kinds of list take turns, so that a busy moment of the machine favours none."""

    def times(how):
        one = seconds(lambda: [model.recommend([user], **how) for user in users]) / len(users)
        return one, seconds(lambda: model.recommend(model.users[:5000], **how))

    rounds = np.array([[times(how) for how in SHAPES] for _ in range(9)])
    report(data=name, run="plain", one_user_ms=1e3 * float(np.median(rounds[:, 0, 0])))
    for how, (one, many) in zip(SHAPES[1:], np.median(rounds / rounds[:, :1], 0)[1:].tolist(), strict=True):
        report(data=name, run=str(how), one_user_ratio=one, many_users_ratio=many)


def large_catalogue(data):
    """Beauty's model takes in more and more titles, each of them nine words drawn from its own."""
    folder, random = data / "beauty-new", np.random.default_rng(0)
    words = pd.read_csv(folder / "items.csv")["title"].dropna().str.split().explode().to_numpy()
    with tempfile.TemporaryDirectory() as scratch:
        model, later, table = (Path(scratch, name) for name in ("model.gtn", "later.gtn", "items.csv"))
        command("fit", folder / "train.csv", "--item-features", folder / "items.csv", "-o", model, "--quiet")
        for count in (250_000, 500_000, 1_000_000):
            titles = map(" ".join, random.choice(words, (count, 9)))
            pd.DataFrame({"item_id": 10**6 + np.arange(count), "title": titles}).to_csv(table, index=False)
            took, memory = command("update", model, "--item-features", table, "-o", later, "--quiet")
            report(
                run="catalogue",
                titles=count,
                seconds=took,
                peak_gb=memory,
                file_gb=later.stat().st_size / 1e9,
            )


def comparison(data):
    with tempfile.TemporaryDirectory() as scratch:
        for log, options in (
            (data / "ml-latest-small" / "ratings.csv", ()),
            (data / "online-retail" / "log.csv.gz", ("--cut", "2011-11-01")),
            (data / "gowalla" / "train.txt", ()),
        ):
            fit, _ = command("fit", log, "-o", Path(scratch, "model.gtn"), "--quiet")
            took, memory = command("compare", log, *options, "-o", Path(scratch, "report.html"), "--quiet")
            report(data=log.parent.name, run="compare", seconds=took, fits=took / fit, peak_gb=memory)


if __name__ == "__main__":
    run_chosen(__doc__, new_items, audiences, conditions, large_catalogue, comparison)
