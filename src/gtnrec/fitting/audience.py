"""The weights of `ranking.audience`, fitted on who went on to take the held-out bestsellers."""

import numpy as np

from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.logistic import fit_logistic
from gtnrec.ranking.audience import SAFE_WEIGHTS, AudienceWeights, item_features, user_features
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.signals.inputs import Inputs

USERS, ITEMS = 4000, 256
OTHERS = 8  # users who are drawn at random, for each one who took the item
PULL = 20.0  # towards the safe weights


def fit_audience(mix: Mix, signals: Signals, inputs: Inputs, holdout: Holdout) -> AudienceWeights:
    log, random = inputs.log, np.random.default_rng(0)
    users = np.sort(random.permutation(np.flatnonzero(log.user_degree))[:USERS])
    own_row = np.full(len(log.users), -1)
    own_row[holdout.users] = np.arange(len(holdout.users))
    wanted = holdout.wanted.select(own_row[users])
    items = np.argsort(-np.bincount(wanted.column, minlength=len(log.items)), kind="stable")[:ITEMS]
    buyer, bought = wanted.at_columns(items, len(log.items)).nonzero()
    if not len(buyer):
        return SAFE_WEIGHTS

    history, scorer = inputs.history.select(users), mix.scorer(signals, len(log.items))
    side = mix.user_side(signals, history)
    stands_out = item_features(scorer.scores_of(side.vectors, side.links, items))
    user = np.append(buyer, random.integers(len(users), size=OTHERS * len(buyer)))
    item, is_buyer = np.tile(bought, OTHERS + 1), np.arange(len(user)) < len(buyer)
    features = np.column_stack(
        [stands_out[user, item], user_features(scorer, side, history.activity, log)[user]]
    )
    is_unseen = ~history.pairs.holds(user, items[item])
    weights, _ = fit_logistic(features[is_unseen], is_buyer[is_unseen], np.array(SAFE_WEIGHTS), PULL)
    return AudienceWeights(max(float(weights[0]), 0.0), *weights[1:].tolist())
