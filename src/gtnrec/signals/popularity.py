"""How widely each item is taken."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gtnrec.core.arrays import centred, norms
from gtnrec.signals.base import ItemSignal
from gtnrec.signals.inputs import Inputs, Validation


@dataclass(frozen=True, eq=False)
class _Untuned(ItemSignal):
    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self:
        return cls(cls.values_of(inputs))

    def rebuild(self, inputs: Inputs) -> Self:
        return self.tune(inputs, None)

    @staticmethod
    def values_of(inputs: Inputs) -> np.ndarray:
        raise NotImplementedError


class Popularity(_Untuned):
    """The logarithm of an item's number of users."""

    name = "popularity"
    safe_weight = 0.02
    safe_powers = 0.1, 0.0

    @staticmethod
    def values_of(inputs: Inputs) -> np.ndarray:
        return centred(np.log(inputs.log.item_degree + 0.5), inputs.log.item_degree)


class Norm(_Untuned):
    """The logarithm of the length of an item's embedding, which is how training expresses popularity."""

    name = "norm"

    @staticmethod
    def values_of(inputs: Inputs) -> np.ndarray:
        assert inputs.embeddings is not None
        length = norms(inputs.embeddings.items)
        is_trained = (length > 0) & (inputs.log.item_degree > 0)  # and not known by its features alone
        logarithm = np.log(np.where(is_trained, length, 1))
        return centred(logarithm, inputs.log.item_degree * is_trained) * is_trained

    def reason(self, term: str) -> str:
        return "vectors"


class UserCount(_Untuned):
    """An item's number of users, as a model of its own."""

    name = "user_count"
    is_mixed = False

    @staticmethod
    def values_of(inputs: Inputs) -> np.ndarray:
        return inputs.log.item_degree.astype(np.float32)

    def reason(self, term: str) -> str:
        return "popularity"
