"""Fitting the mix of signals to the ranking metric on held-out pairs.

Each climb sees only candidates from the lists of earlier mixes, so its result is checked on the whole
catalogue before it is kept.
"""

from collections.abc import Callable

import numpy as np

from gtnrec.core.arrays import thinned
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.evaluation import metrics
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting import defaults
from gtnrec.fitting.candidates import Candidates, user_sides
from gtnrec.fitting.climb import climb
from gtnrec.fitting.defaults import Effort, K
from gtnrec.fitting.validation import Validator
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.ranking.repeats import with_repeats
from gtnrec.ranking.scorer import hiding
from gtnrec.signals.base import DenseSignal, ItemSignal, OwnSignal, Signal, SparseSignal, Terms
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.popularity import Norm, Popularity
from gtnrec.signals.vectors import Vectors
from gtnrec.signals.weighting import WHOLE

LEAN_USERS = 1000
SAMPLE_USERS = 200  # on whose lists a signal's scale is measured


def safe_mix(signals: Signals, inputs: Inputs, is_next: bool = False) -> tuple[Mix, dict[str, float]]:
    """The mix for a log too small to validate on; and by signal, the weight that makes its best scores 1."""
    history = inputs.history
    active = np.flatnonzero(history.pairs.lengths())
    sample = history.select(thinned(active, SAMPLE_USERS))
    by_item = [signal for signal in signals if isinstance(signal, ItemSignal)]
    weights, powers, scales = {}, {}, {}
    for signal in signals:
        if isinstance(signal, DenseSignal | SparseSignal):
            scales[signal.name] = _scale(signal, sample, len(inputs.log.items))
            kind = 0 if isinstance(signal, DenseSignal) else 1
            powers[signal.name] = {each.terms[0]: each.safe_powers[kind] for each in by_item}
        weight = signal.safe_weight + (signal.safe_next_weight if is_next else 0)
        if weight:
            weights[signal.name] = {signal.terms[0]: weight * scales.get(signal.name, 1.0)}
    return Mix(weights, powers, float(history.activity[active].mean())), scales


def fit_mix(
    signals: Signals, inputs: Inputs, validator: Validator, effort: Effort, is_next: bool = False
) -> tuple[Mix, np.ndarray]:
    """The best mix found, and its lists. On validation it is never worse than the safe mix or a baseline."""
    safe, scales = safe_mix(signals, inputs, is_next)
    baselines = _baselines(signals, scales)
    sides = user_sides(signals, validator.history)
    looks_ahead = validator.holdout.kind == "time" and not is_next
    shrinkage = defaults.SHRINKAGE_AHEAD if looks_ahead else defaults.SHRINKAGE

    def climbed(items: Rows) -> Mix:
        candidates = Candidates(signals, validator.history, sides, items, safe.usual_activity)
        return climb(candidates, validator.holdout.wanted, safe, shrinkage, effort.steps)

    starts = [safe, *(baselines[-1:] if is_next else baselines)]
    # Trend lifts items from far outside the first candidates, so looking ahead takes a further round.
    mix, lists = _best(signals, validator, sides, starts, climbed, effort.rounds + looks_ahead)
    weights = {name: terms for name, terms in mix.weights.items() if any(terms.values())}
    kept_alive = {Vectors.name: {WHOLE: defaults.LEAST_VECTOR_WEIGHT}}
    return Mix(kept_alive | weights, mix.powers, safe.usual_activity), lists


def fit_repeats(mix: Mix, signals: Signals, inputs: Inputs, validator: Validator, effort: Effort) -> Mix:
    """The mix with weights for the own signals, fitted on lists that may hold seen items.

    Its other weights stay, so an unseen item has one score whether seen ones are listed or not.
    """
    own, history = [signal for signal in signals if isinstance(signal, OwnSignal)], validator.history
    safe = with_repeats(mix, signals, inputs.history, len(inputs.log.items))
    sides = user_sides(signals, history)
    every_side = sides | {signal.name: signal.user_side(history) for signal in own}

    def climbed(items: Rows) -> Mix:
        others = Candidates(signals, history, sides, items, mix.usual_activity)
        fixed = others.scores(others.vector(mix)).total
        candidates = Candidates(own, history, every_side, items, mix.usual_activity, fixed)
        found = climb(candidates, validator.holdout.wanted, safe, defaults.SHRINKAGE, 2 * effort.steps)
        return Mix(mix.weights | found.weights, mix.powers | found.powers, mix.usual_activity)

    return _best(signals, validator, every_side, [safe], climbed, effort.rounds)[0]


def _best(
    signals: Signals,
    validator: Validator,
    sides: dict[str, Terms],
    starts: list[Mix],
    climbed: Callable[[Rows], Mix],
    rounds: int,
) -> tuple[Mix, np.ndarray]:
    """The best of some mixes and of the climbs over their lists, and its lists."""
    mixes, lists, merits = [], [], []

    def check(mix: Mix) -> None:
        found = validator.lists(mix, signals, defaults.CANDIDATES, sides)
        mixes.append(mix)
        lists.append(found)
        merits.append(validator.merits(found).mean())

    for mix in starts:
        check(mix)
    for done in range(1, rounds + 2):
        items = _useful_candidates(np.hstack(lists), validator.holdout.wanted)
        if not len(items.column):
            break
        check(climbed(items))
        # A climb can lift items that were no candidates. If that spoiled it, one more round has them too.
        if done >= rounds and merits[-1] == max(merits):
            break
    best = int(np.argmax(merits))
    return mixes[best], lists[best][:, :K]


def lean_to_norms(mix: Mix, signals: Signals, inputs: Inputs, holdout: Holdout, device: str) -> Mix:
    """Move a mix that was fitted on random pairs towards the plain inner product, as far as that is sound.

    Random pairs have exactly the popularity of the training pairs, and later ones do not. On logs that were
    split both ways, later pairs wanted less of the raw counts and more of the vectors' norms. No fit on
    random pairs can see that.
    """
    vectors, norm, popularity = Vectors.name, Norm.name, Popularity.name
    plain = Mix({vectors: {WHOLE: 1.0}}, {vectors: {norm: 1.0}})
    validator = Validator.of(holdout.thinned(LEAN_USERS), inputs.history, device)
    own, best = (validator.merits(validator.lists(each, signals)).mean() for each in (plain, mix))
    stay = 1 - defaults.LEAN * min(1.0, float(own / max(best, 1e-9))) ** 2
    powers = dict(mix.powers.get(vectors, {}))
    powers[norm] = 1 + stay * (powers.get(norm, 0.0) - 1)
    powers[popularity] = stay * powers.get(popularity, 0.0)
    biases = {
        name: {name: stay * mix.weights[name][name]} for name in (norm, popularity) if name in mix.weights
    }
    return Mix(mix.weights | biases, mix.powers | {vectors: powers}, mix.usual_activity)


def _scale(signal: Signal, history: History, items: int) -> float:
    alone = Mix.of_one(signal)
    queries = alone.user_side([signal], history).with_own(hiding(history.pairs))
    scores = alone.scorer([signal], items).top_k(queries, K).scores
    return 1 / float(scores[scores > 0].mean()) if (scores > 0).any() else 1.0


def _baselines(signals: Signals, scales: dict[str, float]) -> list[Mix]:
    """Of the signals with a safe weight: each table alone, and the item signals added in turn."""
    tables = [each for each in signals if isinstance(each, SparseSignal) and each.safe_weight]
    mixes = [Mix({each.name: {each.terms[0]: scales[each.name]}}) for each in tables]
    by_item = [each for each in signals if isinstance(each, ItemSignal) and each.safe_weight]
    for count in range(1, len(by_item) + 1):
        mixes.append(Mix({each.name: {each.terms[0]: 0.1} for each in by_item[:count]}))
    return mixes


def _useful_candidates(listed: np.ndarray, wanted: Rows) -> Rows:
    """Each user's distinct listed items, with the value 1 for those that were held out and 0 for the others.

    A user with no held-out item among them scores zero under every mix, and gets an empty row.
    """
    listed = np.sort(listed, axis=1)
    is_first = listed >= 0
    is_first[:, 1:] &= listed[:, 1:] != listed[:, :-1]
    is_hit = metrics.hits(listed, wanted)
    chosen = is_first & np.any(is_hit, axis=1, keepdims=True)
    return Rows(np.append(0, chosen.sum(1).cumsum()), listed[chosen], is_hit[chosen].astype(np.float32))
