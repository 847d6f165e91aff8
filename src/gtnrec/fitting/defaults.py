"""The defaults of the auto recipe, each with its origin. A signal's own are in its file.

Budgets are counts and never seconds, so that a seed gives one model. "Validation splits" are splits of the
training files of Gowalla, Yelp2018, Online Retail, MovieLens and MovieTweetings.
"""

from dataclasses import dataclass, replace

from gtnrec.core.interactions import Interactions
from gtnrec.models.recipes import Training

K = 20  # the length of the lists that validation scores
LEAST_USERS, LEAST_PAIRS = 20, 150  # to validate on

# Fitting the mix; chosen on validation splits.
CANDIDATES = 60  # from each list that is checked
SOFTNESS = 0.04  # of a comparison of two scores, in standard deviations of the user's candidates' scores
WEIGHT_UNIT = 0.25  # a unit of a weight moves the scores by this many of their standard deviations
POWER_UNIT = 0.1  # a unit of a power scales a signal by this much for each standard deviation of its base
SHRINKAGE = 0.4  # towards the safe mix: the cost of one unit's distance, squared, in held-out pairs
MOST_UNITS = 8
SAFE_POWERS = {"popularity": 0.1}  # on the dense signals
# Random pairs have exactly the popularity of the training pairs and later pairs do not, however many are held
# out. So after a random split, the weights and powers of item terms pay this much more for each held-out
# pair. Chosen on logs that were split both ways.
RANDOM_SPLIT_SHRINKAGE = 2e-4


@dataclass(frozen=True)
class Effort:
    training: Training
    validation_users: int
    rounds: int  # of fitting the mix and checking it
    steps: int  # of L-BFGS in a round
    refit: float = 0.25  # the refit's share of the first training's epochs
    cleans: bool = True
    trials: int = 0  # of the search for training settings


EFFORTS = {
    "quick": Effort(
        Training(dim=64, layers=2, epochs=4, negatives=1024, lr=0.04),
        validation_users=2000,
        rounds=1,
        steps=12,
        cleans=False,
    ),
    "normal": Effort(Training(), validation_users=8000, rounds=2, steps=40),
    "high": Effort(
        Training(dim=512, epochs=28, negatives=12_288), validation_users=12_000, rounds=3, steps=60, trials=12
    ),
}
# A trial of the search is cut down to this size.
TRIAL = Effort(Training(dim=64, epochs=10, negatives=2048), validation_users=4000, rounds=1, steps=25)


def starting_settings(log: Interactions, effort: Effort) -> Training:
    """A sharp softmax overfits both dense logs and short histories. The latter also want more smoothing.

    The temperature for density was fitted to the best ones on validation splits, and that for short
    histories to those on thinned copies of the same logs.
    """
    base, pairs = effort.training, len(log.edge_item)
    users, items = log.active_shape
    density, pairs_a_node = pairs / (users * items), pairs / (users + items)
    for_density = min(0.25, max(0.1, base.temperature * (density / 8e-4) ** 0.25))
    for_short_histories = min(1.2, 1.4 / pairs_a_node)
    layers = base.layers + 2 if pairs_a_node < 4 else base.layers
    return replace(base, temperature=max(for_density, for_short_histories), layers=layers)


def refit_settings(settings: Training, effort: Effort, held_share: float) -> Training:
    """Gentle steps keep what was learned, but where validation held out much of the log they are too few."""
    refit, pace = (2 * effort.refit, 0.7) if held_share > 0.1 else (effort.refit, 0.25)
    return replace(settings, epochs=max(1, round(settings.epochs * refit)), lr=settings.lr * pace)
