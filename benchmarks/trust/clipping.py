"""Does a small λ help under noise? GTN trains with the clip active, and is scored on validation pairs."""

from dataclasses import replace

from gtnrec.evaluation.noise import add_noise
from gtnrec.fitting import auto, defaults
from gtnrec.fitting.fit_mix import fit_mix
from gtnrec.fitting.validation import Validator, hold_out
from gtnrec.models.specs import MODELS
from gtnrec.models.training.trainer import Trainer
from gtnrec.ranking.mix import Mix
from gtnrec.signals.inputs import Inputs

LAMBDAS = 4.0, 0.03, 0.01, 0.003


def clipping(given):
    clean = hold_out(given.data_set("gowalla").log(), 0)
    for kind, share in (("uniform", 0), ("uniform", 0.3), ("popular", 0.3)):
        holdout = replace(clean, train=add_noise(clean.train, kind, share)[0])
        for lam in LAMBDAS:
            yield {"kind": kind, "share": share, "lam": lam} | validated(holdout, lam, given.device)


def validated(holdout, lam, device):
    """The auto recipe up to its mix, with 64 dimensions and no cleaning."""
    effort, trainer = defaults.EFFORTS["normal"], Trainer(MODELS["gtn"], device=device)
    settings = replace(defaults.starting_settings(holdout.train, effort), dim=64, lam=lam)
    inputs = auto.with_embeddings(Inputs.of(holdout.train), trainer, settings, "")
    validator = Validator.of(holdout, inputs.history)
    signals = auto.tune_signals(inputs, validator.for_tuning())
    lists = {
        "vectors": validator.lists(Mix.of_one(signals[0]), signals[:1]),
        "mix": fit_mix(signals, inputs, validator, effort)[1],
    }
    recalls = {
        name: holdout.score([(slice(None), each)], 20).means()["recall"] for name, each in lists.items()
    }
    return {"clipped_share": inputs.embeddings.clipped_share} | recalls
