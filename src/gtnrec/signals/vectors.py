"""The trained embeddings. A user's vector is folded in from their history, so a guest gets one too."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from gtnrec.core.arrays import TINY, norms, slices, thinned, unit
from gtnrec.core.history import History
from gtnrec.core.rows import Rows
from gtnrec.models.recipes import Training
from gtnrec.signals.base import ByUser, DenseSignal, OtherArray, Terms
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.weighting import WHOLE, WHOLE_ONLY, Weighting

LINEAR_MAP_USERS = 20_000  # the linear map is fitted to this many at most
# Chosen on validation splits of Gowalla and Online Retail.
CENTROIDS, ROUNDS = 1024, 2  # of k-means. So many stand for the catalogue in the step as well as all items do
# Along the gradient of the softmax loss. The plain recipe's softmax is sharper, and a longer step overshoots
# on small logs.
STEP, PLAIN_STEP, FORMAT_1_STEP = 2.3, 1.0, 1.5
LOGITS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Vectors(DenseSignal):
    """The cosine of a user's and an item's embedding.

    Fold-in takes the direction of a user's items through a linear map. If training used the softmax loss, it
    then takes one gradient step on that loss. Each further term is the direction of the user's recent items.
    """

    name = "vectors"
    safe_weight = 1.0
    is_cosine: ClassVar[bool] = True
    usual_step: ClassVar[float] = STEP

    linear_map: OtherArray  # (d, d)
    negatives: OtherArray  # (n, d) means of item directions; none without the softmax loss
    negative_weights: OtherArray  # (n,) how often training draws each
    trained_users: ByUser  # (users, d), where they say more than a history does
    temperature: float
    contrast: float
    step: float
    weighting: Weighting

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self:
        return cls._built(inputs, Weighting.for_log(inputs, validation))

    def rebuild(self, inputs: Inputs) -> Self:
        return self._built(inputs, self.weighting)

    @classmethod
    def _built(cls, inputs: Inputs, weighting: Weighting) -> Self:
        embeddings, folded_in = inputs.embeddings, inputs.folded_in
        assert embeddings is not None
        users, items = embeddings.users, embeddings.items
        if cls.is_cosine:
            users, items = unit(users), unit(items)
        signal = cls.of(users, items, inputs, embeddings.settings, weighting)
        if folded_in is None:
            return signal
        if folded_in.all():
            return replace(signal, trained_users=None)
        users[folded_in] = signal._normalised(
            signal.fold_in(inputs.history.pairs.select(folded_in.nonzero()[0]))
        )
        return signal

    @classmethod
    def of(
        cls,
        users: np.ndarray,
        items: np.ndarray,
        inputs: Inputs,
        training: Training | None,
        weighting: Weighting = WHOLE_ONLY,
        is_format_1: bool = False,
    ) -> Self:
        """From the vectors of the users, (users, d), and the items, (items, d), as they are."""
        negatives, weights = items[:0], np.zeros(0)
        if training is not None and training.loss == "softmax":
            negatives, weights = unit(items), inputs.log.item_degree**training.negative_power
            if not is_format_1:
                negatives, weights = _centroids(negatives, weights)
        training = training or Training()
        signal = cls(
            item_vectors=items,
            linear_map=np.eye(items.shape[1], dtype=np.float32),
            negatives=negatives,
            negative_weights=weights.astype(np.float32),
            trained_users=users,
            temperature=training.temperature,
            contrast=training.contrast,
            step=FORMAT_1_STEP if is_format_1 else cls.usual_step,
            weighting=weighting,
        )
        sample = thinned(np.flatnonzero(inputs.log.user_degree), LINEAR_MAP_USERS)
        given = unit(signal.direction_sums(inputs.history.pairs.select(sample)))
        return replace(signal, linear_map=_least_squares(given, users[sample]))

    @property
    def terms(self) -> tuple[str, ...]:
        return self.weighting.terms

    def reason(self, term: str) -> str:
        return "vectors" if term == WHOLE else "recency"

    def user_side(self, history: History) -> Terms:
        vectors = self.fold_in(history.pairs) if self.trained_users is None else self._with_trained(history)
        sides = {WHOLE: self._normalised(vectors)}
        weights = self.weighting.unit_weights(history) if len(self.terms) > 1 else {}
        for term in self.terms[1:]:
            sides[term] = unit(self.direction_sums(history.pairs.with_values(weights[term])))
        return sides

    def parts(self, history: History, term: str, side: np.ndarray, item: int) -> tuple[np.ndarray, float]:
        """A pair's part is what the linear map gives it, so the rest is what the step and training add."""
        target = self.item_vectors[item].astype(np.float64)
        directions = unit(self.item_vectors[history.pairs.column])
        if term != WHOLE:
            weights = self.weighting.pairs(history, term).value
            return _unit_sum(weights, directions) * (directions @ target), 0.0
        by_pair = _unit_sum(history.pairs.value, directions) * (directions @ (self.linear_map @ target))
        return by_pair, float(side[0] @ target - by_pair.sum())

    def fold_in(self, pairs: Rows) -> np.ndarray:
        """The vector that training would give a user with each row's items: (rows, d)."""
        sums = self.direction_sums(pairs)
        vectors = unit(sums) @ self.linear_map
        if not len(self.negatives):
            return vectors
        guesses = unit(vectors)
        total_weight = np.maximum(pairs.row_sums(pairs.value), TINY).astype(np.float32)
        gradient = sums / total_weight[:, None] - self.contrast * self._expected_negative(guesses)
        gradient -= guesses * np.vecdot(gradient, guesses)[:, None]
        return unit(guesses + self.step * gradient) * norms(vectors)[:, None]

    def direction_sums(self, pairs: Rows) -> np.ndarray:
        """Each row's weighted sum of its items' directions: (rows, d)."""
        return pairs.with_values(pairs.value / self._item_norms[pairs.column]).times(self.item_vectors)

    def _expected_negative(self, directions: np.ndarray) -> np.ndarray:
        """For each user's direction, the mean of the negatives under the softmax: (n, d) → (n, d)."""
        means = np.empty_like(directions)
        for part in slices(len(directions), LOGITS_AT_ONCE // len(self.negatives)):
            odds = (directions[part] / self.temperature) @ self.negatives.T
            np.exp(odds, out=odds)  # a logit is at most 1 / temperature, so it cannot overflow
            odds *= self.negative_weights
            means[part] = (odds @ self.negatives) / odds.sum(1, keepdims=True)
        return means

    def _with_trained(self, history: History) -> np.ndarray:
        """What training learned about a user beyond their items fades as a basket outweighs those."""
        assert self.trained_users is not None
        before, known = history.before_baskets, np.flatnonzero(history.users >= 0)
        if before is None and len(known) == len(history):
            return self.trained_users[history.users]
        stored = (history if before is None else before).pairs.select(known)
        learned = self.trained_users[history.users[known]] - self.fold_in(stored)
        items_before, items_now = stored.lengths(), history.pairs.lengths()[known]
        # A user who is known only by features counts as having had one item.
        share = np.where(items_before > 0, items_before / np.maximum(items_now, 1), 1 / (1 + items_now))
        vectors = self.fold_in(history.pairs)
        vectors[known] += learned * share[:, None]
        return vectors

    def _normalised(self, vectors: np.ndarray) -> np.ndarray:
        return unit(vectors) if self.is_cosine else vectors

    @cached_property
    def _item_norms(self) -> np.ndarray:
        return np.maximum(norms(self.item_vectors), TINY)


class InnerProduct(Vectors):
    """The embeddings as they were trained, as a model of their own."""

    name = "inner_product"
    is_mixed = False
    is_cosine = False
    usual_step = PLAIN_STEP


def _centroids(directions: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted spherical k-means: the mean of each cluster, (clusters, d), and its total weight."""
    directions, weights = directions[weights > 0], weights[weights > 0].astype(np.float32)
    if len(weights) <= CENTROIDS:
        return directions, weights
    middles = (np.arange(CENTROIDS) + 0.5) / CENTROIDS * weights.sum(dtype=np.float64)
    means = directions[np.unique(np.searchsorted(np.cumsum(weights, dtype=np.float64), middles))]
    for _ in range(ROUNDS):
        centres, parts = unit(means).T, slices(len(directions), LOGITS_AT_ONCE // len(means))
        nearest = np.concatenate([(directions[part] @ centres).argmax(1) for part in parts])
        members = Rows(np.arange(len(nearest) + 1), nearest, weights).matrix(len(means)).T
        totals = members.sum(1)
        means = (members @ directions)[totals > 0] / totals[totals > 0, None]
    return means, totals[totals > 0]


def _least_squares(given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The (d, d) map from rows of `given` to those of `wanted`. With few rows it stays near a scaling."""
    identity = np.eye(given.shape[1])
    scaling = np.einsum("ij,ij->", given, wanted) / len(given) * identity
    return np.linalg.solve(given.T @ given + identity, given.T @ wanted + scaling).astype(np.float32)


def _unit_sum(weights: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The weights, scaled so that their sum of the directions has length 1."""
    return weights / max(np.linalg.norm(weights @ directions), TINY)
