"""Weighing each pair by its reliability, and setting aside the least reliable, where validation supports it.

Cleaning shapes what is similar, never what is popular: nothing in a log tells bait from a bestseller. So a
pair counts fully towards its item's popularity and trend, and an item that is taken regardless of taste
keeps all its pairs.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gtnrec.auditing.assess import SUSPECT_BELOW, assess, can_assess
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.validation import Validator
from gtnrec.signals import ease
from gtnrec.signals.paths import RP3_BETA, Paths, paths
from gtnrec.signals.weighting import WHOLE_ONLY

LEAST_TRUST = 1e-4  # above 0, so that no user is left without a history
# With a smaller share of suspect edges than this, cleaning could gain less than validation can see.
LEAST_SUSPECT = 0.02
PLAINLY_NOISY = 0.06
# Where more looks random than this, the log has weak tastes and not noise.
MOST_SUSPECT = 0.45
LINKS = 100  # of the paths model that judges it
CLEARLY = 3  # standard errors
# The mean reliability of the suspects, which is the share of real pairs expected among them. On validation
# splits with planted noise, cleaning paid on generated shops (below this) and not on Online Retail (above).
SURE_BELOW = 0.18
# Noise in so small a share of the pairs is not worth a second audit.
MOST_UNJUDGED = 0.01


class Judgement(NamedTuple):
    reliability: np.ndarray  # for each edge; 1 where its item is taken regardless of taste
    regardless: np.ndarray  # for each item, whether it is taken regardless of taste
    regardless_share: float = 0.0  # of the edges, those of such items

    @property
    def needs_a_closer_look(self) -> bool:
        """Whether a thorough look might find enough to clean. Paths through bait can hide other noise."""
        return max(self.suspect_share, self.regardless_share) >= LEAST_SUSPECT

    @property
    def suspect_share(self) -> float:
        return float(np.mean(self.reliability < SUSPECT_BELOW))

    @property
    def trust(self) -> np.ndarray:
        """The reliability that each edge is taken to have, if the log is cleaned."""
        if self.suspect_share > MOST_SUSPECT:
            return np.ones(len(self.reliability), np.float32)
        return np.maximum(self.reliability, LEAST_TRUST).astype(np.float32)


def judge(log: Interactions, seed: int, is_thorough: bool = True) -> Judgement:
    """How reliable each edge is as a sign of taste. See `assess` for a look that is not thorough."""
    if not can_assess(log):
        return Judgement(np.ones(len(log.edge_item)), np.zeros(len(log.items), bool))
    found = assess(log, seed, is_thorough)
    reliability = expit(-found.edges)
    suspects = np.bincount(log.edge_item, reliability < SUSPECT_BELOW, len(log.items))
    # Stray clicks are spread thinly. An item that gathers this many is popular, whatever the reason.
    usual_degree = len(log.edge_item) / log.active_shape[1]
    gathers_suspects = suspects > np.maximum(log.item_degree / 2, usual_degree)
    regardless = (found.items > 0) | gathers_suspects
    is_kept = regardless[log.edge_item]
    return Judgement(np.where(is_kept, 1, reliability), regardless, float(is_kept.mean()))


def trust_of_whole(log: Interactions, part: Interactions, trust: np.ndarray, seed: int) -> np.ndarray:
    """The trust of each edge of a log, given that of each edge of its training part.

    If the part lacks only a few edges, each of those gets its user's mean trust. Else all are judged anew.
    """
    if len(trust) < (1 - MOST_UNJUDGED) * len(log.edge_item):
        return judge(log, seed).trust
    of_user = (part.edges.row_sums(trust) + trust.mean()) / (part.user_degree + 1)
    whole = of_user[log.edge_user].astype(np.float32)
    whole[np.searchsorted(log.edges.keys(), part.edges.keys())] = trust
    return whole


def is_worth_cleaning(holdout: Holdout, judgement: Judgement, effort: str, device: str) -> bool:
    """Judged on every held-out pair, by the lists of the paths model, which takes a moment to build."""
    log, reliability = holdout.train, judgement.reliability
    if not LEAST_SUSPECT <= judgement.suspect_share <= MOST_SUSPECT:
        return False

    def merits(trust: np.ndarray | None) -> np.ndarray:
        # Both get the whole log's degrees. Else the few pairs left of a bot would make strong links.
        signal = Paths(
            paths(log.trusting(trust), LINKS, RP3_BETA, degrees_of=log), WHOLE_ONLY, LINKS, RP3_BETA
        )
        return Validator.of(holdout, History.of_log(log, trust), device).merits_alone(signal)

    gains = merits(judgement.trust) - merits(None)
    error = gains.std() / np.sqrt(len(gains))
    # Embeddings suffer from noise that paths shrug off, so a plainly noisy log is cleaned unless that clearly
    # hurts. But EASE shrugs it off too, and misses every real pair: with it, the audit must be sure.
    is_sure = reliability[reliability < SUSPECT_BELOW].mean() < SURE_BELOW
    expects_gain = judgement.suspect_share >= PLAINLY_NOISY and (is_sure or not ease.covers(log, effort))
    return bool(gains.mean() > CLEARLY * (-error if expects_gain else error))
