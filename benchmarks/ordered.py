"""The default on logs with an order: its accuracy and time, what each signal adds, and SASRec beside it."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pandas as pd
from common import command, fit, parser, report, yardstick_seconds

import gtnrec
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting import auto
from gtnrec.fitting.compile import Built
from gtnrec.io.logs.read import read_log
from gtnrec.signals.inputs import Inputs


class Task(NamedTuple):
    k: int
    include_seen: bool = False


# Each is a folder with train.csv and test.csv, and with baskets.csv if the requests have baskets.
TASKS = {
    "beauty": Task(10),
    "ml-1m": Task(10),
    "diginetica": Task(20, include_seen=True),
    "yoochoose": Task(20, include_seen=True),
    "tafeng": Task(10, include_seen=True),
    "retail-cart": Task(10, include_seen=True),
    "online-retail": Task(20),
    "movietweetings": Task(20),
}
GROUPS = {
    "transitions": {"next_step", "later_steps"},
    "next_vectors": {"next_vectors"},
    "together": {"together", "together_ease"},
    "repurchase": {"repurchase"},
    "trend": {"trend", "age"},
}
METRICS = "recall", "ndcg", "mrr"


def train_file(folder):
    return next(folder.glob("train.csv*"))


def accuracy(model, folder):
    task, baskets = TASKS[folder.name], folder / "baskets.csv"
    found = model.evaluate(
        folder / "test.csv", **task._asdict(), baskets=baskets if baskets.exists() else None
    )
    return {name: found[name] for name in METRICS}


def whole_fits(given):
    yardstick = yardstick_seconds(given.data)
    report(run="yardstick", seconds=yardstick)
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "model.gtn")
        for folder in (given.data / name for name in given.sets):
            took, memory = command("fit", train_file(folder), "-o", saved, "--quiet", "--device", "cpu")
            cost = {"seconds": took, "yardsticks": took / yardstick, "peak_gb": memory}
            model = gtnrec.load(saved, memory_map=False)
            report(data=folder.name, run="default", **accuracy(model, folder), **cost)
            if folder.name == "beauty" and given.sasrec:
                beside_sasrec(model, folder, took, *given.sasrec)


def beside_sasrec(model, folder, took, python, lists):
    line = [python, Path(__file__).with_name("sasrec.py"), folder]
    # Keeping freed memory is its best case: page faults would double its time.
    environment = os.environ | {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(8 << 30)}
    epoch = json.loads(subprocess.check_output(line, stderr=subprocess.DEVNULL, env=environment))["seconds"]
    test = read_log(folder / "test.csv", known=model.log)[0]
    table = pd.read_csv(lists, dtype={"user_id": str}).pivot(
        index="user_id", columns="rank", values="item_id"
    )
    table = table.loc[test.users.ids.astype(str)]
    items = model.log.items.rows(table.to_numpy().ravel().tolist()).reshape(table.shape)
    found = Holdout.of(model.log, test).score([(slice(None), items)], table.shape[1]).means()
    scores = {name: found[name] for name in METRICS}
    report(data=folder.name, run="sasrec", **scores, epoch_seconds=epoch, our_fit_in_epochs=took / epoch)


def ablation(folder):
    """Each group of signals is left out in turn, and the mixes are fitted again on validation."""
    log, without, fit_mixes = read_log(train_file(folder))[0], {}, auto.fit_mixes

    def also_without_each(signals, *others):
        for name, group in GROUPS.items():
            rest = [signal for signal in signals if signal.name not in group]
            if len(rest) < len(signals) and (name != "repurchase" or TASKS[folder.name].include_seen):
                without[name] = fit_mixes(rest, *others)
        return fit_mixes(signals, *others)

    with mock.patch.object(auto, "fit_mixes", also_without_each):
        model = fit(log)
    report(data=folder.name, run="all", **accuracy(model, folder))
    state = model.state
    for name, mixes in without.items():
        built = Built(Inputs.of(log, state.trust), state.signals, mixes.usual, next_mix=mixes.next)
        report(
            data=folder.name,
            run=f"no {name}",
            **accuracy(gtnrec.Recommender(built.compile(state.settings)), folder),
        )
    report(data=folder.name, run="no filter", **accuracy(fit(log, layers=0), folder))


def shuffled_ties(folder, codes):
    """The files keep no days, and sort a day's events by code. So each run of rising codes is shuffled.

    `codes` has item_id and code. The runs hold every tie, and also half of the neighbours that are not tied.
    """
    names = "train", "baskets", "test"
    events = pd.concat(pd.read_csv(folder / f"{name}.csv")[["user_id", "item_id"]] for name in names)
    events = events.sort_values("user_id", kind="stable", ignore_index=True)
    code = events["item_id"].map(pd.read_csv(codes, index_col="item_id", dtype={"code": str})["code"].rank())
    rises = (code.diff() > 0) & (events["user_id"].diff() == 0)
    report(data=folder.name, run="rising codes", share=rises.sum() / events["user_id"].duplicated().sum())
    events = events.assign(run=(~rises).cumsum()).sample(frac=1, random_state=0)
    events = events.sort_values("run", kind="stable").drop(columns="run")
    back = events.groupby("user_id").cumcount(ascending=False)
    model = gtnrec.fit(events.assign(timestamp=back.max() - back)[back > 1], quiet=True)
    found = model.evaluate(events[back == 0], 10, baskets=events[back == 1])
    report(data=folder.name, run="shuffled ties", **{name: found[name] for name in METRICS})


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=TASKS, default=list(TASKS))
    arguments.add_argument("--ablation", action="store_true")
    arguments.add_argument("--sasrec", nargs=2, metavar=("PYTHON", "LISTS"), help="see sasrec.py")
    arguments.add_argument("--beauty-codes", type=Path, help="score Beauty with its tied events shuffled")
    given = arguments.parse_args()
    if given.beauty_codes:
        shuffled_ties(given.data / "beauty", given.beauty_codes)
    elif given.ablation:
        for name in given.sets:
            ablation(given.data / name)
    else:
        whole_fits(given)


if __name__ == "__main__":
    main()
