"""Setting aside the interactions that look random, as firmly as validation supports."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.calibration import LEAST_USERS, validate
from gtnrec.ranking.links import paths
from gtnrec.ranking.scorer import Scorer
from gtnrec.reliability.assess import SUSPECT_BELOW, assess, can_assess
from gtnrec.reliability.suspects import LEAST_SHARE

# Edges of lower reliability than one of these are set aside.
THRESHOLDS = 0.3, 0.5
# With a smaller share of suspect edges than this, cleaning could gain less than validation can see.
LEAST_SUSPECT = 0.02
PLAINLY_NOISY, TOLERATED_LOSS = 0.06, 0.01
# Where more looks random than this, the log has weak tastes and not noise.
MOST_SUSPECT = 0.45
# Items taken regardless of taste are bestsellers, unless this many have over half the first one's users.
CROWD = 10


class Cleaning(NamedTuple):
    threshold: float  # 0 sets nothing aside
    kept: np.ndarray  # for each edge of the holdout's training part
    trusted: Holdout


def choose_cleaning(holdout: Holdout, seed: int) -> Cleaning:
    """Each threshold is judged by the lists of the paths model, which takes a moment to build."""
    log = holdout.train
    reliability, bait = _judge(log, seed)
    trusted = _trusted(holdout, reliability, bait)
    nothing, suspect = (
        Cleaning(0.0, np.ones(len(reliability), bool), holdout),
        np.mean(reliability < SUSPECT_BELOW),
    )
    if not LEAST_SUSPECT <= suspect <= MOST_SUSPECT or len(trusted.users) < LEAST_USERS:
        return nothing

    def values(threshold: float) -> np.ndarray:
        kept = reliability >= threshold
        history = log.edges.with_values(log.edges.value * kept)
        scorer = Scorer.of(history, len(log.items), neighbours=paths(log.select_edges(kept)))
        per_user = validate(scorer, trusted).per_user
        return per_user["recall"] + per_user["ndcg"]

    untouched = values(0.0)
    gains = {threshold: values(threshold) - untouched for threshold in THRESHOLDS}
    best = max(gains, key=lambda threshold: gains[threshold].mean())
    # Embeddings suffer from noise that paths shrug off, so a plainly noisy log is cleaned unless that
    # clearly hurts. Any other log is cleaned only if that clearly helps.
    margin = 2 * gains[best].std() / np.sqrt(len(untouched))
    worth_it = gains[best].mean() > (
        -margin - TOLERATED_LOSS * untouched.mean() if suspect >= PLAINLY_NOISY else margin
    )
    return Cleaning(best, reliability >= best, trusted) if worth_it else nothing


def kept_edges(log: Interactions, threshold: float, share: float, seed: int) -> np.ndarray:
    """Clean the whole log, setting aside little more than the `share` that was validated."""
    if not threshold:
        return np.ones(len(log.edge_item), bool)
    reliability = _judge(log, seed)[0]
    return reliability >= min(threshold, np.quantile(reliability, 1.25 * share))


def _judge(log: Interactions, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's reliability, and which items are bait."""
    if not can_assess(log):
        return np.ones(len(log.edge_item)), np.zeros(len(log.items), bool)
    found = assess(log, seed)
    sizes = log.item_degree[found.items > 0]
    if np.sum(2 * sizes >= sizes.max(initial=0)) < CROWD:
        found = replace(found, items=np.full(len(log.items), -np.inf))
    return found.reliability(log.edge_item), found.items > 0


def _trusted(holdout: Holdout, reliability: np.ndarray, bait: np.ndarray) -> Holdout:
    """Without bait and bots, whose held-out clicks would reward keeping them. Stray clicks reward nothing."""
    wanted = holdout.wanted.keep(~bait[holdout.wanted.column])
    log = holdout.train
    suspect = np.bincount(log.edge_user, reliability < SUSPECT_BELOW, len(log.users))
    human = suspect < LEAST_SHARE * np.diff(log.edges.indptr)
    left = (np.diff(wanted.indptr) > 0) & human[holdout.users]
    return replace(holdout, wanted=wanted).select(np.flatnonzero(left))
