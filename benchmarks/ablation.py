"""What each signal adds: validation recall with the mix fitted again without it. No test file is read."""

from dataclasses import replace

from common import FILES, files, parser, report

from gtnrec.core.console import Console
from gtnrec.io.logs.read import read_log
from gtnrec.fitting.auto import prepare
from gtnrec.fitting.fit_mix import calibrate, holdout_for, validate
from gtnrec.fitting.defaults import EFFORTS, starting_settings
from gtnrec.models.training.trainer import embed
from gtnrec.fitting.fit import plan
from gtnrec.ranking.mix import Mix


def variants(signals):
    def drop(table, *names):
        return {name: value for name, value in table.items() if name not in names}

    yield "all", signals
    yield (
        "no_gtn",
        replace(
            signals, item_vectors=0 * signals.item_vectors, item_features=drop(signals.item_features, "norm")
        ),
    )
    yield "no_item_to_item", replace(signals, tables={})
    for name in signals.tables if len(signals.tables) > 1 else ():
        yield f"no_{name}", replace(signals, tables=drop(signals.tables, name))
    for name in sorted({"popularity", "trend"} & set(signals.item_features)):
        yield f"no_{name}", replace(signals, item_features=drop(signals.item_features, name))
    if len(signals.user_views) > 1:
        yield (
            "no_recency",
            replace(signals, user_views=signals.user_views[:1], history_views=signals.history_views[:1]),
        )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=[*FILES, "ml-timed"], default=[*FILES, "ml-timed"])
    given, effort = arguments.parse_args(), EFFORTS["normal"]
    data = given.data
    logs = {name: files(data, name)[0] for name in FILES} | {"ml-timed": data / "ml-latest-small/ratings.csv"}
    for name in given.sets:
        log = read_log(logs[name])[0]
        job = plan({"clean": False}, Console(quiet=True))[1]
        holdout = holdout_for(log, 0)
        stage = prepare(holdout, job, effort)[0]
        settings = starting_settings(log, effort)
        signals = stage.signals(embed(stage.clean, job, settings, ""))
        row = {
            "gtn_alone": validate(Mix(vectors=1, vectors_by_norm=1).scorer(signals), holdout).means()[
                "recall"
            ]
        }
        cases = dict(variants(signals))
        cases["no_filter"] = stage.signals(embed(stage.clean, job, replace(settings, layers=0), ""))
        for case, reduced in cases.items():
            mix = calibrate(reduced, holdout, effort.rounds, effort.steps)
            row[case] = validate(mix.scorer(reduced), holdout).means()["recall"]
        report(data=name, split=holdout.kind, **row)


if __name__ == "__main__":
    main()
