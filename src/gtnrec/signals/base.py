"""What a signal provides. Each is one of four kinds, after its place in the score:

    score(u, i) = ⟨p_u, q_i⟩ + Σ_j r_uj B_ji + b_i + a_ui
                    dense        sparse        item   own

A signal is a frozen dataclass. Its fields are its settings, which must be JSON values, and its arrays, of
the types below. Those are all that a model file keeps of it. Once it is built, it needs only NumPy.

A signal has one or more named terms that share its item side, and the mix has a weight for each.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self, get_type_hints

import numpy as np

from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.evaluation.holdout import Holdout

if TYPE_CHECKING:
    from gtnrec.models.training.trainer import Embeddings

# The types of a signal's arrays. Each says what its leading axes run over.
ByItem = Annotated[np.ndarray, ("items",)]
ByUser = Annotated[np.ndarray | None, ("users",)]
ItemByItem = Annotated[Rows, ("items", "items")]
OtherArray = Annotated[np.ndarray, ()]

Terms = dict[str, np.ndarray]
WHOLE, RECENT = "whole", "recent"  # the usual terms: of a user's whole history, and of its newest part
HALF_LIVES_OF_RECENCY = 8  # in a log's span; chosen on validation splits of Online Retail and MovieLens


@dataclass(frozen=True, eq=False)
class Inputs:
    """What signals are built from."""

    log: Interactions  # every pair, for what is popular
    trusted: Interactions  # what cleaning left of it, for what is similar
    history: History  # of every user
    effort: str = "normal"
    trust: np.ndarray | None = None  # (pairs,) each one's reliability, if the log was cleaned
    embeddings: "Embeddings | None" = None
    folded_in: np.ndarray | None = None  # (users,) whose vector is to come from their history alone

    @staticmethod
    def of(log: Interactions, trust: np.ndarray | None = None, effort: str = "normal") -> "Inputs":
        return Inputs(log, log.trusting(trust), History.of_log(log, trust), effort, trust)


class Validation(NamedTuple):
    """What signals are tuned on."""

    holdout: Holdout
    merit: Callable[["Signal"], float]  # how well one signal alone ranks the held-out pairs


@dataclass(frozen=True, eq=False)
class Signal:
    name: ClassVar[str]  # in the mix and in the model file
    is_mixed: ClassVar[bool] = True  # whether the auto recipe tries it
    needs_validation: ClassVar[bool] = False  # whether, as a model of its own, it has settings to tune
    reads_embeddings: ClassVar[bool] = False
    # Its first term's weight where validation says nothing. For a dense or a sparse signal that is in units
    # in which its best scores are 1.
    safe_weight: ClassVar[float] = 0.0

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        """Choose the settings and build the signal. None means that it does not suit this log."""
        raise NotImplementedError

    def rebuild(self, inputs: Inputs) -> Self:
        """The signal built from a longer log, with settings under which its weights in the mix still hold."""
        raise NotImplementedError

    @classmethod
    def peak_bytes(cls, log: Interactions, effort: str) -> float:
        """The memory that building it takes, beyond what grows with the pairs."""
        return 0

    @property
    def terms(self) -> tuple[str, ...]:
        return (WHOLE,)

    def reason(self, term: str) -> str:
        """What explanations call a term."""
        return self.name

    def caveat(self, log: Interactions) -> str | None:
        """What a user should be told about the signal that was built from `log`."""
        return None

    @classmethod
    def axes(cls) -> dict[str, tuple[str, ...]]:
        """For each field that holds an array, what its leading axes run over."""
        hints = get_type_hints(cls, include_extras=True)
        return {name: hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")}

    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name not in self.axes()}

    def arrays(self) -> dict[str, np.ndarray | Rows | None]:
        return {name: getattr(self, name) for name in self.axes()}

    def without_arrays(self) -> Self:
        """Only its settings, which are all that `rebuild` may read."""
        return replace(self, **dict.fromkeys(self.arrays()))

    def select(self, users: np.ndarray, items: np.ndarray) -> Self:
        """With only the users and the items where these are true."""
        kept, changes = {"users": users, "items": items}, {}
        for name, axes in self.axes().items():
            value = getattr(self, name)
            if axes and isinstance(value, Rows):
                changes[name] = value.select(np.flatnonzero(kept[axes[0]])).select_columns(kept[axes[1]])
            elif axes and value is not None:
                changes[name] = value[kept[axes[0]]]
        return replace(self, **changes)


@dataclass(frozen=True, eq=False)
class ItemSignal(Signal):
    """A number for each item. It adds to the bias b, and a power of it scales the dense and sparse signals.

    So it should be a logarithm that is 0 for the average item.
    """

    # Its first term's power on the dense and on the sparse signals, where validation says nothing.
    safe_powers: ClassVar[tuple[float, float]] = 0.0, 0.0

    values: ByItem

    @property
    def terms(self) -> tuple[str, ...]:
        return (self.name,)

    def item_side(self) -> Terms:
        """Each term's values, (items,). No other item signal may have a term of the same name."""
        return {self.name: self.values}


@dataclass(frozen=True, eq=False)
class PersonalSignal(Signal):
    """A signal that depends on the user."""

    def user_side(self, history: History) -> Terms:
        """Each term's user side: (users, d) for a dense signal, and else (pairs,) for `history.pairs`."""
        raise NotImplementedError

    def scores(self, history: History, side: np.ndarray, items: Rows) -> np.ndarray:
        """One term's score for each entry of `items`, which has a row for each user: (entries,).

        The mix is fitted on unseen items, so an own signal need not provide this.
        """
        raise NotImplementedError

    def parts(self, history: History, term: str, side: np.ndarray, item: int) -> tuple[np.ndarray, float]:
        """One user's score of one item: what came through each pair of the history, and the rest."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class DenseSignal(PersonalSignal):
    """An inner product of a user's vector p and an item's q."""

    item_vectors: ByItem  # (items, d)

    def scores(self, history: History, side: np.ndarray, items: Rows) -> np.ndarray:
        from gtnrec.kernels.cpu.pairs import dots

        return dots(side, items.owners(), self.item_vectors, items.column)

    def parts(self, history: History, term: str, side: np.ndarray, item: int) -> tuple[np.ndarray, float]:
        return np.zeros(len(history.pairs.column)), float(
            side[0] @ self.item_vectors[item].astype(np.float64)
        )


@dataclass(frozen=True, eq=False)
class SparseSignal(PersonalSignal):
    """A weighted sum of rows of an item-to-item table B. Row j is what having item j adds to other items."""

    table: ItemByItem

    def scores(self, history: History, side: np.ndarray, items: Rows) -> np.ndarray:
        from gtnrec.kernels.cpu.links import product_at

        return product_at(history.pairs.with_values(side), self.table, items, self.table.n_rows)

    def parts(self, history: History, term: str, side: np.ndarray, item: int) -> tuple[np.ndarray, float]:
        links = self.table.select(history.pairs.column)
        return side * links.row_sums(links.value * (links.column == item)), 0.0


@dataclass(frozen=True, eq=False)
class OwnSignal(PersonalSignal):
    """What having had an item adds to that item's own score, a_ui."""

    def parts(self, history: History, term: str, side: np.ndarray, item: int) -> tuple[np.ndarray, float]:
        return side * (history.pairs.column == item), 0.0


@dataclass(frozen=True, eq=False)
class ItemToItem(SparseSignal):
    """A table that is read with the user's whole history and, in a log with times, with its recent part."""

    half_life: float | None  # of recency, in microseconds

    @property
    def terms(self) -> tuple[str, ...]:
        return (WHOLE, RECENT) if self.half_life else (WHOLE,)

    def reason(self, term: str) -> str:
        return "item_to_item" if term == WHOLE else "recency"

    def user_side(self, history: History) -> Terms:
        sides = {WHOLE: history.pairs.normalised().value}
        if self.half_life:
            sides[RECENT] = history.recent_pairs(self.half_life).normalised().value
        return sides


def recency_half_life(inputs: Inputs, validation: Validation | None) -> float | None:
    """None where validation cannot tell whether recency helps."""
    if validation is None or validation.holdout.kind == "random":
        return None
    return inputs.history.duration / HALF_LIVES_OF_RECENCY or None
