"""Plant decoys, gather the evidence, and turn it into each edge's and item's odds of being noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gtnrec.auditing import evidence
from gtnrec.auditing.mixture import noise_log_odds
from gtnrec.core.arrays import distinct
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows

LEAST_PAIRS, LEAST_NODES, MOST_DENSITY = 1000, 40, 0.5
SUSPECT_BELOW = 0.5
DIM = 128
# For a thorough look and a quick one: rounds of subspace iteration, and the classifier's examples a class.
ROUNDS, EXAMPLES = {True: 4, False: 2}, {True: 100_000, False: 8000}
# A log with this share of suspect edges is judged a second time, in which no edge weighs less than this.
NOISY_ABOVE, LEAST_WEIGHT = 0.06, 0.02
# Enough decoys to learn from, and too few to blur the graph.
DECOYS, DECOY_SHARES = 30_000, (0.04, 0.12)
MANY_BOTS = 0.04  # of the users. On clean logs under 1% look like uniform bots
# An item is as likely bait as not when its users are this alike, as a multiple of the usual item's.
BAIT_LIKENESS = 0.1
# One that draws heavy users as real products do must be this much less alike.
HEAVY_USER_CREDIT = 20


@dataclass(frozen=True, eq=False)
class Assessment:
    """Log odds of being noise."""

    edges: np.ndarray  # that the edge is random, from its own evidence and its user's habit
    items: np.ndarray  # that the item is taken regardless of taste

    def reliability(self, edge_item: np.ndarray) -> np.ndarray:
        """The chance that neither holds."""
        return expit(-self.edges) * expit(-self.items)[edge_item]


def can_assess(log: Interactions) -> bool:
    (users, items), pairs = log.active_shape, len(log.edge_item)
    return min(users, items) >= LEAST_NODES and LEAST_PAIRS <= pairs <= MOST_DENSITY * users * items


def assess(log: Interactions, seed: int, is_thorough: bool = True) -> Assessment:
    """Needs `can_assess(log)`. Times and weights play no part.

    A look that is not thorough takes a third of the time, and is good for telling how much noise there is.
    """
    edges, decoy, fine, coarse = _embed(log, seed, ROUNDS[is_thorough])
    likeness = evidence.likeness(edges.keep(~decoy), coarse)
    likeness *= 1 + HEAVY_USER_CREDIT * evidence.pull_on_heavy_users(log.edges, len(log.items))
    items = 4 * np.log(BAIT_LIKENESS / likeness)
    # Paths through bait join everyone to everything, so the other edges are judged without it.
    judged = items[log.edge_item] <= 0
    if is_thorough and not judged.all() and can_assess(rest := log.select_edges(judged)):
        edges, decoy, fine, coarse = _embed(rest, seed, ROUNDS[is_thorough])
    else:
        judged[:] = True
    own_odds = _edge_odds(edges, decoy, len(log.items), (coarse, fine), seed, EXAMPLES[is_thorough])
    if is_thorough and np.mean(own_odds[~decoy] > 0) >= NOISY_ABOVE:
        # Noise blurs the evidence for other edges, so they are judged again with less weight on it.
        weighed = edges.with_values(np.maximum(expit(-own_odds), LEAST_WEIGHT))
        own_odds = _edge_odds(weighed, decoy, len(log.items), (coarse, fine), seed, EXAMPLES[is_thorough])
    odds = np.full(len(judged), -np.inf)
    odds[judged] = own_odds[~decoy]
    return Assessment(odds, items)


def _edge_odds(
    edges: Rows, decoy: np.ndarray, items: int, embeddings: tuple[np.ndarray, ...], seed: int, examples: int
) -> np.ndarray:
    """For each edge, decoy or not, the log odds that it is random."""
    found = evidence.supports(edges, items) + [evidence.agreement(edges, each) for each in embeddings]
    user = edges.owners()
    degrees = [np.bincount(ends)[ends] for ends in (user, edges.column)]
    summary = found[0] / (found[0].std() + 1e-6) + found[-1] / (found[-1].std() + 1e-6)
    poor = 1 - np.searchsorted(np.sort(summary[decoy]), summary) / decoy.sum()
    # The mean over the user's other edges, and five average ones.
    habit = (np.bincount(user, poor)[user] - poor + 5 * poor.mean()) / (degrees[0] + 4)
    others = np.minimum(*(np.bincount(ends, ~decoy)[ends] - ~decoy for ends in (user, edges.column)))
    odds = noise_log_odds(found, degrees, others, habit, decoy, seed, examples)
    bots = _uniform_bot_odds(edges, decoy, poor, ~decoy & (others > 0))
    return odds if bots is None else np.logaddexp(odds, bots[user])


def _uniform_bot_odds(
    edges: Rows, decoy: np.ndarray, poor: np.ndarray, is_judged: np.ndarray
) -> np.ndarray | None:
    """Each user's log odds of taking any item as readily as another. None unless the log has many such users.

    Decoys follow popularity, so they are no model of those. A user needs both signs: poor evidence, and items
    that a uniform draw explains better than popularity does. The scales were chosen on planted bots.
    """
    degree, count = np.bincount(edges.column, ~decoy), edges.row_sums(is_judged)
    rarity = np.log(degree[degree > 0].mean() / np.maximum(degree, 1))
    poorness = edges.row_sums(poor * is_judged) / np.maximum(count, 1)
    by_evidence = 5 * np.sqrt(np.minimum(count, 60)) * (poorness - 0.2) - 3
    odds = np.minimum(by_evidence, edges.row_sums(rarity[edges.column] * ~decoy) / 2 - 4)
    return odds if np.mean(odds[edges.lengths() > 0] > 0) >= MANY_BOTS else None


def _embed(log: Interactions, seed: int, rounds: int) -> tuple[Rows, np.ndarray, np.ndarray, np.ndarray]:
    """The edges with decoys, which those are, and the nodes' embeddings in many and in few directions."""
    edges, decoy = _with_decoys(log, np.random.default_rng(seed))
    dim = min(DIM, min(log.active_shape) // 8)
    fine = evidence.smooth_embeddings(edges, len(log.items), dim, seed, rounds)
    return edges, decoy, fine, fine[:, : max(4, dim // 5)]


def _with_decoys(log: Interactions, random: np.random.Generator) -> tuple[Rows, np.ndarray]:
    """The edges, all of weight 1, with new ones between random ends of them; and which those are."""
    pairs, width = len(log.edge_item), np.int64(len(log.items))
    count = int(min(max(DECOYS, DECOY_SHARES[0] * pairs), DECOY_SHARES[1] * pairs))
    real = log.edge_user * width + log.edge_item
    drawn = distinct(random.choice(log.edge_user, count) * width + random.choice(log.edge_item, count))
    keys = np.concatenate([real, drawn[real[np.searchsorted(real, drawn) % pairs] != drawn]])
    order = np.argsort(keys, kind="stable")
    user, item = np.divmod(keys[order], width)
    indptr = np.searchsorted(user, np.arange(len(log.users) + 1))
    return Rows(indptr, item.astype(np.int32), np.ones(len(item), np.float32)), order >= pairs
