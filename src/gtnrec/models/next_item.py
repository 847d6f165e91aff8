"""The model that predicts a user's next item from the ones before it.

It takes a mean of the history's item vectors for each of `history.DECAYS`. A linear map and one gated layer
turn those means into a direction, whose cosine with an item's vector is the item's score.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Encoder(NamedTuple):
    """Its arrays are torch's in training, and NumPy's after it."""

    linear: Any  # (decays × d, d)
    hidden: Any  # (decays × d, 2 × units)
    hidden_bias: Any  # (2 × units,)
    output: Any  # (units, d)

    def __call__(self, means: Any) -> Any:
        """(n, decays × d) → (n, d), not yet at length 1."""
        hidden = means @ self.hidden + self.hidden_bias
        gate, value = hidden.reshape(len(means), 2, len(self.output)).swapaxes(0, 1)
        return means @ self.linear + (gate.clip(min=0) * value) @ self.output


@dataclass(frozen=True)
class NextTraining:
    """Chosen on validation splits of Beauty, MovieLens 1M, Diginetica and Yoochoose."""

    dim: int = 128
    units: int = 16
    examples: int = 1_700_000  # events that are predicted, in all
    most_passes: float = 5.5
    batch_size: int = 4096
    negatives: int = 512  # for each block of examples
    negative_power: float = 0.4  # they are drawn in proportion to degree to this power
    temperature: float = 0.11
    dropout: float = 0.25
    lr: float = 0.015
    encoder_lr: float = 0.007
    weight_decay: float = 0.2
    init_std: float = 0.1
