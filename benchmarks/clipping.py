"""Does a small λ help under noise? GTN trains with the clip active, and is scored on validation pairs."""

from dataclasses import replace

from common import files, parser, report, tuned_signals, validation_recall

from gtnrec.evaluation.noise import add_noise
from gtnrec.fitting.validation import hold_out
from gtnrec.io.logs.read import read_log
from gtnrec.ranking.mix import Mix

LAMBDAS = 4.0, 0.1, 0.03, 0.01, 0.003


def main():
    clean = hold_out(read_log(files(parser(__doc__).parse_args().data, "gowalla")[0])[0], 0)
    for kind, share in (("uniform", 0), ("uniform", 0.3), ("popular", 0.3)):
        holdout = replace(clean, train=add_noise(clean.train, kind, share)[0])
        for lam in LAMBDAS:
            inputs, signals, plain = tuned_signals(holdout, dim=64, lam=lam)
            report(
                kind=kind,
                share=share,
                lam=lam,
                clipped_share=inputs.embeddings.clipped_share,
                inner_product=validation_recall(inputs, holdout, [plain], Mix.of_one(plain)),
                mix=validation_recall(inputs, holdout, signals),
            )


if __name__ == "__main__":
    main()
