"""What the benchmarks share: the data folder, the ALS yardstick, and timing a whole command."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import gtnrec
from gtnrec.core import threads
from gtnrec.evaluation.holdout import Holdout
from gtnrec.io.logs.read import read_log

FILES = {
    "gowalla": ("train.txt", "test.txt"),
    "yelp2018": ("train.txt", "test.txt"),
    "online-retail": ("train.csv.gz", "test.csv"),
    "diginetica": ("train.csv", "test.csv"),
    "ml-latest-small": ("train.csv", "test.csv"),
}


def parser(description):
    result = argparse.ArgumentParser(description=description)
    result.add_argument("data", type=Path, help=f"a folder that holds {', '.join(FILES)}")
    return result


def models_parser(description):
    result = parser(description)
    result.add_argument("--sets", nargs="+", default=["gowalla", "online-retail"])
    result.add_argument("--models", required=True, help="a folder that keeps each fitted model")
    return result


def files(data, name):
    return [data / name / file for file in FILES[name]]


def matrix_of(path):
    log = read_log(path)[0]
    return log.edges.matrix(len(log.items))


def median_seconds(work, repeats):
    """After one run to warm up."""
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def yardstick_als(matrix):
    from implicit.als import AlternatingLeastSquares
    from scipy import sparse

    with threads.serial_blas():
        als = AlternatingLeastSquares(
            256, regularization=100, alpha=40, iterations=10, use_gpu=False, random_state=0
        )
        als.fit(
            sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape), show_progress=False
        )
    return als


def yardstick_seconds(data):
    matrix = matrix_of(files(data, "gowalla")[0])
    return median_seconds(lambda: yardstick_als(matrix), 3)


def command(*arguments):
    """Run `gtnrec` in a new process; return its seconds and its peak memory in GB (Linux)."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "gtnrec", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"gtnrec {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def accuracy(model, test):
    """A test with baskets beside it is one of sessions, in which seen items count."""
    baskets = test.with_name("baskets.csv") if isinstance(test, Path) else None
    sessions = {"baskets": baskets, "include_seen": True} if baskets and baskets.exists() else {}
    result = (gtnrec.load(model) if isinstance(model, Path) else model).evaluate(test, **sessions)
    return {"recall": result["recall"], "ndcg": result["ndcg"]}


def fit(log, **options):
    """`gtnrec.fit` for a log that has been read already."""
    from gtnrec.fitting.fit import checked, fit_log
    from gtnrec.settings import FitOptions

    return gtnrec.Recommender(fit_log(log, checked(FitOptions(quiet=True, **options))))


def log_accuracy(model, test):
    """`model.evaluate` for a test that has been read already."""
    holdout = Holdout.of(model.log, test)
    return model.ranker.score(model.request(test.users.ids[test.user_degree > 0], 20), holdout).means()


def validation_recall(inputs, holdout, signals, mix=None):
    """Of a mix of the signals, which is fitted unless it is given."""
    from gtnrec.fitting.defaults import EFFORTS
    from gtnrec.fitting.fit_mix import fit_mix
    from gtnrec.fitting.validation import Validator

    validator = Validator.of(holdout, inputs.history)
    lists = (
        validator.lists(mix, signals) if mix else fit_mix(signals, inputs, validator, EFFORTS["normal"])[1]
    )
    return holdout.score([(slice(None), lists)], 20).means()["recall"]


def tuned_signals(holdout, **training):
    """The auto recipe up to its signals, with no cleaning; and GTN's plain inner product."""
    from gtnrec.fitting import auto, defaults
    from gtnrec.fitting.validation import Validator
    from gtnrec.models.specs import MODELS
    from gtnrec.models.training.trainer import Trainer
    from gtnrec.signals.inputs import Inputs
    from gtnrec.signals.vectors import InnerProduct

    settings = replace(defaults.starting_settings(holdout.train, defaults.EFFORTS["normal"]), **training)
    inputs = auto.with_embeddings(Inputs.of(holdout.train), Trainer(MODELS["gtn"]), settings, "")
    signals = auto.tune_signals(inputs, Validator.of(holdout, inputs.history).for_tuning())
    return inputs, signals, InnerProduct.tune(replace(inputs, folded_in=None), None)


def report(**row):
    """One JSON line a measurement, with its hardware."""
    cpu = Path("/proc/cpuinfo")
    name = (
        cpu.read_text().split("model name\t: ")[-1].split("\n")[0] if cpu.exists() else platform.processor()
    )
    row = {key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in row.items()}
    hardware, torch = f"{name}, {threads.count()} cores", sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        hardware += f", {torch.cuda.get_device_name()}"
    print(json.dumps({"hardware": hardware} | row), flush=True)


def run_chosen(description, *runs):
    """Call each function that `--runs` names, or all, with the data folder."""
    by_name, arguments = {run.__name__: run for run in runs}, parser(description)
    arguments.add_argument("--runs", nargs="+", choices=by_name, default=list(by_name))
    given = arguments.parse_args()
    for name in given.runs:
        by_name[name](given.data)
