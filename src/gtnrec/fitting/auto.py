"""The auto recipe: split, clean, train, tune the signals and their mixes, then build them on all the log."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gtnrec.core.catalogue import Catalogue
from gtnrec.core.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting import defaults
from gtnrec.fitting.audience import fit_audience
from gtnrec.fitting.cleaning import is_worth_cleaning, judge, trust_of_whole
from gtnrec.fitting.compile import Built
from gtnrec.fitting.defaults import EFFORTS, cleans
from gtnrec.fitting.fit_mix import safe_mix
from gtnrec.fitting.mixes import fit_mixes
from gtnrec.fitting.report import signal_shares
from gtnrec.fitting.rings import around_rings
from gtnrec.fitting.validation import Validator, hold_out
from gtnrec.fitting.warm_start import warm_start
from gtnrec.models.recipes import Training
from gtnrec.models.training.trainer import Trainer
from gtnrec.ranking.audience import SAFE_WEIGHTS
from gtnrec.settings import FitOptions
from gtnrec.signals import SIGNALS
from gtnrec.signals.base import Signal
from gtnrec.signals.inputs import Inputs, Validation


def fit_auto(log: Interactions, options: FitOptions, trainer: Trainer, catalogue: Catalogue) -> Built:
    build = partial(_fit, options=options, trainer=trainer, catalogue=catalogue)
    return around_rings(log, build) if cleans(options.effort, options.clean) else build(log)


def _fit(log: Interactions, options: FitOptions, trainer: Trainer, catalogue: Catalogue) -> Built:
    effort, console = EFFORTS[options.effort], trainer.console
    settings = replace(defaults.starting_settings(log, effort), **options.given_training())
    holdout = hold_out(log, options.seed, effort.validation_users, needs_later=True)
    if holdout is None:
        inputs = with_embeddings(
            Inputs.of(log, None, options.effort, catalogue), trainer, settings, "Training"
        )
        signals = tune_signals(inputs, None)
        mix = safe_mix(signals, inputs)[0]
        return Built(inputs, signals, mix, settings, {"shares": signal_shares(inputs, signals, mix)})

    with console.status("Studying the log"):
        trust, report = _clean(holdout, options, trainer.device)
    inputs = Inputs.of(holdout.train, trust, options.effort, catalogue)
    inputs = with_embeddings(inputs, trainer, settings, "Training")
    with console.status("Fitting the mix of signals"):
        validator = Validator.of(holdout, inputs.history, trainer.device)
        signals = tune_signals(inputs, validator.for_tuning())
        mix, next_mix, scores = fit_mixes(signals, inputs, validator, effort, options.seed)
        report |= scores
        # Only a cut in time shows who goes on to buy. Other splits take a fixed share of everyone.
        fits_audience = effort.fits_audience and holdout.kind == "time"
        audience = fit_audience(mix, signals, inputs, holdout) if fits_audience else SAFE_WEIGHTS
        assert inputs.embeddings is not None
        parameters = inputs.embeddings.parameters
        # The refit needs the memory of all but the parameters and the signals' settings.
        signals = [signal.without_arrays() for signal in signals]
        del inputs, validator
        if trust is not None:
            trust = trust_of_whole(log, holdout.train, trust, options.seed)
        inputs = Inputs.of(log, trust, options.effort, catalogue)

    held_share = 1 - len(holdout.train.edge_item) / len(log.edge_item)
    refit = defaults.refit_settings(settings, held_share)
    start = warm_start(parameters, inputs.trusted, settings, options.seed)
    inputs = with_embeddings(inputs, trainer, refit, "Refitting on all", start)
    with console.status("Building the signals"):
        signals = [signal.rebuild(inputs) for signal in signals]
        report["shares"] = signal_shares(inputs, signals, mix)
    return Built(inputs, signals, mix, settings, report, next_mix, audience)


def with_embeddings(
    inputs: Inputs, trainer: Trainer, settings: Training, title: str, start: np.ndarray | None = None
) -> Inputs:
    """Train on what cleaning left. Users' vectors will be folded in, unless they have features."""
    embeddings = trainer.train(inputs.trusted, settings, title, start)
    users = len(inputs.log.users)
    has_user_features = any(features.role == "user" for features in trainer.features)
    return replace(
        inputs,
        trainer=trainer,
        embeddings=embeddings,
        folded_in=None if has_user_features else np.ones(users, bool),
    )


def tune_signals(inputs: Inputs, validation: Validation | None) -> list[Signal]:
    """Each signal that suits the log."""
    tuned = (kind.tune(inputs, validation) for kind in SIGNALS.values() if kind.is_mixed)
    return [signal for signal in tuned if signal is not None]


def _clean(holdout: Holdout, options: FitOptions, device: str) -> tuple[np.ndarray | None, dict[str, Any]]:
    """The trust of each training pair, or None if they are best left alone; and what to report of that."""
    if not cleans(options.effort, options.clean):
        return None, {}
    judgement = judge(holdout.train, options.seed, is_thorough=False)
    if judgement.needs_a_closer_look:
        judgement = judge(holdout.train, options.seed)
    trust = judgement.trust if is_worth_cleaning(holdout, judgement, options.effort, device) else None
    return trust, {"items_regardless_of_taste": int(judgement.regardless.sum())}
