"""Fitting the mix of signals to the ranking metric on held-out pairs.

L-BFGS climbs a smooth form of the metric over each user's candidates, with a pull towards a safe mix that
the pairs of a large log outweigh. The candidates come from the lists of earlier mixes, so each result is
checked on the whole catalogue before it is kept.
"""

import numpy as np
from scipy import optimize

from gtnrec.core import threads
from gtnrec.core.arrays import thinned
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.evaluation import metrics
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting import defaults
from gtnrec.fitting.candidates import Candidates, user_sides
from gtnrec.fitting.defaults import Effort, K
from gtnrec.fitting.validation import Validator
from gtnrec.kernels.cpu.merit import smooth_merit
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.ranking.scorer import hiding
from gtnrec.signals.base import WHOLE, DenseSignal, Inputs, ItemSignal, Signal, SparseSignal
from gtnrec.signals.popularity import Norm, Popularity
from gtnrec.signals.vectors import Vectors

LEAN_USERS = 1000
SAMPLE_USERS = 200  # on whose lists a signal's scale is measured
# A dense signal's weight never vanishes, so that its vectors can still be exported and compared.
LEAST_DENSE_WEIGHT = 1e-3


def safe_mix(signals: Signals, inputs: Inputs) -> tuple[Mix, dict[str, float]]:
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
        if signal.safe_weight:
            weights[signal.name] = {signal.terms[0]: signal.safe_weight * scales.get(signal.name, 1.0)}
    return Mix(weights, powers, float(history.activity[active].mean())), scales


def fit_mix(signals: Signals, inputs: Inputs, validator: Validator, effort: Effort) -> tuple[Mix, np.ndarray]:
    """The best mix found, and its lists. On validation it is never worse than the safe mix or a baseline."""
    safe, scales = safe_mix(signals, inputs)
    sides, wanted = user_sides(signals, validator.history), validator.holdout.wanted
    mixes, lists, merits = [], [], []

    def check(mix: Mix) -> None:
        found = validator.lists(mix, signals, defaults.CANDIDATES, sides)
        mixes.append(mix)
        lists.append(found)
        merits.append(validator.merits(found).mean())

    for mix in (safe, *_baselines(signals, scales)):
        check(mix)
    for _ in range(effort.rounds):
        items = _useful_candidates(np.hstack(lists), wanted)
        if len(items.column):
            candidates = Candidates(signals, validator.history, sides, items, safe.usual_activity)
            start = mixes[np.argmax(merits)]
            check(_climb(candidates, wanted, safe, start, signals, effort.steps))
    best = int(np.argmax(merits))
    kept_alive = {name: {term: LEAST_DENSE_WEIGHT} for name, term in _dense_terms(signals)}
    mix = Mix(kept_alive | mixes[best].weights, mixes[best].powers, safe.usual_activity)
    return mix, lists[best][:, :K]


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
    """Each table alone; and with no user side, the item signals that have a safe weight, added in turn."""
    tables = [each for each in signals if isinstance(each, SparseSignal)]
    mixes = [Mix({each.name: {each.terms[0]: scales[each.name]}}) for each in tables]
    by_item = [each for each in signals if isinstance(each, ItemSignal) and each.safe_weight]
    for count in range(1, len(by_item) + 1):
        mixes.append(Mix({each.name: {each.terms[0]: 0.1} for each in by_item[:count]}))
    return mixes


def _dense_terms(signals: Signals) -> list[tuple[str, str]]:
    return [(signal.name, signal.terms[0]) for signal in signals if isinstance(signal, DenseSignal)]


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


def _climb(candidates: Candidates, wanted: Rows, safe: Mix, start: Mix, signals: Signals, steps: int) -> Mix:
    """Climb from `start`. A point is each parameter's distance from the safe mix, in its own unit."""
    items, origin = candidates.items, candidates.vector(safe)
    units, indptr = _units(candidates, origin), np.unique(items.indptr)
    held_out = wanted.lengths()[items.owners()]
    for_recall = items.value / held_out
    for_ndcg = items.value / metrics.ideal_gain(np.minimum(held_out, K))
    hits = np.count_nonzero(items.value)
    per_hit = hits / (for_recall.sum() + for_ndcg.sum())  # so that the merit counts held-out pairs
    for_recall, for_ndcg = ((worth * per_hit).astype(np.float32) for worth in (for_recall, for_ndcg))

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        scored = candidates.scores(origin + units * point)
        merit, for_scores = smooth_merit(indptr, scored.total, for_recall, for_ndcg, K, defaults.SOFTNESS)
        loss = defaults.SHRINKAGE * point @ point - merit
        gradient = 2 * defaults.SHRINKAGE * point - units * candidates.gradient(scored, for_scores)
        scale = 30 / hits  # so that the first step is about a unit long
        return scale * loss, scale * gradient

    is_dense = np.array([(each.signal, each.name) in _dense_terms(signals) for each in candidates.parameters])
    lowest = np.where(is_dense, (LEAST_DENSE_WEIGHT - origin) / units, -defaults.MOST_UNITS)
    with threads.serial_blas():  # the products are too thin to share out
        found = optimize.minimize(
            loss_and_gradient,
            (candidates.vector(start) - origin) / units,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(lowest, defaults.MOST_UNITS),
            options={"maxiter": steps, "ftol": 1e-5},
        )
    return candidates.mix(origin + units * found.x)


def _units(candidates: Candidates, safe: np.ndarray) -> np.ndarray:
    """For each parameter, a step that changes the order of the candidates about as much as any other's."""
    of_scores = candidates.deviation(candidates.scores(safe).total)
    of_terms = np.array(
        [candidates.deviation(each) for each in (*candidates.values, *candidates.features[:-1])]
    )
    weights = defaults.WEIGHT_UNIT * of_scores / np.where(of_terms > 1e-9, of_terms, np.inf)
    powers = defaults.POWER_UNIT / np.maximum(candidates.features.std(1), 0.1)
    return np.maximum(np.concatenate([weights, np.tile(powers, len(candidates.owner))]), 1e-9)
