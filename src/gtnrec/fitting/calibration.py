"""Fitting the mix of signals to the ranking metric on held-out pairs.

Mixes are compared by how they order a few hundred candidates a user, which takes milliseconds. Those
come from the lists of earlier mixes, so each winner is checked on the whole catalogue before it is kept.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from gtnrec import threads
from gtnrec.data.interactions import Interactions
from gtnrec.evaluation import metrics
from gtnrec.evaluation.holdout import Holdout, Scores
from gtnrec.fitting.device import top_k
from gtnrec.fitting.terms import Terms
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.scorer import Scorer
from gtnrec.ranking.signals import Signals

K = 20
LEAST_USERS, LEAST_PAIRS = 20, 150
CANDIDATES = 60  # from each list
LEAN = 0.5  # see for_the_future
# The mix for a log too small to validate on, and the first that calibration tries.
SAFE = Mix(vectors=1, vectors_by_popularity=0.1, paths=0.2, popularity=0.02)
# Chosen on validation splits of Gowalla, Online Retail, MovieLens and MovieTweetings.
SOFTNESS = 0.04  # of a comparison of two scores, in standard deviations of the user's candidates' scores
SHRINKAGE = 0.05  # towards SAFE: the cost of one unit's distance, squared, in held-out pairs
LEAST_VECTORS, MOST_UNITS = 1e-3, 8
# The unit of each weight.
UNITS = Mix(0.3, 0.3, 0.05, 0.1, 0.3, 0.1, 0.1, 0.1, 0.2, 0.2, 0.4, 0.02, 0.03)


def merit(scores: Scores) -> float:
    """What validation maximises."""
    return float(scores.per_user["recall"].mean() + scores.per_user["ndcg"].mean())


def holdout_for(
    log: Interactions, seed: int, most_users: int = 8000, device: str | None = None
) -> Holdout | None:
    """None if the log is too small to validate on."""
    holdout = replace(Holdout.split_from(log, seed, most_users), device=device)
    return (
        holdout if len(holdout.users) >= LEAST_USERS and len(holdout.wanted.column) >= LEAST_PAIRS else None
    )


def validate(scorer: Scorer, holdout: Holdout) -> Scores:
    return holdout.score([(slice(None), top_k(scorer, holdout.users, K, holdout.device))], K)


def calibrate(signals: Signals, holdout: Holdout, rounds: int, steps: int) -> Mix:
    """The best mix found. It is never worse on `holdout` than SAFE, or than a baseline alone."""
    values: dict[Mix, float] = {}
    listed = []

    def check(mix: Mix) -> None:
        items, scores = top_k(mix.scorer(signals), holdout.users, CANDIDATES, holdout.device)
        values[mix] = merit(holdout.score([(slice(None), (items[:, :K], scores))], K))
        listed.append(items)

    check(SAFE)
    check(Mix(popularity=0.1))
    if "ease" in signals.tables:
        check(Mix(ease=1))
    if "trend" in signals.item_features:
        check(Mix(popularity=0.1, trend=0.1))
    for _ in range(rounds):
        candidates = _Candidates(signals, holdout, np.hstack(listed))
        check(candidates.improve(max(values, key=values.__getitem__), steps))
    return max(values, key=values.__getitem__)


def for_the_future(mix: Mix, signals: Signals, holdout: Holdout) -> Mix:
    """Move a mix that was fitted on random pairs towards the plain inner product, as far as that is sound.

    Random pairs have exactly the popularity of the training pairs, and later ones do not. On logs split both
    ways, later pairs wanted less of the raw counts and more of the vectors' norms.
    """
    sample, plain = holdout.thinned(1000), Mix(vectors=1, vectors_by_norm=1)
    own, best = (merit(validate(each.scorer(signals), sample)) for each in (plain, mix))
    stay = 1 - LEAN * min(1, own / max(best, 1e-9)) ** 2
    return replace(
        mix,
        vectors_by_norm=1 + stay * (mix.vectors_by_norm - 1),
        vectors_by_popularity=stay * mix.vectors_by_popularity,
        popularity=stay * mix.popularity,
    )


def free_weights(signals: Signals) -> list[str]:
    """The fields of a mix that these signals give a meaning."""
    absent = {"paths", "ease", "trend"} - {*signals.tables, *signals.item_features}
    absent |= {"recency"} if len(signals.user_views) == 1 else set()
    absent |= set() if signals.tables else {"links"}
    absent |= set() if signals.item_vectors.size else {"vectors"}
    return [name for name in vars(UNITS) if absent.isdisjoint(name.split("_"))]


class _Candidates:
    """The items that earlier mixes listed for each user, and which of them were held out."""

    def __init__(self, signals: Signals, holdout: Holdout, listed: np.ndarray) -> None:
        listed = np.sort(listed, axis=1)
        listed[:, 1:][listed[:, 1:] == listed[:, :-1]] = -1
        listed = np.sort(listed, axis=1)[:, ::-1][:, : (listed >= 0).sum(1).max()]
        hit = metrics.hits(listed, holdout.wanted)
        useful = hit.any(1)  # the other users score zero under every mix
        self.names = free_weights(signals)
        self.terms = Terms(signals, holdout.users[useful], np.maximum(listed[useful], 0))
        self.is_real = torch.from_numpy(listed[useful] >= 0)
        self.row, self.slot = torch.from_numpy(hit[useful]).nonzero(as_tuple=True)
        wanted = np.diff(holdout.wanted.indptr)[useful][self.row.numpy()]
        worth = np.stack([1 / wanted, 1 / metrics.ideal_gain(np.minimum(wanted, K))])
        self.for_recall, self.for_ndcg = torch.from_numpy(worth * len(wanted) / worth.sum()).float()

    def improve(self, start: Mix, steps: int) -> Mix:
        """Climb from `start` by L-BFGS. A point is each free weight's distance from SAFE, in its unit."""
        if not len(self.row):
            return start
        safe, unit, first = (np.array([getattr(mix, n) for n in self.names]) for mix in (SAFE, UNITS, start))

        def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights = torch.tensor(safe + unit * point, dtype=torch.float32, requires_grad=True)
            with torch.enable_grad():
                value = self._smooth_merit(vars(start) | dict(zip(self.names, weights, strict=True)))
                slope = torch.autograd.grad(value, weights)[0].numpy()
            loss = SHRINKAGE * point @ point - value.item()
            scale = 30 / len(self.row)  # so that the first step is about a unit long
            return scale * loss, scale * (2 * SHRINKAGE * point - unit * slope)

        lowest = np.where(np.array(self.names) == "vectors", (LEAST_VECTORS - safe) / unit, -MOST_UNITS)
        with threads.serial_blas():  # idle BLAS threads would spin on torch's cores
            found = optimize.minimize(
                loss_and_gradient,
                (first - safe) / unit,
                jac=True,
                method="L-BFGS-B",
                bounds=optimize.Bounds(lowest, MOST_UNITS),
                options={"maxiter": steps, "ftol": 1e-5},
            )
        return replace(start, **dict(zip(self.names, (safe + unit * found.x).tolist(), strict=True)))

    def _smooth_merit(self, mix: dict[str, float | Tensor]) -> Tensor:
        """Recall plus NDCG, summed over the held-out pairs, with soft ranks and a soft cut-off at K."""
        scores, count = self.terms.scores(mix), self.is_real.sum(1, keepdim=True)
        scores = (scores - (scores * self.is_real).sum(1, keepdim=True) / count) * self.is_real
        deviation = (scores.square().sum(1, keepdim=True) / count + 1e-12).sqrt()
        scores = torch.where(self.is_real, scores / (SOFTNESS * deviation), -1e4)
        rivals = scores.index_select(0, self.row)
        rank = torch.sigmoid(rivals - rivals.gather(1, self.slot[:, None])).sum(1) - 0.5  # less itself
        inside = 1 / (1 + (rank / K) ** 4)
        return inside @ (self.for_recall + self.for_ndcg / torch.log2(rank + 2))
