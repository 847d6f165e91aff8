"""What a signal provides. Each is one of four kinds, after its place in the score:

    score(u, i) = ⟨p_u, q_i⟩ + Σ_j r_uj B_ji + b_i + a_ui
                    dense        sparse        item   own

A signal is a frozen dataclass. Its fields are its settings, which are JSON values or a `Weighting`, and its
arrays, of the types below. Those are all that a model file keeps of it. Once built, it needs only NumPy.

A signal has one or more named terms that share its item side, and the mix has a weight for each.
"""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, ClassVar, Self, get_type_hints

import numpy as np

from gtnrec.core.arrays import placed
from gtnrec.core.history import History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.weighting import WHOLE, Weighting

# The types of a signal's arrays. Each says what its leading axes run over.
ByItem = Annotated[np.ndarray, ("items",)]
ByUser = Annotated[np.ndarray | None, ("users",)]
ItemByItem = Annotated[Rows, ("items", "items")]
OtherArray = Annotated[np.ndarray, ()]

Terms = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Signal:
    name: ClassVar[str]  # in the mix and in the model file
    is_mixed: ClassVar[bool] = True  # whether the auto recipe tries it
    needs_validation: ClassVar[bool] = False  # whether, as a model of its own, it has settings to tune
    # Its first term's weight where validation says nothing. For a dense or a sparse signal that is in units
    # in which its best scores are 1.
    safe_weight: ClassVar[float] = 0.0
    safe_next_weight: ClassVar[float] = 0.0  # is added to that in the mix of what comes next
    needs_a_future: ClassVar[bool] = False  # whether only a cut in time can tell its weights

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

    def with_terms(self, terms: tuple[str, ...]) -> Self:
        """The signal with at least these of its terms, and with no more if that saves work."""
        weighting = getattr(self, "weighting", None)
        changes: dict[str, Any] = {} if weighting is None else {"weighting": replace(weighting, terms=terms)}
        return replace(self, **changes)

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
        """The fields that are not arrays, as JSON values."""
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in self.axes()}
        return {
            name: value.as_json() if isinstance(value, Weighting) else value for name, value in own.items()
        }

    @classmethod
    def restored(cls, arrays: dict[str, Any], settings: dict[str, Any]) -> Self:
        """The signal that has these `arrays()` and `settings()`."""
        if "weighting" in settings:
            settings = settings | {"weighting": Weighting.of_json(settings["weighting"])}
        return cls(**arrays, **settings)

    def arrays(self) -> dict[str, np.ndarray | Rows | None]:
        return {name: getattr(self, name) for name in self.axes()}

    def without_arrays(self) -> Self:
        """Only what `rebuild` may read, which for most signals is the settings."""
        return replace(self, **dict.fromkeys(self.arrays()))

    def renumbered(self, rows: np.ndarray, items: int) -> Self:
        """What `rebuild` may read, for a log with so many items, in which the old ones have these rows.

        An item that the log lacks has the row -1.
        """
        return self.without_arrays()

    def widened(self, rows: np.ndarray, items: int) -> Self:
        """For so many items, among which its own have these rows. The others get zeros, and no links."""
        changes: dict[str, Any] = {}
        for name, axes in self.axes().items():
            value = getattr(self, name)
            if isinstance(value, Rows):
                changes[name] = value._replace(column=rows[value.column]).placed(rows[: value.n_rows], items)
            elif axes == ("items",):
                changes[name] = placed(value, rows, items)
        return replace(self, **changes)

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
        """One term's score for each entry of `items`, which has a row for each user: (entries,)."""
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

    def scores(self, history: History, side: np.ndarray, items: Rows) -> np.ndarray:
        return history.pairs.with_values(side).at(items)

    def parts(self, history: History, term: str, side: np.ndarray, item: int) -> tuple[np.ndarray, float]:
        return side * (history.pairs.column == item), 0.0


@dataclass(frozen=True, eq=False)
class ItemToItem(SparseSignal):
    """A table that is read with the user's history, weighed in one or more ways."""

    weighting: Weighting

    @property
    def terms(self) -> tuple[str, ...]:
        return self.weighting.terms

    def reason(self, term: str) -> str:
        return "item_to_item" if term == WHOLE else "recency"

    def user_side(self, history: History) -> Terms:
        return self.weighting.unit_weights(history)
