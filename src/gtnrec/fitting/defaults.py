"""The defaults of the auto recipe, each with its origin. A signal's own are in its file.

Budgets are counts and never seconds, so that a seed gives one model. "Validation splits" are splits of the
training files of Gowalla, Yelp2018, Online Retail, MovieLens and MovieTweetings.
"""

import math
from dataclasses import dataclass, replace

from gtnrec.core.interactions import Interactions
from gtnrec.models.recipes import Training

K = 20  # the length of the lists that validation scores
LEAST_USERS, LEAST_PAIRS = 20, 150  # to validate on
LARGE_LOG = 3_000_000  # pairs
FEW_NODES, MANY_NODES = 15_000, 100_000  # users and items
SHORT_HISTORIES, LONG_HISTORIES = 5, 15  # pairs a node

# Fitting the mix; chosen on validation splits.
CANDIDATES = 60  # from each list that is checked
SOFTNESS = 0.06  # of a comparison of two scores, in standard deviations of the user's candidates' scores
WEIGHT_UNIT = 0.25  # a unit of a weight moves the scores by this many of their standard deviations
BIAS_UNIT = 0.5  # the same for the weights of item signals and own signals
POWER_UNIT = 0.12  # a unit of a power scales a signal by this much for each standard deviation of its base
# Towards the safe mix. Weights that are fitted on one cut in time partly learn that period's fashions.
SHRINKAGE, SHRINKAGE_AHEAD = 0.5, 3.0
LIKELIHOOD = 0.04  # its weight beside the metric
MOST_UNITS = 10
# An item signal is taken to vary at least this much. Else a log in which it hardly does would give it a large
# weight by chance, and an update with new products would then upset every list.
LEAST_DEVIATION = 0.5
LEAST_OWN_DEVIATION = 0.02  # the same for the terms of repeats, which are 0 for most candidates
LEAST_VECTOR_WEIGHT = 1e-3  # so that the trained vectors can still be exported and compared
# After a random split the mix moves at most this far towards the plain inner product; see `lean_to_norms`.
# Chosen on splits that hold out the end of each user's line in Gowalla and Yelp2018.
LEAN = 0.8
# By the time of a request the personal signals have learned from more events, and popularity has aged. So the
# mix of what comes next keeps this much of its bias. That lost nothing on validation splits of five logs, and
# gained 3% on those of Beauty and MovieTweetings.
NEXT_BIAS = 0.8


@dataclass(frozen=True)
class Effort:
    training: Training
    validation_users: int
    next_cases: int  # on which the mix of what comes next is fitted
    rounds: int  # of fitting the mix and checking it
    steps: int  # of L-BFGS in a round
    cleans: bool = True
    fits_audience: bool = True
    lengthens: bool = False  # whether some logs get more epochs; see `starting_settings`


# Chosen by factorial experiments on validation splits of Gowalla and Yelp2018, and checked on the others.
AUTO = Training(
    is_full_batch=True,
    layers=2,
    epochs=22,
    negatives=320,
    lr=0.12,
    final_lr=0.25,
    momentum=0.15,
    weight_decay=0.6,
    init_std=0.04,
    temperature=0.135,
    contrast=1.3,
    negative_power=0.8,
)
EFFORTS = {
    "quick": Effort(
        replace(AUTO, dim=64, epochs=6, negatives=128, lr=0.16),
        validation_users=1200,
        next_cases=3000,
        rounds=1,
        steps=12,
        cleans=False,
        fits_audience=False,
    ),
    "normal": Effort(AUTO, validation_users=8000, next_cases=14_000, rounds=1, steps=45, lengthens=True),
    "high": Effort(
        replace(AUTO, dim=512, epochs=60, negatives=896, lr=0.06, final_lr=0.05, weight_decay=1.0),
        validation_users=12_000,
        next_cases=20_000,
        rounds=2,
        steps=60,
    ),
}


def cleans(effort: str, clean: bool | None) -> bool:
    """Whether the auto recipe looks for rings and for random pairs."""
    return EFFORTS[effort].cleans if clean is None else clean


def starting_settings(log: Interactions, effort: Effort) -> Training:
    """The effort's settings, adapted to the log's size, its density and the length of its histories."""
    settings, pairs = effort.training, len(log.edge_item)
    users, items = log.active_shape
    pairs_a_node = pairs / (users + items)
    if pairs_a_node < SHORT_HISTORIES:  # which fill few dimensions, and want more smoothing
        dim = settings.dim // (2 if users + items < MANY_NODES else 4)
        settings = replace(settings, dim=max(64, dim), layers=settings.layers + 2)
    elif (
        effort.lengthens
        and pairs < LARGE_LOG
        and (pairs_a_node > LONG_HISTORIES or users + items < FEW_NODES)
    ):
        # There is more to learn, or each step costs little: take more steps, and gentler ones.
        settings = replace(settings, epochs=settings.epochs * 3 // 2, lr=0.07, weight_decay=1.0, final_lr=0.1)
    # A sharp softmax overfits both dense logs and short histories. Both factors were fitted to the best
    # temperatures on validation splits, Diginetica's among them.
    density = pairs / (users * items) / 8e-4
    for_density = min(0.2, settings.temperature * density ** (0.25 if density > 1 else 0.5))
    for_short_histories = max(1.0, 11 / pairs_a_node)
    return replace(settings, temperature=min(1.2, max(0.1, for_density * for_short_histories)))


def refit_settings(settings: Training, held_share: float) -> Training:
    """A few gentle steps take in the held-out pairs, and more are needed where those are many."""
    epochs = math.ceil(settings.epochs * 2 * held_share)
    return replace(settings, epochs=max(1, epochs), lr=settings.lr * (0.7 if held_share > 0.1 else 0.25))
