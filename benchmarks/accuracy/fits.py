"""The accuracy, time and memory of a fit, beside the yardstick."""

import tempfile
from functools import partial
from pathlib import Path

import gtnrec
from benchmarks.harness.data import ORDERED, STATIC
from benchmarks.harness.timing import command, seconds

RUNS = {
    "default": {},
    "quick": {"effort": "quick"},
    "high": {"effort": "high"},
    "softmax": {"recipe": "softmax"},
    "bpr": {"recipe": "bpr"},
}


def whole_commands(given):
    """From the file to the saved model. The yardstick is timed before each, as a machine's speed drifts."""
    from benchmarks.harness.yardstick import fitted_als

    gowalla = given.data_set("gowalla").matrix()
    for data in given.data_sets(*STATIC, *ORDERED):
        for run in given.chosen(RUNS, usual=["default"]):
            yardstick = seconds(lambda: fitted_als(gowalla))
            model, took, memory = fitted_by_command(data, device=given.device, **RUNS[run])
            cost = {"seconds": took, "yardsticks": took / yardstick, "peak_gb": memory}
            yield {"data": data.name, "run": run, **data.accuracy(model), **cost}


def fitted_by_command(data, **options):
    """The model, and the command's seconds and peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        path, flags = Path(folder, "model.gtn"), [f"--{name}={value}" for name, value in options.items()]
        cost = command("fit", data.train, "-o", path, "--quiet", *flags)
        return gtnrec.load(path, memory_map=False), *cost


def in_process(given):
    """The second of two fits from the file, so without the start of Python and of the device."""
    for data in given.data_sets("gowalla"):
        for run in given.chosen(RUNS, usual=["default", "quick"]):
            fit = partial(gtnrec.fit, data.train, device=given.device, quiet=True, **RUNS[run])
            yield {"data": data.name, "run": run, **data.accuracy(fit()), "seconds": seconds(fit)}
