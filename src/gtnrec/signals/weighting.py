"""How a signal reads a history: as a whole, or with its newer events counting more."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gtnrec.core.history import CART, History
from gtnrec.core.rows import Rows
from gtnrec.signals.inputs import Inputs, Validation

WHOLE, RECENT = "whole", "recent"  # the usual terms: of a user's whole history, and of its newest part
HALF_LIVES_OF_RECENCY = 8  # in a log's span; chosen on validation splits of Online Retail and MovieLens


@dataclass(frozen=True)
class Weighting:
    """The ways in which a signal weighs the pairs of a history. Each is one of its terms."""

    terms: tuple[str, ...] = (WHOLE,)
    half_life: float | None = None  # of RECENT, in microseconds

    @staticmethod
    def for_log(inputs: Inputs, validation: Validation | None) -> Weighting:
        """Every way that the log has a use for, and that validation can judge."""
        terms, half_life = [WHOLE], None
        if validation is not None and validation.holdout.kind != "random" and inputs.history.duration:
            terms, half_life = [WHOLE, RECENT], inputs.history.duration / HALF_LIVES_OF_RECENCY
        if validation is not None and validation.holdout.later is not None:
            terms += ["last", "near"] if inputs.has_order else []
            terms += [CART] if inputs.trusted_history.has_carts else []
        return Weighting(tuple(terms), half_life)

    @staticmethod
    def of_json(value: dict[str, Any]) -> Weighting:
        return Weighting(tuple(value["terms"]), value["half_life"])

    def as_json(self) -> dict[str, Any]:
        return {"terms": list(self.terms), "half_life": self.half_life}

    def unit_weights(self, history: History) -> dict[str, np.ndarray]:
        """For each term, the weights of the pairs, at length 1 for each user: (pairs,)."""
        keys, found = [(term, self.half_life) for term in self.terms], history.weighed
        found |= {key: self.pairs(history, key[0]).normalised().value for key in keys if key not in found}
        return {key[0]: found[key] for key in keys}

    def pairs(self, history: History, term: str) -> Rows:
        if term == WHOLE:
            return history.pairs
        if term == RECENT:
            assert self.half_life is not None
            return history.recent_pairs(self.half_life)
        return history.pairs.with_values(history.pairs.value * history.by_order[term])


WHOLE_ONLY = Weighting()
