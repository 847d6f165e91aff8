"""Fit times from a Gowalla matrix after a warm-up: `quick` beside the yardstick, or fits on a GPU."""

from common import (
    accuracy,
    files,
    fit,
    matrix_of,
    median_seconds,
    parser,
    report,
    yardstick_als,
    yardstick_seconds,
)

import gtnrec
from gtnrec.io.logs.read import read_log


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--device", default="cpu")
    arguments.add_argument("--small", nargs="*", default=[], help="time the default on these, beside ALS")
    given = arguments.parse_args()
    for name in given.small:
        path = files(given.data, name)[0]
        log, own = read_log(path)[0], matrix_of(path)
        took = median_seconds(lambda log=log: fit(log, device="cpu"), 3)
        als = median_seconds(lambda own=own: yardstick_als(own), 3)
        report(data=name, pairs=own.nnz, seconds=took, als_seconds=als, times_als=took / als)
    train, test = files(given.data, "gowalla")
    matrix, models = matrix_of(train), {}
    runs = {"quick": {"effort": "quick"}}
    if given.device != "cpu":
        runs |= {"softmax": {"recipe": "softmax"}, "normal": {}}
    for run, options in runs.items():

        def work(run=run, options=options):
            models[run] = gtnrec.fit(matrix, device=given.device, quiet=True, **options)

        took = median_seconds(work, 3)
        ratio = {"yardsticks": took / yardstick_seconds(given.data)} if given.device == "cpu" else {}
        report(run=run, device=given.device, **accuracy(models[run], test), seconds=took, **ratio)


if __name__ == "__main__":
    main()
