"""The default model's recall for users left out of training, after an update, and with repeat purchases."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import accuracy, command, files, parser, report

import gtnrec
from gtnrec.core.rows import Rows
from gtnrec.core.timeline import DAY
from gtnrec.evaluation.holdout import Holdout
from gtnrec.io.logs.read import read_log
from gtnrec.ranking.scorer import Queries

K = 20
SHARE = 0.05  # of the events come in an update
LEFT_OUT = 10  # one user in so many
MONTHS = "2011-07", "2011-09", "2011-11"  # at which Online Retail is cut


def as_table(log):
    times = {} if log.time is None else {"timestamp": pd.to_datetime(log.time, unit="us")}
    return pd.DataFrame({"user_id": log.users.ids[log.user], "item_id": log.items.ids[log.item], **times})


def update(name, log, test, folder, seed):
    """The slice is the newest events, or random ones in a log without times. Times are of whole commands."""
    order = np.random.default_rng(seed).random(len(log)) if log.time is None else log.time
    table, new = as_table(log), order > np.quantile(order, 1 - SHARE)
    for part, rows in (("all", table), ("old", table[~new]), ("new", table[new])):
        rows.to_csv(folder / f"{part}.csv", index=False)
    stale, updated, refit = (folder / f"{each}.gtn" for each in ("stale", "updated", "refit"))
    command("fit", folder / "old.csv", "-o", stale, "--quiet", "--seed", seed)
    whole = command("fit", folder / "all.csv", "-o", refit, "--quiet", "--seed", seed)[0]
    took = command("update", stale, folder / "new.csv", "-o", updated, "--quiet")[0]
    found = {path.stem: accuracy(path, test)["recall"] for path in (stale, updated, refit)}
    closed = (found["updated"] - found["stale"]) / (found["refit"] - found["stale"])
    cost = {"update_seconds": took, "refit_seconds": whole, "time_share": took / whole}
    report(data=name, run="update", seed=seed, **found, gap_closed=closed, **cost)
    return gtnrec.load(refit)


def left_out(name, trained, test, seed):
    """Each user who was left out comes as a guest, with their training events as the basket."""
    table, test = as_table(trained.log), as_table(read_log(test)[0])
    users = np.random.default_rng(seed).permutation(test["user_id"].unique())[
        : len(trained.users) // LEFT_OUT
    ]
    is_out, test = table["user_id"].isin(users), test[test["user_id"].isin(users)]
    model = gtnrec.fit(table[~is_out], seed=seed, quiet=True)
    found = {"trained_on": trained.evaluate(test), "from_basket": model.evaluate(test, baskets=table[is_out])}
    found = {way: metrics["recall"] for way, metrics in found.items()}
    share = found["from_basket"] / found["trained_on"]
    report(data=name, run="left out", seed=seed, users=len(users), **found, share=share)


def repeats(name, model, whole):
    """The test is every later purchase by a known user, whether of an item that they had or not."""
    log, later = model.log, as_table(whole.select(whole.time > model.log.time.max()))
    later = later[log.users.rows(later["user_id"]) >= 0]
    holdout = Holdout.of(log, read_log(later)[0])
    # Ties, and the rest of a short list, go to the more popular item.
    counts = log.edges.with_values(np.diff(log.edge_starts, append=len(log)) * (1.0 + len(log.users)))
    users = len(holdout.users)
    queries = Queries(np.zeros((users, 0), "f4"), Rows.empty(users), counts.select(holdout.users))
    most_bought = model.ranker.fallback("popular").top_k(queries, K).items
    for run, found in (
        ("most bought", holdout.score([(slice(None), most_bought)], K).means()),
        ("--include-seen", model.evaluate(later, K, include_seen=True)),
        ("unseen only", model.evaluate(later, K)),
    ):
        report(data=name, run=run, users=users, recall=found["recall"], ndcg=found["ndcg"])


def cut(whole, month):
    """The log before a month, and known users' first purchases of known items in the 38 days after that."""
    start = pd.Timestamp(month).value // 1000
    log = whole.without(whole.time >= start)
    later = as_table(whole.select((whole.time >= start) & (whole.time < start + 38 * DAY)))
    user, item = log.users.rows(later["user_id"]), log.items.rows(later["item_id"])
    is_new = (user >= 0) & (item >= 0) & ~log.edges.holds(np.maximum(user, 0), item)
    return log, later.loc[is_new, ["user_id", "item_id"]]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["gowalla", *MONTHS])
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0])
    given = arguments.parse_args()
    whole = read_log(given.data / "online-retail/log.csv.gz")[0]
    for name in given.sets:
        if name == "gowalla":
            train, test = files(given.data, name)
            log = read_log(train)[0]
        else:
            log, test = cut(whole, name)
        for seed in given.seeds:
            with tempfile.TemporaryDirectory() as folder:
                model = update(name, log, test, Path(folder), seed)
            left_out(name, model, test, seed)
        if name == MONTHS[-1]:
            repeats(name, model, whole)


if __name__ == "__main__":
    main()
