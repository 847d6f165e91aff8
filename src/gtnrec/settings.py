"""Every setting, declared once. The command line, the docs and the model file take them from here."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Columns:
    """How to read a log."""

    user_col: str | None = option(None, "The column of user ids. Default: found by name.")
    item_col: str | None = option(None, "The column of item ids. Default: found by name.")
    time_col: str | None = option(None, "The column of times, or 'none'. Default: found by name.")
    time_format: str | None = option(None, "How times are written, such as %d/%m/%Y. Default: inferred.")
    weight_col: str | None = option(None, "The column of weights, or 'none'. Default: one called 'weight'.")
    event_col: str | None = option(None, "The column of event types, such as view, cart and purchase.")
    event_weights: str | None = option(None, "A weight for each event type, as 'view=1,cart=3,purchase=5'.")
    item_name_col: str | None = option(None, "The column of product names.")
    item_names: Path | None = option(None, "A table of item ids and their names.")


@dataclass(frozen=True)
class Training:
    """How embeddings are trained. Each recipe sets these; the ones with help are options that override it."""

    dim: int = option(256, "The embeddings' width.")
    layers: int = option(3, "Steps of the filter.")
    lam: float = option(4.0, "The filter's λ: an edge stops pulling harder once its dual reaches this.")
    epochs: int = option(12, "Passes over the log.")
    batch_size: int | None = option(None, "Interactions in a step. Default: a fixed share of the log.")
    lr: float = option(0.02, "The first learning rate, which falls to zero along a cosine.")
    loss: str = "softmax"
    steps_per_epoch: int = 15  # without a batch size; a constant number of steps keeps training linear
    spread: float = 0.02  # of the initial embeddings
    decay: float = 0.1  # AdamW's
    momentum: float = 0.9
    # softmax
    negatives: int = 2048
    negative_power: float = 1.0  # negatives are drawn in proportion to degree to this power
    temperature: float = 0.105
    contrast: float = 0.9  # the weight of the log-sum-exp term
    user_power: float = -0.4  # an interaction weighs its user's degree to this power
    # bpr
    l2: float = 1e-4
    dropout: float = 0.0
