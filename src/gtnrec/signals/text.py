"""Items with sales whose names, titles, descriptions and tags share words."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.signals.base import ItemToItem
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.weighting import WHOLE, Weighting
from gtnrec.signals.words import nearest

LINKS = 50  # kept for each item
POWER = 2.0  # of a cosine


@dataclass(frozen=True, eq=False)
class Text(ItemToItem):
    """The mix scales it by a power of popularity, so it can count most for the items with few sales."""

    name = "text"
    safe_weight = 0.1

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        if not len(inputs.words.column):
            return None
        terms = tuple(term for term in Weighting.for_log(inputs, validation).terms if term in (WHOLE, "near"))
        signal = cls(Rows.empty(0), Weighting(terms)).rebuild(inputs)
        return signal if len(signal.table.column) else None

    def rebuild(self, inputs: Inputs) -> Self:
        degree = inputs.log.item_degree
        sold = np.flatnonzero(degree)
        table = nearest(inputs.words, sold, degree, LINKS)
        return replace(self, table=table.with_values(table.value**POWER).placed(sold, len(degree)))

    @classmethod
    def peak_bytes(cls, log: Interactions, effort: str) -> float:
        return 24 * LINKS * len(log.items)

    def reason(self, term: str) -> str:
        return "text"
