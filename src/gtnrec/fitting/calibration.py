"""Fitting the mix of signals to the ranking metric on held-out pairs.

Mixes are compared by how they order a few hundred candidates a user, which takes milliseconds. Those
come from the lists of earlier mixes, so each winner is checked on the whole catalogue before it is kept.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from gtnrec.data.interactions import Interactions
from gtnrec.evaluation import metrics
from gtnrec.evaluation.holdout import Holdout, Scores
from gtnrec.kernels.cpu import links, pairs
from gtnrec.kernels.cpu.rerank import wanted_ranks
from gtnrec.kernels.cpu.runtime import even, spread
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.scorer import Lists, Scorer
from gtnrec.ranking.signals import Signals
from gtnrec.rows import Rows

K = 20
LEAST_USERS, LEAST_PAIRS = 20, 150
CANDIDATES = 60  # from each list
# The mix for a log too small to validate on, and the first that calibration tries.
SAFE = Mix(vectors=1, vectors_by_popularity=0.1, paths=0.2, popularity=0.02)
# The size of a first move in each direction.
STEPS = Mix(0.3, 0.3, 0.05, 0.1, 0.3, 0.1, 0.1, 0.1, 0.2, 0.2, 0.4, 0.02, 0.03)


@dataclass(frozen=True, eq=False)
class Calibration:
    mix: Mix
    scores: Scores
    lists: Lists

    @property
    def value(self) -> float:
        return merit(self.scores)


def merit(scores: Scores) -> float:
    """What validation maximises."""
    return float(scores.per_user["recall"].mean() + scores.per_user["ndcg"].mean())


def holdout_for(log: Interactions, seed: int, most_users: int = 8000) -> Holdout | None:
    """None if the log is too small to validate on."""
    holdout = Holdout.split_from(log, seed, most_users)
    return (
        holdout if len(holdout.users) >= LEAST_USERS and len(holdout.wanted.column) >= LEAST_PAIRS else None
    )


def validate(scorer: Scorer, holdout: Holdout) -> Scores:
    return holdout.score(scorer.stream(holdout.users, K), K)


def calibrate(signals: Signals, holdout: Holdout, rounds: int, tries: int) -> Calibration:
    """The best mix found. It is never worse on `holdout` than SAFE, popularity alone or EASE alone."""

    def check(mix: Mix) -> Calibration:
        lists = mix.scorer(signals).top_k(holdout.users, CANDIDATES)
        return Calibration(mix, holdout.score([(slice(None), (lists.items[:, :K], lists.scores))], K), lists)

    starts = [SAFE, Mix(popularity=0.1), *([Mix(ease=1)] if "ease" in signals.tables else [])]
    checked = [check(mix) for mix in starts]
    for _ in range(rounds):
        candidates = _Candidates(signals, holdout, np.hstack([each.lists.items for each in checked]))
        checked.append(check(candidates.improve(max(checked, key=lambda each: each.value).mix, tries)))
    return max(checked, key=lambda each: each.value)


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
        self.signals, self.users, self.items, hit = (
            signals,
            holdout.users[useful],
            listed[useful],
            hit[useful],
        )
        row, slot = np.nonzero(hit)
        wanted = np.diff(holdout.wanted.indptr)[useful][row]
        self.wanted = Rows(
            np.searchsorted(row, np.arange(len(hit) + 1)), slot.astype(np.int32), np.float32([])
        )
        self.for_recall, self.for_ndcg = 1 / wanted, 1 / metrics.ideal_gain(np.minimum(wanted, K))
        self.terms = np.stack(self._terms(), axis=1)

    def improve(self, start: Mix, tries: int) -> Mix:
        names = free_weights(self.signals)
        origin, step = (np.array([getattr(mix, name) for name in names]) for mix in (start, STEPS))

        def mix_at(point: np.ndarray) -> Mix:
            return replace(start, **dict(zip(names, (origin + step * point).tolist(), strict=True)))

        simplex = np.vstack([np.zeros(len(names)), np.eye(len(names))])
        options = {"initial_simplex": simplex, "maxfev": tries, "adaptive": True}
        bounds = [(-8, 8)] * len(names)
        found = optimize.minimize(
            lambda point: -self._value(mix_at(point)),
            simplex[0],
            method="Nelder-Mead",
            bounds=bounds,
            options=options,
        )
        return mix_at(found.x)

    def _terms(self) -> list[np.ndarray]:
        signals, items = self.signals, np.maximum(self.items, 0)
        owner = np.repeat(np.arange(len(items)), items.shape[1]) + len(signals.item_vectors)
        tables = (np.vstack([signals.item_vectors, view[self.users]]) for view in signals.user_views)
        cosines = [
            pairs.dots(table, owner, items.ravel().astype(np.int64)).reshape(items.shape) for table in tables
        ]
        views = [view.select(self.users) for view in signals.history_views]
        width = len(signals.item_vectors)
        return cosines + [
            links.product_at(v, t, items, width) for t in signals.tables.values() for v in views
        ]

    def _value(self, mix: Mix) -> float:
        """Recall plus NDCG with a soft cut-off at K, which is less noisy than a hard one."""
        in_vectors, in_links = mix.view_weights(self.signals)
        weights = in_vectors + [
            getattr(mix, name) * view for name in self.signals.tables for view in in_links
        ]
        ranks = np.empty(len(self.for_recall), np.int32)
        scales = mix.gains(self.signals), mix.activity(self.signals)[self.users]
        arguments = self.items, self.terms, np.float32(weights), len(in_vectors), *scales, self.wanted, ranks
        spread(wanted_ranks, even(*self.items.shape), *arguments)
        inside = 1 / (1 + (np.arange(self.items.shape[1]) / K) ** 4)
        return float(inside[ranks] @ (self.for_recall + self.for_ndcg / np.log2(ranks + 2)))
