"""Logistic regression of a few features, by Newton's method."""

import numpy as np

STEPS = 12


def fit_logistic(
    features: np.ndarray, is_hit: np.ndarray, prior: np.ndarray, pull: float
) -> tuple[np.ndarray, float]:
    """The weights of `features`, (examples, n), and the intercept of the log odds of a hit.

    The weights are pulled towards `prior`, (n,): `pull` is the cost of a unit's distance, squared, over two.
    """
    given = np.column_stack([features, np.ones(len(features))])
    pulls = np.append(np.full(len(prior), pull), 1e-6)
    origin, share = np.append(prior, 0), (is_hit.sum() + 1) / (len(is_hit) + 2)
    weights = np.append(np.zeros(len(prior)), np.log(share / (1 - share)))

    def loss(point: np.ndarray) -> float:
        logits = given @ point
        return np.logaddexp(0, logits).sum() - logits[is_hit].sum() + pulls @ (point - origin) ** 2 / 2

    for _ in range(STEPS):
        chance = 0.5 + 0.5 * np.tanh(given @ weights / 2)
        gradient = given.T @ (chance - is_hit) + pulls * (weights - origin)
        step = np.linalg.solve((given.T * (chance * (1 - chance))) @ given + np.diag(pulls), gradient)
        if gradient @ step < 1e-4:
            break
        before = loss(weights)
        while loss(weights - step) > before:  # a whole step can overshoot where hits are rare
            step /= 2
        weights = weights - step
    return weights[:-1], float(weights[-1])
