"""The default model's recall for users left out of training, after an update, and with repeat purchases."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import accuracy, command, files, fit, parser, report

import gtnrec
from gtnrec.io.logs.read import read_log
from gtnrec.evaluation.holdout import Holdout
from gtnrec.ranking.scorer import Lists, Scorer

K = 20
SHARE = 0.05  # of the test users who are left out, and of the events that come in an update


def as_table(log):
    times = {} if log.time is None else {"timestamp": pd.to_datetime(log.time, unit="us")}
    return pd.DataFrame({"user_id": log.users.ids[log.user], "item_id": log.items.ids[log.item], **times})


def recall(holdout, lists):
    return holdout.score([(slice(None), lists)], K).per_user["recall"][: len(holdout.users)].mean()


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
    """Each user who was left out comes as a guest, with their training items as the basket."""
    log, holdout = trained.log, Holdout.of(trained.log, read_log(test)[0]).known()
    chosen = np.random.default_rng(seed).permutation(len(holdout.users))[: int(SHARE * len(log.users))]
    holdout = holdout.select(np.sort(chosen))
    model = fit(log.select(~np.isin(log.user, holdout.users)), seed=seed)
    tables = (model.recommend(basket=log.items.ids[log.edges.row(user)], k=K) for user in holdout.users)
    lists = np.array([log.items.rows(table["item_id"]) for table in tables])
    found = {"trained_on": recall(holdout, trained.scorer.top_k(holdout.users, K))}
    found["from_basket"] = recall(holdout, Lists(lists, lists))
    for fallback in ("popular", "trending")[: 1 + (log.time is not None)]:
        found[fallback] = recall(holdout, model.ranker.lists(holdout.users, K, fallback=fallback))
    share = found["from_basket"] / found["trained_on"]
    report(data=name, run="left out", seed=seed, users=len(holdout.users), **found, share=share)


def repeats(name, model, whole_log):
    """The test is every later purchase by a known user, whether of an item that they had or not."""
    log, whole = model.log, read_log(whole_log)[0]
    later = as_table(whole.select(whole.time > log.time.max()))
    later = later[log.users.rows(later["user_id"]) >= 0]
    holdout = Holdout.of(log, read_log(later)[0])
    # Ties, and the rest of a short list, go to the more popular item.
    scorer = Scorer.of(log.edges, len(log.items), bias=(log.item_degree / (1 + len(log.users))).astype("f4"))
    counts = log.edges.with_values(np.diff(log.edge_starts, append=len(log))).select(holdout.users)
    most_bought = scorer.lists(scorer.queries(holdout.users)._replace(again=counts.value), K)
    for run, found in (
        ("most bought", holdout.score([(slice(None), most_bought)], K).means()),
        ("--include-seen", model.evaluate(later, K, include_seen=True)),
        ("unseen only", model.evaluate(later, K)),
    ):
        report(data=name, run=run, users=len(holdout.users), recall=found["recall"], ndcg=found["ndcg"])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["gowalla", "online-retail"])
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0])
    given = arguments.parse_args()
    for name in given.sets:
        train, test = files(given.data, name)
        for seed in given.seeds:
            with tempfile.TemporaryDirectory() as folder:
                model = update(name, read_log(train)[0], test, Path(folder), seed)
            left_out(name, model, test, seed)
            if (whole_log := given.data / name / "log.csv.gz").exists():
                repeats(name, model, whole_log)


if __name__ == "__main__":
    main()
