"""Accuracy, time and memory of the whole `gtnrec fit` command, beside the ALS yardstick."""

import tempfile
from pathlib import Path

from common import FILES, accuracy, command, files, parser, report, yardstick_seconds

RUNS = {
    "softmax": ["--recipe", "softmax"],
    "bpr": ["--recipe", "bpr"],
    "quick": ["--effort", "quick"],
    "normal": [],
    "no-clean": ["--no-clean"],
    "high": ["--effort", "high"],
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=FILES, default=list(FILES))
    arguments.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    given = arguments.parse_args()
    yardstick = yardstick_seconds(given.data)
    report(run="yardstick", seconds=yardstick)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.gtn")
        for name in given.sets:
            train, test = files(given.data, name)
            for run in given.runs:
                took, memory = command("fit", train, "-o", model, "--quiet", "--device", "cpu", *RUNS[run])
                cost = {"seconds": took, "yardsticks": took / yardstick, "peak_gb": memory}
                report(data=name, run=run, **accuracy(model, test), **cost)


if __name__ == "__main__":
    main()
