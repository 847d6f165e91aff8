"""What is taken in one order or session: the tables of `paths` and `ease`, with orders as the users."""

from dataclasses import dataclass, replace
from typing import Self

from gtnrec.core.history import CART
from gtnrec.core.rows import Rows
from gtnrec.signals import ease, paths
from gtnrec.signals.base import ItemToItem
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.weighting import Weighting


@dataclass(frozen=True, eq=False)
class Together(ItemToItem):
    name = "together"
    safe_next_weight = 0.3

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        if validation is None or validation.holdout.later is None or not inputs.trusted_history.has_carts:
            return None
        usual = Weighting.for_log(inputs, validation)
        terms = CART, *(term for term in usual.terms if term != CART)
        return cls(Rows.empty(0), replace(usual, terms=terms)).rebuild(inputs)

    def rebuild(self, inputs: Inputs) -> Self:
        return replace(self, table=paths.paths(inputs.occasions, paths.LINKS[inputs.effort], paths.POWERS))

    def reason(self, term: str) -> str:
        return "together"


class TogetherEase(Together):
    name = "together_ease"

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        return super().tune(inputs, validation) if ease.covers(inputs.trusted, inputs.effort) else None

    def rebuild(self, inputs: Inputs) -> Self:
        regression = ease.Regression(inputs.occasions, ease.SIDES[inputs.effort])
        return replace(self, table=regression.table(ease.RIDGE, ease.Ease.entries))
