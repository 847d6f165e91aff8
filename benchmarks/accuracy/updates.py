"""The default model's recall for users left out of training, after an update, and with repeat purchases."""

import numpy as np
import pandas as pd

import gtnrec
from benchmarks.harness.data import as_table
from gtnrec.core.rows import Rows
from gtnrec.core.timeline import DAY
from gtnrec.evaluation.holdout import Holdout
from gtnrec.io.logs.read import read_log
from gtnrec.ranking.scorer import Queries

K = 20
SHARE = 0.05  # of the events come in an update
LEFT_OUT = 10  # one user in so many
MONTHS = "2011-07", "2011-09", "2011-11"  # at which Online Retail is cut


def update(log, refit, test, seed):
    """The slice is the newest events, or random ones in a log without times."""
    order = np.random.default_rng(seed).random(len(log)) if log.time is None else log.time
    table, is_new = as_table(log), order > np.quantile(order, 1 - SHARE)
    stale = gtnrec.fit(table[~is_new], seed=seed, quiet=True)
    models = {"stale": stale, "updated": gtnrec.update(stale, table[is_new], quiet=True), "refit": refit}
    found = {name: model.evaluate(test)["recall"] for name, model in models.items()}
    return found | {"gap_closed": (found["updated"] - found["stale"]) / (found["refit"] - found["stale"])}


def left_out(trained, test, seed):
    """Each user who was left out comes as a guest, with their training events as the basket."""
    table, test = as_table(trained.log), as_table(read_log(test)[0])
    users = np.random.default_rng(seed).permutation(test["user_id"].unique())[
        : len(trained.users) // LEFT_OUT
    ]
    is_out, test = table["user_id"].isin(users), test[test["user_id"].isin(users)]
    model = gtnrec.fit(table[~is_out], seed=seed, quiet=True)
    found = {"trained_on": trained.evaluate(test), "from_basket": model.evaluate(test, baskets=table[is_out])}
    found = {way: metrics["recall"] for way, metrics in found.items()}
    return found | {"users": len(users), "share": found["from_basket"] / found["trained_on"]}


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
        yield {"data": name, "run": run, "users": users, "recall": found["recall"], "ndcg": found["ndcg"]}


def cut(whole, month):
    """The log before a month, and known users' first purchases of known items in the 38 days after that."""
    start = pd.Timestamp(month).value // 1000
    log = whole.without(whole.time >= start)
    later = as_table(whole.select((whole.time >= start) & (whole.time < start + 38 * DAY)))
    user, item = log.users.rows(later["user_id"]), log.items.rows(later["item_id"])
    is_new = (user >= 0) & (item >= 0) & ~log.edges.holds(np.maximum(user, 0), item)
    return log, later.loc[is_new, ["user_id", "item_id"]]


def updates(given):
    whole = read_log(given.data_set("online-retail").folder / "log.csv.gz")[0]
    for name in given.sets or ("gowalla", *MONTHS):
        log, test = (
            cut(whole, name) if name in MONTHS else (given.data_set(name).log(), given.data_set(name).test)
        )
        for seed in range(given.seeds):
            model = gtnrec.fit(as_table(log), seed=seed, quiet=True)
            yield {"data": name, "run": "update", "seed": seed} | update(log, model, test, seed)
            yield {"data": name, "run": "left out", "seed": seed} | left_out(model, test, seed)
        if name == MONTHS[-1]:
            yield from repeats(name, model, whole)
