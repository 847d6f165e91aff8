"""What each signal adds: validation recall with the mix fitted again without it. No test file is read."""

from dataclasses import replace

from common import files, parser, report, tuned_signals, validation_recall

from gtnrec.fitting.validation import hold_out
from gtnrec.io.logs.read import read_log
from gtnrec.ranking.mix import Mix
from gtnrec.signals.weighting import WHOLE_ONLY

WITHOUT = {
    "all": (),
    "no_gtn": ("vectors", "norm"),
    "no_item_to_item": ("paths", "ease"),
    "no_popularity": ("popularity",),
    "no_trend": ("trend",),
}


def main():
    sets = ["gowalla", "yelp2018", "online-retail", "ml-latest-small", "ml-timed"]
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=sets, default=sets)
    given = arguments.parse_args()
    for name in given.sets:
        path = (
            given.data / "ml-latest-small/ratings.csv" if name == "ml-timed" else files(given.data, name)[0]
        )
        holdout = hold_out(read_log(path)[0], 0)
        inputs, signals, plain = tuned_signals(holdout)
        row = {"gtn_alone": validation_recall(inputs, holdout, [plain], Mix.of_one(plain))}
        for case, names in WITHOUT.items():
            rest = [signal for signal in signals if signal.name not in names]
            if len(rest) < len(signals) or not names:
                row[case] = validation_recall(inputs, holdout, rest)
        if holdout.kind != "random":
            rest = [
                replace(each, weighting=WHOLE_ONLY) if "recent" in each.terms else each for each in signals
            ]
            row["no_recency"] = validation_recall(inputs, holdout, rest)
        inputs, signals, _ = tuned_signals(holdout, layers=0)
        report(data=name, split=holdout.kind, **row, no_filter=validation_recall(inputs, holdout, signals))


if __name__ == "__main__":
    main()
