"""The files, models and requests with which `features` times everything."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import gtnrec
from benchmarks.harness.data import as_table
from benchmarks.harness.generated import generate
from benchmarks.harness.yardstick import fitted_als
from gtnrec.adapters.implicit import GTN
from gtnrec.core import threads
from gtnrec.core.timeline import DAY
from gtnrec.io.logs.read import read_log

SIZES = {"tiny": (4000, 1000), "small": (150_000, 3000), "large": (1_000_000, 40_000)}  # pairs and items
DAYS = 365  # a log without times is taken to span so many
VISITS, BASKET, CANDIDATES, DENIED = 500, 3, 100, 50


class Visit(NamedTuple):
    """What one request is about, by id for us and by row for implicit."""

    user: object
    item: object
    basket: list
    candidates: list
    user_row: int
    item_row: int
    history: sparse.csr_matrix
    basket_row: sparse.csr_matrix
    candidate_rows: np.ndarray


class Shop:
    """It writes its files to the current folder."""

    @staticmethod
    def logs(name, given):
        """A training table and a test table: of a generated size, or of a data set."""
        if name in SIZES:
            return generate(*SIZES[name])
        data = given.data_set(name)
        log = data.log()
        return as_table(log), as_table(read_log(data.test, known=log)[0])

    def __init__(self, log, test):
        self.random = np.random.default_rng(0)
        is_new = self._last_day(log)
        tables = {"log": log[~is_new], "new": log[is_new], "test": test}
        items = pd.DataFrame({"item_id": tables["log"]["item_id"].unique()})
        tables["items"] = items.assign(
            price=self.random.lognormal(2, 1, len(items)), brand_id=self.random.integers(200, size=len(items))
        )
        for name, table in tables.items():
            table.to_parquet(f"{name}.parquet", index=False)
        fitted = gtnrec.fit("log.parquet", quiet=True)
        gtnrec.update(fitted, item_features="items.parquet", quiet=True).save("model.gtn")
        self.model = gtnrec.load("model.gtn")
        self.adapter, self.users, self.items = (
            GTN.of(self.model),
            self.model.users,
            self.model.log.items.index,
        )

        self.item_ids, self.matrix = self.items.to_numpy(), self.read("log")
        self.als = fitted_als(self.matrix)
        self.als.save("als.npz")
        sparse.save_npz("log.npz", self.matrix, compressed=False)

        self.denied_rows = np.arange(DENIED)
        Path("deny.txt").write_text("\n".join(map(str, self.items[self.denied_rows])))
        self.deny = self.model.filter("deny.txt")
        self.cheap_rows = self.items.get_indexer(tables["items"].query("price < 10")["item_id"])
        self._visits = [self._visit() for _ in range(VISITS)]
        pd.DataFrame({"user_id": self.users[0], "item_id": self._visits[0].candidates}).to_csv(
            "pairs.csv", index=False
        )

    def visits(self):
        return itertools.cycle(self._visits)

    def read(self, name):
        """One of the tables as implicit needs it, without the ids that the model lacks."""
        table = pd.read_parquet(f"{name}.parquet")
        user, item = self.users.get_indexer(table["user_id"]), self.items.get_indexer(table["item_id"])
        is_known = (user >= 0) & (item >= 0)
        ends = user[is_known].astype("i4"), item[is_known].astype("i4")
        return sparse.csr_matrix(
            (np.ones(len(ends[0]), "f4"), ends), (len(self.users), len(self.items))
        ).sign()

    def accuracy(self):
        """Both sides' Recall@20, by one formula."""
        test = self.read("test")
        tested = np.flatnonzero(test.getnnz(1))
        with threads.serial_blas():
            models = {"recall": self.adapter, "implicit_recall": self.als}
            lists = {
                name: model.recommend(tested, self.matrix[tested], 20)[0] for name, model in models.items()
            }
        return {
            name: float(np.mean(test[tested[:, None], items].sum(1) / test[tested].sum(1)))
            for name, items in lists.items()
        }

    def _last_day(self, log):
        """Whether each row is of it. Where times are only positions, a day's share is drawn at random."""
        if "timestamp" in log:
            age = (log["timestamp"].max() - log["timestamp"]).dt.as_unit("us").astype("int64")
            if age.max() > 30 * DAY:
                return (age < DAY).to_numpy()
        return self.random.random(len(log)) < 1 / DAYS

    def _visit(self):
        user = int(self.random.integers(len(self.users)))
        rows = self.random.choice(len(self.items), CANDIDATES, replace=False)
        ids, basket = self.items[rows].tolist(), np.sort(rows[:BASKET])
        return Visit(
            user=self.users[[user]].item(),
            item=ids[0],
            basket=ids[:BASKET],
            candidates=ids,
            user_row=user,
            item_row=int(rows[0]),
            history=self.matrix[user],
            basket_row=sparse.csr_matrix((np.ones(BASKET, "f4"), basket, [0, BASKET]), (1, len(self.items))),
            candidate_rows=rows,
        )
