"""Does a small λ help under noise? GTN trains with the clip active, and is scored on validation pairs."""

from dataclasses import replace

from common import files, parser, report

from gtnrec.core.console import Console
from gtnrec.evaluation.noise import add_noise
from gtnrec.io.logs.read import read_log
from gtnrec.fitting.auto import prepare
from gtnrec.fitting.fit_mix import calibrate, holdout_for, validate
from gtnrec.fitting.defaults import EFFORTS, starting_settings
from gtnrec.models.training.trainer import embed
from gtnrec.fitting.fit import plan
from gtnrec.ranking.mix import Mix

LAMBDAS = 4.0, 0.1, 0.03, 0.01, 0.003


def main():
    clean = holdout_for(read_log(files(parser(__doc__).parse_args().data, "gowalla")[0])[0], 0, 16_000)
    job, effort = plan({"clean": False}, Console(quiet=True))[1], EFFORTS["normal"]
    for kind, share in (("uniform", 0), ("uniform", 0.3), ("popular", 0.3)):
        holdout = replace(clean, train=add_noise(clean.train, kind, share)[0])
        stage = prepare(holdout, job, effort)[0]
        for lam in LAMBDAS:
            trained = embed(
                stage.clean, job, replace(starting_settings(stage.log, effort), dim=64, lam=lam), ""
            )
            signals = stage.signals(trained)
            mixes = {"inner_product": Mix(vectors=1, vectors_by_norm=1)}
            mixes["mix"] = calibrate(signals, holdout.thinned(4000), effort.rounds, effort.steps)
            recalls = {
                name: validate(mix.scorer(signals), holdout).means()["recall"] for name, mix in mixes.items()
            }
            report(
                kind=kind, share=share, lam=lam, clipped_share=trained.findings["clipped_share"], **recalls
            )


if __name__ == "__main__":
    main()
