"""All that a fitted model holds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gtnrec.core.catalogue import Catalogue
from gtnrec.core.forgetting import Forgotten
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.io.logs.reading import Reading
from gtnrec.models.recipes import Training
from gtnrec.ranking.audience import SAFE_WEIGHTS, AudienceWeights
from gtnrec.ranking.mix import Mix, UserSide
from gtnrec.ranking.ranker import Ranker
from gtnrec.signals.base import Signal


@dataclass(frozen=True)
class FitSettings:
    """How a model was fitted, which is how it is updated."""

    model: str
    recipe: str | None = None
    effort: str = "normal"
    clean: bool | None = None
    seed: int = 0
    training: Training | None = None
    has_user_features: bool = False


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelState:
    # What lists are made from
    log: Interactions
    span: tuple[int, int]  # of the log, when the signals were built
    trust: np.ndarray | None = None  # (pairs,) each one's reliability, if the log was cleaned
    signals: tuple[Signal, ...]
    mix: Mix
    next_mix: Mix | None = None  # for requests with a basket, if the log has an order or carts
    stored_users: UserSide  # what the mix makes of each user's history
    audience: AudienceWeights = field(default_factory=SAFE_WEIGHTS.copy)
    catalogue: Catalogue = field(default_factory=Catalogue)

    # What an update needs
    settings: FitSettings
    parameters: np.ndarray | None = None  # (users + items, d): E_in, from which training can go on
    mix_once_rebuilt: Mix | None = (
        None  # where the signals' arrays have their weights in them, as in format 1
    )
    reading: Reading = field(default_factory=Reading)
    forgotten: Forgotten = field(default_factory=Forgotten)
    slices: list[str] = field(default_factory=list)  # the digests of those that it has, if it has no times
    pairs_at_fit: int
    updates: int = 0

    report: dict[str, Any] = field(default_factory=dict)  # JSON values for `info`; nothing depends on them

    @cached_property
    def history(self) -> History:
        """Of every user."""
        return History.of_log(self.log, self.trust, self.span)

    def ranker(self, compiled: bool = True) -> Ranker:
        return Ranker(
            self.log, self.history, self.signals, self.mix, self.stored_users, self.next_mix, compiled
        )
