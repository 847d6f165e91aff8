"""A mix's weights for items with no sales, fitted on validation items that are treated as new.

Such items are scored by their words alone. Their chance of being taken is fitted to that, and the chance of
the items in the usual lists to their scores. A new item then gets the score of an item with the same chance.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gtnrec.core.arrays import norms, thinned
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.evaluation import metrics
from gtnrec.fitting.logistic import fit_logistic
from gtnrec.fitting.validation import Validator
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.ranking.scorer import Queries, Scorer, hiding
from gtnrec.signals.base import DenseSignal
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.new_items import CROWDING, NEW, NewText, mean_vectors, neighbours_of
from gtnrec.signals.weighting import WHOLE

NEW_SHARE, MOST_NEW = 0.25, 5000  # of the sold items are treated as new
USERS, LISTED = 3000, 30
LEAST_HITS = 15  # in each kind of list
PULL = 4.0
LEAST_SLOPE = 0.02  # of the log odds, for a standard deviation of a score


class _Weights(NamedTuple):
    of_vectors: float
    of_links: float
    bias: float
    of_crowding: float


def fit_new_items(mix: Mix, signals: Signals, inputs: Inputs, validator: Validator) -> Mix:
    """The mix with weights for new items, unless the log has too little text to fit them on."""
    described = np.flatnonzero((inputs.words.lengths() > 0) & (inputs.log.item_degree > 0))
    new = np.sort(
        np.random.default_rng(0).permutation(described)[: min(MOST_NEW, int(NEW_SHARE * len(described)))]
    )
    if not len(new):
        return mix
    users = thinned(np.arange(len(validator.history)), USERS)
    history, wanted = validator.history.select(users), validator.holdout.wanted.select(users)
    queries = mix.user_side(signals, history).with_own(hiding(history.pairs))
    usual = mix.scorer(signals, len(inputs.log.items)).top_k(queries, LISTED)
    is_listed = usual.items >= 0
    for_usual = _log_odds(usual.scores[is_listed][:, None], metrics.hits(usual.items, wanted)[is_listed])
    for_new = _log_odds(
        *_as_new(mix.taking_part(signals, DenseSignal), inputs, history, queries, new, wanted)
    )
    if for_usual is None or for_new is None:
        return mix
    (slope,), intercept = for_usual
    (of_vectors, of_links), new_intercept = for_new
    weights = np.array([of_vectors, of_links, new_intercept - intercept, -1]) / slope
    return _with_weights(mix, signals, _Weights(*weights.tolist()))


def with_safe_weights(mix: Mix, signals: Signals, items: int, history: History) -> Mix:
    """Unless it has fitted ones, give the mix weights under which a new item is as the least popular item."""
    if NEW in mix.weights:
        return mix
    vectors = mix.user_side(signals, history.select(thinned(history.users, 64))).vectors
    # On Beauty, links and cosines did best with equal weights.
    of_links = float(norms(vectors).mean()) if mix.powers else 0.0
    return _with_weights(
        mix, signals, _Weights(1.0, of_links, float(mix.scorer(signals, items).bias.min()), 0.0)
    )


def _as_new(
    dense: list[DenseSignal],
    inputs: Inputs,
    history: History,
    queries: Queries,
    new: np.ndarray,
    wanted: Rows,
) -> tuple[np.ndarray, np.ndarray]:
    """For the best of the items `new` for each user, their two scores, (n, 2), and whether each was taken."""
    from gtnrec.kernels.cpu.pairs import dots

    neighbours, is_new = neighbours_of(inputs, new), np.zeros(len(inputs.log.items), bool)
    is_new[new] = True
    vectors = np.hstack([mean_vectors(neighbours, signal.item_vectors) for signal in dense])
    text = NewText.of(neighbours, np.arange(len(new)), len(is_new))
    side = text.user_side(history)[WHOLE]
    links = history.pairs.with_values(side * norms(queries.vectors).mean())
    scorer = Scorer(vectors, text.table, np.zeros(len(new), np.float32))
    best = scorer.top_k(Queries(queries.vectors, links, queries.own.select_columns(is_new)), LISTED).items
    listed = Rows(np.arange(len(best) + 1) * best.shape[1], best.ravel(), np.ones(best.size, np.float32))
    listed = listed.keep(listed.column >= 0)
    scores = (
        dots(queries.vectors, listed.owners(), vectors, listed.column),
        text.scores(history, side, listed),
    )
    return np.column_stack(scores), wanted.holds(listed.owners(), new[listed.column])


def _log_odds(scores: np.ndarray, is_hit: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Positive slopes for the scores, (n, columns), and an intercept. None if there are too few hits."""
    if is_hit.sum() < LEAST_HITS:
        return None
    means, deviations = scores.mean(0), np.maximum(scores.std(0), 1e-6)
    slopes, intercept = fit_logistic((scores - means) / deviations, is_hit, np.full(len(means), 0.3), PULL)
    slopes = np.maximum(slopes, LEAST_SLOPE) / deviations
    return slopes, intercept - float(slopes @ means)


def _with_weights(mix: Mix, signals: Signals, found: _Weights) -> Mix:
    weights = {NEW: {NEW: found.bias, CROWDING: found.of_crowding}}
    if found.of_links:
        weights[NewText.name] = {WHOLE: found.of_links}
    powers = {
        signal.name: mix.powers.get(signal.name, {}) | {NEW: float(np.log(found.of_vectors))}
        for signal in mix.taking_part(signals, DenseSignal)
        if found.of_vectors != 1
    }
    return replace(mix, weights=mix.weights | weights, powers=mix.powers | powers)
