"""The weight of having had an item before, where validation cannot fit it."""

from dataclasses import replace

import numpy as np

from gtnrec.core.arrays import thinned
from gtnrec.core.history import History
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.signals.repeats import Repeats
from gtnrec.signals.repurchase import Repurchase
from gtnrec.signals.weighting import WHOLE

# In a log of nothing but repeats, a recent one would be worth this many times the drop along a list.
# Chosen on a validation split of Online Retail.
WEIGHT = 10.0
SAMPLE_USERS, SAMPLE_LENGTH = 64, 20


def with_repeats(mix: Mix, signals: Signals, history: History, items: int) -> Mix:
    """Unless it has fitted ones, give the mix a weight for `Repeats` that follows the share of repeats."""
    if Repurchase.name in mix.weights:
        return mix
    share = 1 - len(history.pairs.column) / len(history.time)
    weight = WEIGHT * share * _drop(mix, signals, history, items) if share else 0.0
    return replace(mix, weights=mix.weights | {Repeats.name: {WHOLE: weight}})


def _drop(mix: Mix, signals: Signals, history: History, items: int) -> float:
    """The usual gap between the two ends of a list, as a unit that suits any model's scores."""
    sample = history.select(thinned(np.flatnonzero(history.pairs.lengths()), SAMPLE_USERS))
    no_gain = sample.pairs.with_values(np.zeros(len(sample.pairs.column)))
    queries = mix.user_side(signals, sample).with_own(no_gain)
    scores = mix.scorer(signals, items).top_k(queries, SAMPLE_LENGTH).scores
    return float(np.mean(scores[:, 0] - scores[:, -1])) or 1.0
