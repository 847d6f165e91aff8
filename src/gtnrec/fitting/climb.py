"""Climbing from a safe mix to a better one by L-BFGS, over each validation user's candidates.

The objective is a smooth form of the ranking metric, with a pull towards that mix that the users of a large
log outweigh. A little of the softmax likelihood is added, as the metric alone gives up on items far down.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import optimize

from gtnrec.core import threads
from gtnrec.core.arrays import distinct
from gtnrec.core.rows import Rows
from gtnrec.evaluation import metrics
from gtnrec.fitting import defaults
from gtnrec.fitting.candidates import Candidates, Parameter
from gtnrec.fitting.defaults import K
from gtnrec.kernels.cpu.merit import smooth_merit
from gtnrec.ranking.mix import Mix
from gtnrec.signals import SIGNALS
from gtnrec.signals.base import DenseSignal, OwnSignal, SparseSignal
from gtnrec.signals.vectors import Vectors
from gtnrec.signals.weighting import WHOLE

CANDIDATES_AT_ONCE = 1 << 14  # whose terms stay in cache between their scores and their gradient
SHARPNESS, SHARPNESS_UNIT = 1.5, 0.2  # of the softmax at the start, for scores in standard deviations


class _Block(NamedTuple):
    """Some users' candidates, and what each would earn in a list."""

    candidates: Candidates
    indptr: np.ndarray  # without the users who have none
    for_recall: np.ndarray  # (candidates,)
    for_ndcg: np.ndarray

    def objective(self, vector: np.ndarray, sharpness: np.float32) -> np.ndarray:
        """Its gradient for the vector, then that for the logarithm of the sharpness, and last its value."""
        scored, starts, lengths = self.candidates.scores(vector), self.indptr[:-1], np.diff(self.indptr)
        merit, for_scores = smooth_merit(
            self.indptr, scored.total, self.for_recall, self.for_ndcg, K, defaults.SOFTNESS
        )

        worth = np.float32(defaults.LIKELIHOOD) * (self.for_recall + self.for_ndcg)
        logits = sharpness * (scored.total - np.repeat(np.maximum.reduceat(scored.total, starts), lengths))
        odds = np.exp(logits)
        total_odds, total_worth = np.add.reduceat(odds, starts), np.add.reduceat(worth, starts)
        likelihood = worth @ logits - total_worth @ np.log(total_odds)
        for_logits = worth - odds * np.repeat(total_worth / total_odds, lengths)

        gradient = self.candidates.gradient(scored, for_scores + sharpness * for_logits)
        return np.append(gradient, [for_logits @ logits, merit + likelihood])


def climb(candidates: Candidates, wanted: Rows, safe: Mix, shrinkage: float, steps: int) -> Mix:
    """Climb from the safe mix. `shrinkage` is the cost of one unit's distance from it, squared, in users."""
    origin, users = candidates.vector(safe), np.count_nonzero(candidates.items.lengths())
    deviation = max(candidates.deviation(candidates.scores(origin).total), 1e-9)
    units, blocks = _units(candidates, deviation), _blocks(candidates, wanted)

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        """A point is each parameter's distance in its own unit, and then the sharpness of the softmax."""
        distance, sharpness = (
            point[:-1],
            np.float32(SHARPNESS / deviation * np.exp(SHARPNESS_UNIT * point[-1])),
        )
        parts = threads.each(lambda block: block.objective(origin + units * distance, sharpness), blocks)
        total = np.sum(parts, axis=0)
        loss = shrinkage * distance @ distance - total[-1]
        gradient = np.append(2 * shrinkage * distance - units * total[:-2], -SHARPNESS_UNIT * total[-2])
        scale = 30 / users  # so that the first step is about a unit long
        return scale * loss, scale * gradient

    least = np.array([_least(each) for each in candidates.parameters])
    lowest = (least - origin) / units
    with threads.serial_blas():  # the products are too thin to share out
        found = optimize.minimize(
            loss_and_gradient,
            np.zeros(len(origin) + 1),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(
                np.append(lowest, -np.inf).clip(min=-defaults.MOST_UNITS), defaults.MOST_UNITS
            ),
            options={"maxiter": steps, "ftol": 1e-5},
        ).x[:-1]
    return candidates.mix(np.where(found <= lowest, least, origin + units * found))


def _blocks(candidates: Candidates, wanted: Rows) -> list[_Block]:
    """In all they earn as much as there are users with candidates."""
    items = candidates.items
    held_out = wanted.lengths()[items.owners()]
    for_recall = items.value / held_out
    for_ndcg = items.value / metrics.ideal_gain(np.minimum(held_out, K))
    scale = np.count_nonzero(items.lengths()) / (for_recall.sum() + for_ndcg.sum())
    indptr, blocks = distinct(items.indptr), []
    cuts = distinct(
        np.append(np.searchsorted(indptr, np.arange(0, indptr[-1], CANDIDATES_AT_ONCE)), len(indptr) - 1)
    )
    for first, last in pairwise(cuts):
        part = slice(indptr[first], indptr[last])
        worth = ((each[part] * scale).astype(np.float32) for each in (for_recall, for_ndcg))
        blocks.append(_Block(candidates.part(part), indptr[first : last + 1] - part.start, *worth))
    return blocks


def _units(candidates: Candidates, of_scores: float) -> np.ndarray:
    """For each parameter, a step that changes the order of the candidates about as much as any other's."""
    of_terms = np.array([candidates.deviation(each) for each in candidates.values])
    is_own = [issubclass(SIGNALS[each.signal], OwnSignal) for each in candidates.parameters[: len(of_terms)]]
    of_terms = np.where(is_own, np.maximum(of_terms, defaults.LEAST_OWN_DEVIATION), of_terms)
    of_features = [candidates.deviation(each) for each in candidates.features[:-1]]
    of_terms = np.append(of_terms, np.maximum(of_features, defaults.LEAST_DEVIATION))
    weights = of_scores / np.where(of_terms > 1e-9, of_terms, np.inf)
    weights *= [
        defaults.WEIGHT_UNIT if _is_evidence(each) else defaults.BIAS_UNIT
        for each in candidates.parameters[: len(weights)]
    ]
    powers = defaults.POWER_UNIT / np.maximum(candidates.features.std(1), defaults.LEAST_DEVIATION)
    return np.maximum(np.concatenate([weights, np.tile(powers, len(candidates.owner))]), 1e-9)


def _least(parameter: Parameter) -> float:
    """Evidence for an item never counts against it. Terms that overlap would cancel, and fit the noise."""
    if parameter == Parameter(Vectors.name, WHOLE):
        return defaults.LEAST_VECTOR_WEIGHT
    return 0.0 if _is_evidence(parameter) else -np.inf


def _is_evidence(parameter: Parameter) -> bool:
    return not parameter.is_power and issubclass(SIGNALS[parameter.signal], DenseSignal | SparseSignal)
