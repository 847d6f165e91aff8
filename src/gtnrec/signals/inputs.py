"""What signals are built from, and what they are tuned on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gtnrec.core.catalogue import Catalogue
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.core.vocabulary import Vocabulary
from gtnrec.evaluation.holdout import Holdout
from gtnrec.signals.words import word_vectors

if TYPE_CHECKING:
    from gtnrec.models.training.trainer import Embeddings, Trainer

LEAST_STEPS = 1000  # that follow another, for a log to teach anything about order
LONGEST_USUAL_STEP = 3  # events. A log whose usual step is longer is one of orders


@dataclass(frozen=True, eq=False)
class Inputs:
    log: Interactions  # every pair, for what is popular
    trusted: Interactions  # what cleaning left of it, for what is similar
    history: History  # of every user
    effort: str = "normal"
    trust: np.ndarray | None = None  # (pairs,) each one's reliability, if the log was cleaned
    catalogue: Catalogue = field(default_factory=Catalogue)
    embeddings: Embeddings | None = None
    folded_in: np.ndarray | None = None  # (users,) whose vector is to come from their history alone
    trainer: Trainer | None = None  # that trained the embeddings

    @staticmethod
    def of(
        log: Interactions,
        trust: np.ndarray | None = None,
        effort: str = "normal",
        catalogue: Catalogue | None = None,
    ) -> Inputs:
        return Inputs(
            log, log.trusting(trust), History.of_log(log, trust), effort, trust, catalogue or Catalogue()
        )

    @cached_property
    def words(self) -> Rows:
        """Items × words, from the items' names and the catalogue."""
        return word_vectors(self.log, self.catalogue)

    @cached_property
    def trusted_history(self) -> History:
        return self.history if self.trust is None else History.of_log(self.trusted, span=self.history.span)

    @cached_property
    def occasions(self) -> Interactions:
        """The trusted log with its orders, sessions or steps as the users."""
        rows = self.trusted_history.occasions
        return Interactions(Vocabulary(np.arange(rows.n_rows)), self.log.items, rows.owners(), rows.column)

    @cached_property
    def has_order(self) -> bool:
        """Whether enough of the users' steps follow another."""
        if not self.history.duration:
            return False
        steps = self.trusted_history.sequence.step[-1] + 1
        return bool(steps - self.trusted.active_shape[0] >= LEAST_STEPS)

    @cached_property
    def is_sequential(self) -> bool:
        """Whether users mostly take items one after another, and not many at a time."""
        return self.has_order and bool(
            np.median(np.bincount(self.trusted_history.sequence.step)) <= LONGEST_USUAL_STEP
        )


class Validation(NamedTuple):
    holdout: Holdout
    merit: Callable[[Any], float]  # how well one signal alone ranks the held-out pairs
