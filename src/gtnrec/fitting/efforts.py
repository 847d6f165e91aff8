"""What each `--effort` spends. Budgets are counts, never seconds, so that a seed gives one model."""

from dataclasses import dataclass, replace

from gtnrec.data.interactions import Interactions
from gtnrec.settings import Training


@dataclass(frozen=True)
class Effort:
    training: Training
    validation_users: int
    rounds: int  # of calibration
    steps: int  # of L-BFGS in a round
    ease_most: int = 0  # the side of the largest matrix inverted
    links: int = 100  # kept in each row of the paths table
    refit: float = 0.25  # the refit's share of the first training's epochs
    cleans: bool = True
    trials: int = 0  # of the search for training settings


EFFORTS = {
    "quick": Effort(
        Training(dim=64, layers=2, epochs=4, negatives=1024, lr=0.04),
        2000,
        1,
        12,
        1000,
        links=40,
        cleans=False,
    ),
    "normal": Effort(Training(), 8000, 2, 40, 6000),
    "high": Effort(Training(dim=512, epochs=28, negatives=12_288), 12_000, 3, 60, 10_000, trials=12),
}
# A trial of the search is cut down to this size.
TRIAL = Effort(Training(dim=64, epochs=10, negatives=2048), 4000, 1, 25)


def starting_settings(log: Interactions, effort: Effort) -> Training:
    """A sharp softmax overfits both dense logs and short histories. The latter also want more smoothing."""
    (users, items), pairs, base = log.active_shape, len(log.edge_item), effort.training
    for_density = min(0.25, max(0.1, base.temperature * (pairs / (users * items) / 8e-4) ** 0.25))
    per_node = pairs / (users + items)
    layers = base.layers + 2 * (per_node < 4)
    return replace(base, temperature=max(for_density, min(1.2, 1.4 / per_node)), layers=layers)


def refit_settings(settings: Training, effort: Effort, hidden: float) -> Training:
    """Gentle steps keep what was learned, but where validation hid much of the log they are too few."""
    refit, pace = (2 * effort.refit, 0.7) if hidden > 0.1 else (effort.refit, 0.25)
    return replace(settings, epochs=max(1, round(settings.epochs * refit)), lr=settings.lr * pace)
