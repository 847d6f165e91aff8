"""Do the defaults hold on a dirty or unusual log? Each figure is Recall@20 for several seeds."""

from dataclasses import replace

import numpy as np
import pandas as pd
from common import files, fit, log_accuracy, parser, report

import gtnrec
from gtnrec.evaluation.noise import KINDS, add_noise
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
    return {"recall": float(np.mean(recalls)), "deviation": float(np.std(recalls, ddof=1))}


def stray_dates(data, seeds):
    train, test = files(data, "online-retail")
    clean = pd.read_csv(train, dtype=str)
    for name, mistype in ({"none": lambda times: times} | STRAYS).items():
        recalls = []
        for seed in seeds:
            log, rows = clean.copy(), clean.sample(frac=STRAY_SHARE, random_state=seed).index
            log.loc[rows, "timestamp"] = mistype(log.loc[rows, "timestamp"])
            recalls.append(gtnrec.fit(log, seed=seed, quiet=True).evaluate(test)["recall"])
        report(case="stray dates", strays=name, **spread(recalls))


def beside_no_clean(logs, **labels):
    """`logs` has a training log and a test log for each seed."""
    for clean in (None, False):
        models = ((fit(log, seed=seed, clean=clean), log, test) for seed, (log, test) in enumerate(logs))
        recalls = [log_accuracy(model, test)["recall"] for model, _, test in models]
        report(**labels, run="default" if clean is None else "--no-clean", **spread(recalls))


def planted_noise(data, seeds):
    clean, test = (read_log(path)[0] for path in files(data, "online-retail"))
    for kind in KINDS:
        beside_no_clean(
            [(add_noise(clean, kind, 0.3, seed)[0], test) for seed in seeds], case="noise", kind=kind
        )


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


def bestsellers(data, seeds):
    for kind in ("staples", "promotions", "launch"):
        beside_no_clean([shop_with_bestsellers(kind, seed) for seed in seeds], case="bestsellers", kind=kind)


def main():
    cases = {case.__name__: case for case in (stray_dates, planted_noise, bestsellers)}
    arguments = parser(__doc__)
    arguments.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    arguments.add_argument("--seeds", type=int, default=3)
    given = arguments.parse_args()
    for name in given.cases:
        cases[name](given.data, range(given.seeds))


if __name__ == "__main__":
    main()
