"""The weights of `ranking.audience`, fitted on who went on to take the held-out bestsellers."""

import numpy as np

from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.logistic import fit_logistic
from gtnrec.ranking.audience import SAFE_WEIGHTS, AudienceWeights, Features
from gtnrec.ranking.mix import Mix, Signals
from gtnrec.ranking.ranker import Ranker
from gtnrec.signals.inputs import Inputs

USERS, ITEMS = 4000, 192
OTHERS = 8  # users who are drawn at random, for each one who took the item
PULL = 400.0  # towards the safe weights; chosen on cuts of Online Retail before August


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

    history = inputs.history.select(users)
    features = Features(Ranker(log, history, signals, mix, mix.user_side(signals, history)))
    user = np.append(buyer, random.integers(len(users), size=OTHERS * len(buyer)))
    item, is_buyer = np.tile(bought, OTHERS + 1), np.arange(len(user)) < len(buyer)
    columns = {name: values[user, item] for name, values in features.of_pairs(items)}
    columns |= {name: values[user] for name, values in features.of_users.items()}
    is_unseen = ~history.pairs.holds(user, items[item])
    prior = np.array([SAFE_WEIGHTS.get(name, 0.0) for name in columns])
    examples = np.column_stack(list(columns.values()))[is_unseen]
    weights, _ = fit_logistic(examples, is_buyer[is_unseen], prior, PULL)
    return dict(zip(columns, weights.tolist(), strict=True))
