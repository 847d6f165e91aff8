"""The public data sets, and the task that each one poses. docs/benchmarks.md gives their sources."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gtnrec.io.logs.read import read_log

SHORT_LISTS = "beauty", "ml-1m", "tafeng", "retail-cart"  # are scored at 10, and the others at 20
WITH_REPEATS = "diginetica", "yoochoose", "tafeng", "retail-cart"
STATIC = "gowalla", "yelp2018", "ml-latest-small"
ORDERED = "beauty", "ml-1m", *WITH_REPEATS, "online-retail", "movietweetings"


@dataclass(frozen=True)
class DataSet:
    folder: Path

    @property
    def name(self):
        return self.folder.name

    @property
    def train(self):
        return next(self.folder.glob("train.*"))

    @property
    def test(self):
        return next(self.folder.glob("test.*"))

    def log(self):
        return read_log(self.train)[0]

    def matrix(self):
        log = self.log()
        return log.edges.matrix(len(log.items))

    def accuracy(self, model):
        baskets = self.folder / "baskets.csv"
        found = model.evaluate(
            self.test,
            10 if self.name in SHORT_LISTS else 20,
            include_seen=self.name in WITH_REPEATS,
            baskets=baskets if baskets.exists() else None,
        )
        return {name: found[name] for name in ("recall", "ndcg", "mrr")}


def as_table(log):
    times = {} if log.time is None else {"timestamp": pd.to_datetime(log.time, unit="us")}
    return pd.DataFrame({"user_id": log.users.ids[log.user], "item_id": log.items.ids[log.item], **times})
