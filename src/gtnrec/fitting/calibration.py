"""Fitting the mix of signals to the ranking metric on held-out pairs.

Mixes are compared by how they order a few hundred candidates a user, which takes milliseconds. Those
come from the lists of earlier mixes, so each winner is checked on the whole catalogue before it is kept.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize

from gtnrec.data.interactions import Interactions
from gtnrec.evaluation import metrics
from gtnrec.evaluation.holdout import Holdout, Scores
from gtnrec.fitting.device import top_k
from gtnrec.kernels.cpu.rerank import wanted_ranks
from gtnrec.kernels.cpu.runtime import spread
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.scorer import Scorer
from gtnrec.ranking.signals import Signals
from gtnrec.ranking.terms import Terms
from gtnrec.rows import Rows

K = 20
LEAST_USERS, LEAST_PAIRS = 20, 150
CANDIDATES = 60  # from each list
LEAN = 0.5  # see for_the_future
# The mix for a log too small to validate on, and the first that calibration tries.
SAFE = Mix(vectors=1, vectors_by_popularity=0.1, paths=0.2, popularity=0.02)
# The size of a first move in each direction.
STEPS = Mix(0.3, 0.3, 0.05, 0.1, 0.3, 0.1, 0.1, 0.1, 0.2, 0.2, 0.4, 0.02, 0.03)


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


def calibrate(signals: Signals, holdout: Holdout, rounds: int, tries: int) -> Mix:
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
        check(candidates.improve(max(values, key=values.__getitem__), tries))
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
    return [name for name in vars(STEPS) if absent.isdisjoint(name.split("_"))]


class _Candidates:
    def __init__(self, signals: Signals, holdout: Holdout, listed: np.ndarray) -> None:
        listed = np.sort(listed, axis=1)
        listed[:, 1:][listed[:, 1:] == listed[:, :-1]] = -1
        listed = np.sort(listed, axis=1)[:, ::-1][:, : (listed >= 0).sum(1).max()]
        hit = metrics.hits(listed, holdout.wanted)
        useful = hit.any(1)  # the other users score zero under every mix
        self.terms = Terms(signals, holdout.users[useful], listed[useful])
        row, slot = np.nonzero(hit[useful])
        indptr = np.searchsorted(row, np.arange(useful.sum() + 1))
        self.wanted = Rows(indptr, slot.astype(np.int32), np.ones(len(row), np.float32))
        wanted = np.diff(holdout.wanted.indptr)[useful][row]
        self.for_recall, self.for_ndcg = 1 / wanted, 1 / metrics.ideal_gain(np.minimum(wanted, K))

    def improve(self, start: Mix, tries: int) -> Mix:
        names = free_weights(self.terms.signals)
        origin, step = (np.array([getattr(mix, name) for name in names]) for mix in (start, STEPS))

        def mix_at(point: np.ndarray) -> Mix:
            return replace(start, **dict(zip(names, (origin + step * point).tolist(), strict=True)))

        simplex = np.vstack([np.zeros(len(names)), np.eye(len(names))])
        found = optimize.minimize(
            lambda point: -self._value(mix_at(point)),
            simplex[0],
            method="Nelder-Mead",
            bounds=[(-8, 8)] * len(names),
            options={"initial_simplex": simplex, "maxfev": tries, "adaptive": True},
        )
        return mix_at(found.x)

    def _value(self, mix: Mix) -> float:
        """Recall plus NDCG with a soft cut-off at K, which is less noisy than a hard one."""
        scores, ranks = self.terms.scores(mix), np.empty(len(self.for_recall), np.int32)
        spread(wanted_ranks, self.wanted.indptr, scores, self.wanted, ranks)
        rank = np.arange(scores.shape[1])
        inside = 1 / (1 + (rank / K) ** 4)
        recall = np.bincount(ranks, self.for_recall, len(rank)) @ inside
        return float(recall + np.bincount(ranks, self.for_ndcg, len(rank)) @ (inside / np.log2(rank + 2)))
