"""What the benchmarks share: the data folder, the ALS yardstick, and timing a whole command."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from pathlib import Path

import gtnrec
from gtnrec.core import threads
from gtnrec.core.console import Console
from gtnrec.io.logs.read import read_log
from gtnrec.evaluation.holdout import Holdout

FILES = {
    "gowalla": ("train.txt", "test.txt"),
    "yelp2018": ("train.txt", "test.txt"),
    "online-retail": ("train.csv.gz", "test.csv"),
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
    result = (gtnrec.load(model) if isinstance(model, Path) else model).evaluate(test)
    return {"recall": result["recall"], "ndcg": result["ndcg"]}


def fit(log, **options):
    """`gtnrec.fit` for a log that has been read already."""
    from gtnrec.fitting.fit import fit_log, plan

    return fit_log(log, plan(options, Console(quiet=True))[1])


def scorer_accuracy(scorer, train, test):
    holdout = Holdout.of(train, test).known()
    return holdout.score(scorer.stream(holdout.users, 20), 20).means()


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
