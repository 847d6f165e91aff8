"""Do the defaults hold on a dirty or unusual log? Each figure is Recall@20 for several seeds."""

from dataclasses import replace

import numpy as np
import pandas as pd

import gtnrec
from benchmarks.harness.models import fit, log_accuracy
from gtnrec.evaluation.shop import generate_shop
from gtnrec.io.logs.read import read_log

STRAY_SHARE = 1e-4
STRAYS = {
    "a year late": lambda times: times.str.replace("2011-", "2012-").str.replace("2010-", "2012-"),
    "a year early": lambda times: times.str.replace("2010-", "2009-").str.replace("2011-", "2009-"),
    "9999": lambda times: "9999-12-31 00:00:00",
    "1970": lambda times: "1970-01-01 00:00:00",
}


def spread(recalls):
    return {"recall": float(np.mean(recalls)), "deviation": float(np.std(recalls))}


def stray_dates(given):
    data = given.data_set("online-retail")
    clean = pd.read_csv(data.train, dtype=str)
    for name, mistype in ({"none": lambda times: times} | STRAYS).items():
        recalls = []
        for seed in range(given.seeds):
            log, rows = clean.copy(), clean.sample(frac=STRAY_SHARE, random_state=seed).index
            log.loc[rows, "timestamp"] = mistype(log.loc[rows, "timestamp"])
            recalls.append(gtnrec.fit(log, seed=seed, quiet=True).evaluate(data.test)["recall"])
        yield {"strays": name, **spread(recalls)}


def shop_with_bestsellers(kind, seed):
    """A generated shop with twelve more products that sell regardless of taste, split at random."""
    orders, random = generate_shop(3000, seed), np.random.default_rng(seed)
    first, last = orders["timestamp"].min(), orders["timestamp"].max()
    share, part_of_span = {"staples": (0.7, 1.0), "promotions": (0.4, 1.0), "launch": (0.4, 0.1)}[kind]
    customers = orders["customer_id"].unique()
    customer, product = np.nonzero(random.random((len(customers), 12)) < share)
    extra = pd.DataFrame({"customer_id": customers[customer], "product_id": [f"{kind}{n}" for n in product]})
    extra["timestamp"] = last - (last - first) * part_of_span * pd.Series(random.random(len(extra)))
    log = read_log(pd.concat([orders[list(extra)], extra]))[0]
    held = random.random(len(log.edge_item)) < 0.2
    return log.select_edges(~held), replace(log.select_edges(held), time=None)


def bestsellers(given):
    for kind in ("staples", "promotions", "launch"):
        logs = [shop_with_bestsellers(kind, seed) for seed in range(given.seeds)]
        for run, clean in (("default", None), ("--no-clean", False)):
            recalls = [
                log_accuracy(fit(log, seed=seed, clean=clean), test)["recall"]
                for seed, (log, test) in enumerate(logs)
            ]
            yield {"kind": kind, "run": run} | spread(recalls)
