"""Amazon Beauty's next-item task: SASRec beside the default, and the default with tied events shuffled."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

import gtnrec
from benchmarks.accuracy.fits import fitted_by_command
from gtnrec.evaluation.holdout import Holdout
from gtnrec.io.logs.read import read_log

METRICS = "recall", "ndcg", "mrr"


def beside_sasrec(given):
    """The run "epoch" times one. "trained" trains it to its best, and keeps its lists beside the data."""
    if given.sasrec is None:
        sys.exit("This needs --sasrec, the Python of an environment that has RecTools 0.19.")
    data, runs = given.data_set("beauty"), given.chosen(["epoch", "trained"])
    model, took, _ = fitted_by_command(data, device="cpu")
    if "epoch" in runs:
        epoch = json.loads(sasrec(given.sasrec, data.folder))["seconds"]
        yield {"run": "epoch", "seconds": epoch, "our_fit_in_epochs": took / epoch}
    if "trained" in runs:
        if not (lists := data.folder / "sasrec-lists.csv").exists():
            sasrec(given.sasrec, data.folder, "--lists", lists)
        test = read_log(data.test, known=model.log)[0]
        table = pd.read_csv(lists, dtype={"user_id": str}).pivot(
            index="user_id", columns="rank", values="item_id"
        )
        table = table.loc[test.users.ids.astype(str)]
        items = model.log.items.rows(table.to_numpy().ravel().tolist()).reshape(table.shape)
        found = Holdout.of(model.log, test).score([(slice(None), items)], table.shape[1]).means()
        yield {"run": "trained"} | {name: found[name] for name in METRICS}


def sasrec(python, *arguments):
    # Keeping freed memory is its best case: page faults would double its time.
    environment = os.environ | {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(8 << 30)}
    line = [python, Path(__file__).with_name("sasrec.py"), *arguments]
    return subprocess.check_output(line, stderr=subprocess.DEVNULL, env=environment)


def shuffled_ties(given):
    """The files keep no days, and sort a day's events by code. So each run of rising codes is shuffled.

    codes.csv has item_id and code. The runs hold every tie, and half of the neighbours that are not tied.
    """
    folder = given.data_set("beauty").folder
    names = "train", "baskets", "test"
    events = pd.concat(pd.read_csv(folder / f"{name}.csv")[["user_id", "item_id"]] for name in names)
    events = events.sort_values("user_id", kind="stable", ignore_index=True)
    code = events["item_id"].map(
        pd.read_csv(folder / "codes.csv", index_col="item_id", dtype={"code": str})["code"].rank()
    )
    rises = (code.diff() > 0) & (events["user_id"].diff() == 0)
    yield {
        "data": folder.name,
        "run": "rising codes",
        "share": rises.sum() / events["user_id"].duplicated().sum(),
    }
    events = events.assign(run=(~rises).cumsum()).sample(frac=1, random_state=0)
    events = events.sort_values("run", kind="stable").drop(columns="run")
    back = events.groupby("user_id").cumcount(ascending=False)
    model = gtnrec.fit(events.assign(timestamp=back.max() - back)[back > 1], quiet=True)
    found = model.evaluate(events[back == 0], 10, baskets=events[back == 1])
    yield {"data": folder.name, "run": "shuffled ties", **{name: found[name] for name in METRICS}}
