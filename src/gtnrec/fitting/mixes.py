"""The mixes of a model: the usual one, and for requests with a basket, that of what comes next."""

from typing import Any, NamedTuple

from gtnrec.fitting import defaults
from gtnrec.fitting.cases import next_cases, of_unseen_items, returning_cases
from gtnrec.fitting.defaults import Effort
from gtnrec.fitting.fit_mix import fit_mix, fit_repeats, lean_to_norms
from gtnrec.fitting.new_items import fit_new_items
from gtnrec.fitting.report import validation_scores
from gtnrec.fitting.validation import Validator, is_enough
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.repurchase import Repurchase


class Mixes(NamedTuple):
    usual: Mix
    next: Mix | None  # None if the log has no order and no carts, or too few to fit it on
    scores: dict[str, Any]  # on validation, for the report


def fit_mixes(signals: Signals, inputs: Inputs, validator: Validator, effort: Effort, seed: int) -> Mixes:
    """Each is fitted on unseen items, and then gets its weights for repeats and for new items."""
    holdout, device = validator.holdout, validator.device
    has_repeats = any(isinstance(signal, Repurchase) for signal in signals)

    judged = [signal for signal in signals if holdout.kind == "time" or not signal.needs_a_future]
    usual, lists = fit_mix(judged, inputs, validator, effort)
    scores = {"validation": validation_scores(validator, inputs, lists)}
    if holdout.kind == "random":
        usual = lean_to_norms(usual, judged, inputs, holdout, device)
    returning = returning_cases(holdout, inputs, effort.validation_users, device) if has_repeats else None
    if returning is not None and is_enough(returning.holdout.wanted):
        usual = fit_repeats(usual, judged, inputs, returning, effort)
    usual = fit_new_items(usual, judged, inputs, validator)

    cases = next_cases(holdout, inputs, effort.next_cases, seed, device)
    if cases is None or (unseen := of_unseen_items(cases)) is None:
        return Mixes(usual, None, scores)
    next_mix, lists = fit_mix(signals, inputs, unseen, effort, is_next=True)
    next_mix = next_mix.with_bias_scaled(signals, defaults.NEXT_BIAS)
    scores["next_validation"] = validation_scores(unseen, inputs, lists)
    if has_repeats:
        next_mix = fit_repeats(next_mix, signals, inputs, cases, effort)
    return Mixes(usual, fit_new_items(next_mix, signals, inputs, unseen), scores)
