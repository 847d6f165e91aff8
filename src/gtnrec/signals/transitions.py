"""What users take after an item."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.signals.base import ItemToItem
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.paths import walks
from gtnrec.signals.weighting import Weighting

# The powers of the degrees of the first and the second item, and then that of the count.
# Chosen on validation splits of Beauty, MovieLens 1M, Diginetica and Yoochoose.
POWERS = -0.5, -0.3, 0.5
WINDOW = 10  # steps
LINKS = 150  # kept for each item
MOST_EVENTS = 3_000_000  # the newest are counted, which bounds the memory
BYTES_A_DISTANCE = 35  # for each of those events


@dataclass(frozen=True, eq=False)
class Transitions(ItemToItem):
    """How often one item follows another at some distances in steps. A farther one counts less."""

    distances: ClassVar[range]

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        if validation is None or validation.holdout.later is None or not inputs.has_order:
            return None
        return cls(Rows.empty(0), Weighting(("near", "last", "far"))).rebuild(inputs)

    def rebuild(self, inputs: Inputs) -> Self:
        return replace(self, table=transitions(inputs, self.distances))

    @classmethod
    def peak_bytes(cls, log: Interactions, effort: str) -> float:
        return 0 if log.time is None else BYTES_A_DISTANCE * len(cls.distances) * min(len(log), MOST_EVENTS)

    def reason(self, term: str) -> str:
        return "transitions"


class NextStep(Transitions):
    name = "next_step"
    distances = range(1, 2)
    safe_next_weight = 0.1


class LaterSteps(Transitions):
    name = "later_steps"
    distances = range(1, WINDOW + 1)
    safe_next_weight = 0.3


def transitions(inputs: Inputs, distances: range) -> Rows:
    """Items × items: the largest counts in each row j of "j, and i at one of these distances"."""
    from gtnrec.kernels.cpu.links import largest_of_product

    sequence, items = inputs.trusted_history.newest(MOST_EVENTS), len(inputs.log.items)
    step_user = np.zeros(sequence.step[-1] + 1, np.int32)
    step_user[sequence.step] = sequence.user
    steps = Rows.of_pairs(sequence.step, sequence.item, len(step_user))
    by_step, by_item, step_size, degree = walks(steps, items)
    first, second, of_count = POWERS
    # The items of a long step share its weight.
    left = by_item.value * degree[by_item.owners()] ** first * step_size[by_item.column] ** -0.5
    right = by_step.value * degree[by_step.column] ** second * step_size[by_step.owners()] ** -0.5
    reached = by_item.with_values(left).matrix(len(step_user)) @ _band(step_user, distances)
    table = largest_of_product(Rows.of(reached), by_step.with_values(right), LINKS)
    return table.with_values(table.value**of_count)


def _band(step_user: np.ndarray, distances: range) -> Any:
    """Steps × steps, as SciPy's CSR: one over each of these distances, within one user's steps."""
    apart = np.array(distances, np.int32)
    other = np.arange(len(step_user), dtype=np.int32)[:, None] + apart
    is_linked = other < len(step_user)
    is_linked &= step_user.take(other, mode="clip") == step_user[:, None]
    weights = np.broadcast_to(1 / apart.astype(np.float32), other.shape)
    band = Rows(np.append(0, is_linked.sum(1).cumsum()), other[is_linked], weights[is_linked])
    return band.matrix(len(step_user))
