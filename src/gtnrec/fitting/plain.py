"""The recipes that rank by one signal: a model's inner product, EASE or popularity."""

from dataclasses import replace

from gtnrec.core.interactions import Interactions
from gtnrec.fitting.compile import Built
from gtnrec.fitting.validation import Validator, hold_out
from gtnrec.models.training.trainer import Trainer
from gtnrec.ranking.mix import Mix
from gtnrec.settings import FitOptions
from gtnrec.signals import SIGNALS
from gtnrec.signals.base import Signal
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.repeats import Repeats


def fit_plain(log: Interactions, options: FitOptions, trainer: Trainer) -> Built:
    spec, inputs, settings = trainer.spec, Inputs.of(log), None
    if spec.network is not None:
        settings = replace(spec.training(options.recipe), **options.given_training())
        inputs = replace(inputs, embeddings=trainer.train(log, settings, "Training"))
    signal = _tuned(SIGNALS[spec.signal], inputs, options.seed)
    caveat = signal.caveat(log)
    if caveat:
        trainer.console.print(caveat)
    return Built(
        inputs, [signal, Repeats()], Mix.of_one(signal), settings, {"caveat": caveat} if caveat else {}
    )


def _tuned(kind: type[Signal], inputs: Inputs, seed: int) -> Signal:
    """A signal that has settings to choose is tuned on a split, and then built on the whole log."""
    holdout = hold_out(inputs.log, seed) if kind.needs_validation else None
    if holdout is None:
        signal = kind.tune(inputs, None)
    else:
        part = Inputs.of(holdout.train)
        signal = kind.tune(part, Validator.of(holdout, part.history).for_tuning())
        signal = signal and signal.without_arrays().rebuild(inputs)
    assert signal is not None
    return signal
