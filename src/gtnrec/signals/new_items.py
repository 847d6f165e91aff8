"""Items that are in the catalogue and have no sales. They are scored through the sold items that read alike.

A new item's vectors are a mean of those neighbours' vectors, and `NewText` links each neighbour to it. It has
no popularity and no trend: `NewItems` stands in for those, with a bias and a scale for the vectors.
"""

from dataclasses import dataclass, replace

import numpy as np

from gtnrec.core.arrays import TINY, norms, unit
from gtnrec.core.rows import Rows
from gtnrec.signals.base import DenseSignal, ItemSignal, ItemToItem, Signal, Terms
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.weighting import WHOLE_ONLY
from gtnrec.signals.words import nearest

NEW, CROWDING = "new", "crowding"
# Chosen on Beauty, with a further tenth of its items hidden.
NEIGHBOURS = 200
LINK_POWER, VECTOR_POWER = 1.5, 3.0  # of a cosine
MOST_LINKS, LEAST_NEIGHBOURS = 10_000_000, 20  # so many new items that they exceed this get fewer neighbours
# Up to this share of the sold items' number, a new item is taken to sell as the average item does. More new
# items share those sales, so that a long tail that never sold does not crowd the lists.
USUAL_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class NewText(ItemToItem):
    name = "new_text"
    is_mixed = False

    @staticmethod
    def of(neighbours: Rows, new: np.ndarray, items: int) -> NewText:
        """From the `neighbours` of the items `new`."""
        links = neighbours.with_values(neighbours.value**LINK_POWER).transposed(items)
        return NewText(links._replace(column=new.astype(np.int32)[links.column]), WHOLE_ONLY)

    def reason(self, term: str) -> str:
        return "text"


@dataclass(frozen=True, eq=False)
class NewItems(ItemSignal):
    """`values` is 1 for a new item."""

    name = NEW
    is_mixed = False

    crowding: float  # the logarithm of how many times too many they are

    @property
    def terms(self) -> tuple[str, ...]:
        return NEW, CROWDING

    def item_side(self) -> Terms:
        return {NEW: self.values, CROWDING: self.values * np.float32(self.crowding)}


def neighbours_of(inputs: Inputs, new: np.ndarray) -> Rows:
    """For each of the items `new`, the other sold items that read most like it."""
    popularity = inputs.log.item_degree.copy()
    popularity[new] = 0
    count = int(np.clip(MOST_LINKS / len(new), LEAST_NEIGHBOURS, NEIGHBOURS))
    return nearest(inputs.words, new, popularity, count)


def mean_vectors(neighbours: Rows, vectors: np.ndarray) -> np.ndarray:
    """For each row of neighbours, the mean of their directions at the mean of their lengths: (rows, d)."""
    weights = neighbours.with_values(neighbours.value**VECTOR_POWER)
    weights = weights.with_values(
        weights.value / np.repeat(weights.row_sums(weights.value), weights.lengths())
    )
    matrix, lengths = weights.matrix(len(vectors)), norms(vectors)
    means = unit(matrix.multiply(1 / np.maximum(lengths, TINY)).tocsr() @ vectors)
    means *= (matrix @ lengths)[:, None]
    return means


def without_new_items(signals: tuple[Signal, ...]) -> list[Signal]:
    return [signal for signal in signals if not isinstance(signal, NewText | NewItems)]


def with_new_items(
    signals: list[Signal], inputs: Inputs, is_new: np.ndarray, is_trained: np.ndarray
) -> list[Signal]:
    """The signals, with the items that `is_new` marks scored by their words.

    One that `is_trained` keeps the vectors that its features gave it.
    """
    new, log = np.flatnonzero(is_new), inputs.log
    if not len(new):
        return signals
    neighbours, untrained = neighbours_of(inputs, new), np.flatnonzero(~is_trained[new])
    changed: list[Signal] = []
    for signal in signals:
        if isinstance(signal, DenseSignal):
            vectors = signal.item_vectors.copy()
            vectors[new[untrained]] = mean_vectors(neighbours.select(untrained), vectors)
            signal = replace(signal, item_vectors=vectors)
        elif isinstance(signal, ItemSignal):
            signal = replace(signal, values=(signal.values.T * ~is_new).T.copy())
        changed.append(signal)
    crowding = float(np.log(max(1, len(new) / (USUAL_SHARE * log.active_shape[1]))))
    return [
        *changed,
        NewText.of(neighbours, new, len(log.items)),
        NewItems(is_new.astype(np.float32), crowding),
    ]
