"""What each `--effort` spends. Budgets are counts, never seconds, so that a seed gives one model."""

from dataclasses import dataclass, replace

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.settings import Training


@dataclass(frozen=True)
class Effort:
    training: Training
    refit: float  # the refit's share of the first training's epochs
    validation_users: int
    rounds: int  # of calibration
    tries: int  # mixes tried in a round
    ease_most: int  # the side of the largest matrix inverted
    trials: int = 0  # of the search for training settings


EFFORTS = {
    "quick": Effort(
        Training(dim=64, layers=2, epochs=6, steps_per_epoch=4, negatives=1024), 0.17, 2000, 1, 100, 1000
    ),
    "normal": Effort(Training(), 0.3, 8000, 2, 400, 6000),
    "high": Effort(Training(dim=512), 0.4, 16_000, 3, 600, 10_000, trials=12),
}


def starting_settings(log: Interactions, effort: Effort) -> Training:
    """Denser logs validate best with a softer softmax."""
    density = len(log.edge_item) / (len(log.users) * len(log.items))
    temperature = effort.training.temperature * (density / 8e-4) ** 0.2
    return replace(effort.training, temperature=float(np.clip(temperature, 0.1, 0.25)))
