"""Fit times from a Gowalla matrix after a warm-up: `quick` beside the yardstick, or training on a GPU."""

from common import accuracy, files, matrix_of, median_seconds, parser, report, yardstick_seconds

import gtnrec


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--device", default="cpu")
    given = arguments.parse_args()
    train, test = files(given.data, "gowalla")
    matrix, models = matrix_of(train), {}
    runs = {"quick": {"effort": "quick"}}
    if given.device != "cpu":
        runs |= {"softmax": {"recipe": "softmax"}, "normal": {}}
    for run, options in runs.items():

        def fit(run=run, options=options):
            models[run] = gtnrec.fit(matrix, device=given.device, quiet=True, **options)

        took = median_seconds(fit, 3)
        ratio = {"yardsticks": took / yardstick_seconds(given.data)} if given.device == "cpu" else {}
        report(run=run, device=given.device, **accuracy(models[run], test), seconds=took, **ratio)


if __name__ == "__main__":
    main()
