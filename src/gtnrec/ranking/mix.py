"""How much each signal counts, and the two sides of the score that this makes of the signals."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.ranking.scorer import Queries, Scorer
from gtnrec.signals.base import (
    DenseSignal,
    ItemSignal,
    OwnSignal,
    PersonalSignal,
    Signal,
    SparseSignal,
    Terms,
)

ACTIVITY = "activity"  # among the powers: of the user's number of items
Signals = Sequence[Signal]


class UserSide(NamedTuple):
    """p and r of the score, with a row for each user."""

    vectors: np.ndarray  # (users, d)
    links: Rows

    def select(self, users: np.ndarray) -> UserSide:
        return UserSide(self.vectors.take(users, 0), self.links.select(users))

    def with_own(self, own: Rows) -> Queries:
        return Queries(self.vectors, self.links, own)


@dataclass(frozen=True)
class Mix:
    """A signal's score is the weighted sum of its terms, and the whole score is the sum over the signals.

    A dense or sparse signal is also scaled by `exp(Σ power · x)`, where x is each term of an item signal and
    the user's activity. A signal takes part only if it is in `weights`.
    """

    weights: dict[str, dict[str, float]]  # by signal, then by term
    powers: dict[str, dict[str, float]] = field(default_factory=dict)  # by signal, then by x
    usual_activity: float = 0.0  # is taken from each user's

    @staticmethod
    def of_one(signal: Signal) -> Mix:
        """The signal's first term alone."""
        return Mix({signal.name: {signal.terms[0]: 1.0}})

    def taking_part[S: Signal](self, signals: Signals, kind: type[S]) -> list[S]:
        return [signal for signal in signals if isinstance(signal, kind) and signal.name in self.weights]

    def with_bias_scaled(self, signals: Signals, factor: float) -> Mix:
        biases = {
            signal.name: {term: factor * weight for term, weight in self.weights[signal.name].items()}
            for signal in self.taking_part(signals, ItemSignal)
        }
        return replace(self, weights=self.weights | biases)

    def without_idle_terms(self, signals: Signals) -> tuple[Mix, Signals]:
        """What gives the same user side sooner. Of the terms that weigh 0, only first ones stay."""
        weights, personal = dict(self.weights), []
        for signal in self.taking_part(signals, PersonalSignal):
            own = self.weights[signal.name]
            terms = tuple(term for term in signal.terms if own.get(term) or term == signal.terms[0])
            weights[signal.name] = {term: own.get(term, 0.0) for term in terms}
            personal.append(signal.with_terms(terms))
        return replace(self, weights=weights), personal

    def scorer(self, signals: Signals, items: int, compiled: bool = True) -> Scorer:
        """The item side of the score."""
        vectors = [np.zeros((items, 0), np.float32)]
        for dense in self.taking_part(signals, DenseSignal):
            gain = self.item_gain(dense, signals)
            vectors.append(dense.item_vectors if gain is None else dense.item_vectors * gain[:, None])
        tables = []
        for sparse in self.taking_part(signals, SparseSignal):
            gain, table = self.item_gain(sparse, signals), sparse.table
            tables.append(table if gain is None else table.with_values(table.value * gain[table.column]))
        bias = np.zeros(items, np.float32)
        for signal in self.taking_part(signals, ItemSignal):
            bias += self._weighted_sum(signal, signal.item_side())
        return Scorer(_side_by_side(vectors), Rows.stacked(tables or [Rows.empty(0)]), bias, compiled)

    def user_side(
        self, signals: Signals, history: History, known_sides: dict[str, Terms] | None = None
    ) -> UserSide:
        """p and r for a history. `known_sides` has, by signal, the user sides that are at hand already."""

        def combined(signal: PersonalSignal) -> np.ndarray:
            terms = known_sides[signal.name] if known_sides else signal.user_side(history)
            return self._weighted_sum(signal, terms)

        vectors = [np.zeros((len(history), 0), np.float32)]
        for dense in self.taking_part(signals, DenseSignal):
            vectors.append(combined(dense) * self.user_gain(dense, history)[:, None])
        pairs, links = history.pairs, []
        for sparse in self.taking_part(signals, SparseSignal):
            gain = pairs.spread(self.user_gain(sparse, history))
            links.append((combined(sparse) * gain, sparse.table.n_rows))
        return UserSide(_side_by_side(vectors), _stacked_links(pairs, links))

    def own_side(self, signals: Signals, history: History) -> Rows:
        """The term a, for lists that may hold the items of the history."""
        total = np.zeros(len(history.pairs.column), np.float32)
        for signal in self.taking_part(signals, OwnSignal):
            gain = history.pairs.spread(self.user_gain(signal, history))
            total += self._weighted_sum(signal, signal.user_side(history)) * gain
        return history.pairs.with_values(total)

    def item_gain(self, signal: Signal, signals: Signals) -> np.ndarray | None:
        """What scales a signal's score of each item, (items,); or None if nothing does."""
        powers = self.powers.get(signal.name, {})
        exponents = [
            powers[name] * values for name, values in item_terms(signals).items() if powers.get(name)
        ]
        return np.exp(np.sum(exponents, axis=0)) if exponents else None

    def user_gain(self, signal: Signal, history: History) -> np.ndarray:
        """What scales a signal's scores for each user: (users,)."""
        power = self.powers.get(signal.name, {}).get(ACTIVITY, 0.0)
        gain = np.exp(power * (history.activity - self.usual_activity))
        if isinstance(signal, DenseSignal):
            # A user who is known only by features has no other personal term, so this one must count fully.
            weight = self.weights[signal.name][signal.terms[0]]
            gain[history.pairs.lengths() == 0] = 1 / weight if 0 < weight < 1 else 1
        return gain

    def _weighted_sum(self, signal: Signal, terms: Terms) -> np.ndarray:
        first, *others = [weight * terms[term] for term, weight in self.weights[signal.name].items()]
        return sum(others, first)


def item_terms(signals: Signals) -> Terms:
    """The values of every item signal's terms, by the term's name."""
    item_signals = (signal for signal in signals if isinstance(signal, ItemSignal))
    return {name: values for signal in item_signals for name, values in signal.item_side().items()}


def _side_by_side(vectors: list[np.ndarray]) -> np.ndarray:
    """With no copy where only one part has columns."""
    return vectors[-1] if len(vectors) <= 2 else np.concatenate(vectors, axis=1)


def _stacked_links(pairs: Rows, links: list[tuple[np.ndarray, int]]) -> Rows:
    """r for tables that lie one below the other, from each one's weights of `pairs` and its height."""
    if not links:
        return Rows.empty(pairs.n_rows)
    weights, heights = zip(*links, strict=True)
    first_rows = np.array([0, *accumulate(heights[:-1])], np.int32)
    column = (pairs.column[:, None] + first_rows).ravel()
    stacked = Rows(pairs.indptr * len(links), column, np.array(weights, np.float32).T.ravel())
    return stacked if stacked.value.all() else stacked.keep(stacked.value != 0)
