"""The time and memory of whole commands on large generated logs. `--sets` gives millions of pairs."""

import tempfile
from pathlib import Path

import gtnrec
from benchmarks.harness.generated import generate
from benchmarks.harness.models import fit
from benchmarks.harness.timing import command
from gtnrec.fitting.memory import estimate
from gtnrec.settings import FitOptions


def fits(given):
    for millions, log, test in logs(given):
        for effort in given.chosen(["normal", "quick"], usual=["normal"]):
            took, memory = command("fit", log, "-o", log.with_suffix(".gtn"), "--effort", effort, "--quiet")
            model = gtnrec.load(log.with_suffix(".gtn"))
            yield {
                "millions": millions,
                "effort": effort,
                "seconds": took,
                "peak_gb": memory,
                "estimated_gb": sum(estimate(model.log, FitOptions(recipe="auto", effort=effort))) / 1e9,
                "recall": model.evaluate(test)["recall"],
                "popularity_recall": fit(model.log, model="popularity").evaluate(test)["recall"],
            }


def audits(given):
    for millions, log, _ in logs(given):
        took, memory = command("audit", log, "-o", log.with_stem("audit"), "--quiet")
        yield {"millions": millions, "seconds": took, "peak_gb": memory}


def logs(given):
    with tempfile.TemporaryDirectory() as folder:
        for millions in map(int, given.sets or (1, 10)):
            train, test = generate(millions * 10**6)
            train.to_parquet(path := Path(folder, "log.parquet"))
            del train
            yield millions, path, test
