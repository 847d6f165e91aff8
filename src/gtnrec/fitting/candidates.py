"""Every term's value for a few hundred items a user, so that any mix can be scored in milliseconds."""

import copy
from typing import NamedTuple

import numpy as np

from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.ranking.mix import ACTIVITY, Mix, Signals, item_terms
from gtnrec.signals.base import ItemSignal, OwnSignal, PersonalSignal, Terms


class Parameter(NamedTuple):
    """One number of a mix."""

    signal: str
    name: str  # of a term, or of what a power is of
    is_power: bool = False


class Candidates:
    """A mix is a vector here, in the order of `parameters`: the personal terms' weights, the item terms'
    weights, and then each scaled signal's powers."""

    def __init__(
        self,
        signals: Signals,
        history: History,
        sides: dict[str, Terms],
        items: Rows,
        usual_activity: float,
        fixed: np.ndarray | None = None,
    ) -> None:
        """`items` has a row for each user of `history`, and `sides` each personal signal's user side.

        `fixed`, (candidates,), is what other signals add to the scores.
        """
        personal = [each for each in signals if isinstance(each, PersonalSignal) and each.name in sides]
        features = item_terms(signals)
        self.items, self.usual_activity = items, usual_activity
        self.fixed = np.zeros(len(items.column), np.float32) if fixed is None else fixed
        # (personal terms, candidates), and (signals, personal terms): whether the term is the signal's.
        self.values = np.array(
            [each.scores(history, sides[each.name][term], items) for each in personal for term in each.terms]
        )
        self.owner = np.repeat(
            np.eye(len(personal), dtype=np.float32), [len(each.terms) for each in personal], 1
        )
        # (item terms + 1, candidates): the last is the user's activity.
        activity = np.repeat(history.activity - usual_activity, items.lengths())
        self.features = np.array(
            [*(values[items.column] for values in features.values()), activity], np.float32
        )

        by_item = [each for each in signals if isinstance(each, ItemSignal)]
        self.parameters = [
            Parameter(each.name, term) for each in (*personal, *by_item) for term in each.terms
        ]
        self.parameters += [
            Parameter(each.name, name, True) for each in personal for name in (*features, ACTIVITY)
        ]

    def part(self, chosen: slice) -> Candidates:
        """A copy whose `scores` and `gradient` are of these candidates alone."""
        part = copy.copy(self)
        part.values, part.features = self.values[:, chosen].copy(), self.features[:, chosen].copy()
        part.fixed = self.fixed[chosen]
        return part

    def vector(self, mix: Mix) -> np.ndarray:
        tables = (mix.powers if each.is_power else mix.weights for each in self.parameters)
        pairs = zip(tables, self.parameters, strict=True)
        return np.array([table.get(each.signal, {}).get(each.name, 0.0) for table, each in pairs])

    def mix(self, vector: np.ndarray) -> Mix:
        mix = Mix({}, {}, self.usual_activity)
        for each, value in zip(self.parameters, vector.tolist(), strict=True):
            table = mix.powers if each.is_power else mix.weights
            table.setdefault(each.signal, {})[each.name] = value
        return mix

    def scores(self, vector: np.ndarray) -> Scored:
        """What the mix's scorer gives the candidates."""
        terms, biases = len(self.values), len(self.features) - 1
        weights, bias, powers = np.split(vector.astype(np.float32), [terms, terms + biases])
        gains = np.exp(powers.reshape(len(self.owner), -1) @ self.features)
        parts = gains * ((self.owner * weights) @ self.values)
        return Scored(self.fixed + parts.sum(0) + bias @ self.features[:-1], gains, parts)

    def gradient(self, scored: Scored, for_scores: np.ndarray) -> np.ndarray:
        """The gradient for the vector, from the gradient for the scores, (candidates,)."""
        for_weights = (((scored.gains * for_scores) @ self.values.T) * self.owner).sum(0)
        for_bias = self.features[:-1] @ for_scores
        for_powers = (scored.parts * for_scores) @ self.features.T
        return np.concatenate([for_weights, for_bias, for_powers.ravel()])

    def deviation(self, values: np.ndarray) -> float:
        """The usual standard deviation of some values, (candidates,), among one user's candidates."""
        lengths = self.items.lengths()
        means = self.items.row_sums(values) / np.maximum(lengths, 1)
        return float(np.sqrt(np.mean((values - np.repeat(means, lengths)) ** 2)))


class Scored(NamedTuple):
    total: np.ndarray  # (candidates,)
    gains: np.ndarray  # (signals, candidates): what scales each personal signal
    parts: np.ndarray  # (signals, candidates): what each adds


def user_sides(signals: Signals, history: History) -> dict[str, Terms]:
    """By name, the user side of each signal that bears on unseen items."""
    personal = (
        each for each in signals if isinstance(each, PersonalSignal) and not isinstance(each, OwnSignal)
    )
    return {signal.name: signal.user_side(history) for signal in personal}
