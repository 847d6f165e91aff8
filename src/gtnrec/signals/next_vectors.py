"""GTN's filtered item vectors, trained on to predict each user's next item."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gtnrec.core.arrays import TINY, norms, unit
from gtnrec.core.history import DECAYS, History
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.models.next_item import Encoder, NextTraining
from gtnrec.signals.base import DenseSignal, OtherArray, Terms
from gtnrec.signals.inputs import Inputs, Validation
from gtnrec.signals.weighting import WHOLE

USUAL = NextTraining()
# With so many events an item, the gated layer has something to learn, and earns more than wide vectors do.
DENSE, DENSE_FROM = NextTraining(dim=64, units=128, examples=2_500_000, temperature=0.1, dropout=0.1), 100
# A step moves every item's vector, and this many of those cost as much as one example does.
ITEMS_AN_EXAMPLE = 12
USUAL_EPOCHS = 22  # of the embeddings. With fewer this training is shorter too
LEAST_STEPS, LEAST_BATCH = 60, 512  # a small log gets smaller batches
# Training on takes so many times the new events' share of a first training, and is half spent on them.
RETRAINING, RETRAINING_PACE = 3.0, 1.5
TABLES = 6  # of the size of the vectors, at the peak of training


@dataclass(frozen=True, eq=False)
class NextVectors(DenseSignal):
    """The cosine of an item's vector and of what `models.next_item` makes of a history."""

    name = "next_vectors"
    safe_next_weight = 2.0

    linear: OtherArray
    hidden: OtherArray
    hidden_bias: OtherArray
    output: OtherArray
    trained_until: int  # the time of the newest event that it has seen

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        if validation is None or validation.holdout.later is None or not inputs.is_sequential:
            return None
        settings = _settings(inputs)
        vectors = _leading_directions(_embedded(inputs), inputs.trusted.item_degree, settings.dim)
        return cls._trained(inputs, np.ones(len(inputs.trusted)), vectors, None, settings)

    def rebuild(self, inputs: Inputs) -> Self:
        """Train on, with work in proportion to the events that are new."""
        history, settings = inputs.trusted_history, _settings(inputs)
        is_new = history.time[history.sequence.event] > self.trained_until
        share = max(is_new.mean(), 1e-6)
        pace = RETRAINING_PACE * math.sqrt(share)
        settings = replace(
            settings,
            examples=round(settings.examples * min(1, RETRAINING * share)),
            lr=settings.lr * pace,
            encoder_lr=settings.encoder_lr * pace,
        )
        vectors = _filled(self.item_vectors, norms(self.item_vectors) > 0, _embedded(inputs))
        return self._trained(inputs, is_new + share, vectors, self.encoder, settings)

    @classmethod
    def _trained(
        cls,
        inputs: Inputs,
        odds: np.ndarray,
        vectors: np.ndarray,
        encoder: Encoder | None,
        settings: NextTraining,
    ) -> Self:
        history = inputs.trusted_history
        assert inputs.trainer is not None
        vectors, encoder = inputs.trainer.train_next_item(history.sequence, odds, vectors, encoder, settings)
        vectors = _filled(vectors, inputs.trusted.item_degree > 0, _embedded(inputs))
        return cls(vectors, **encoder._asdict(), trained_until=int(history.time.max()))

    @classmethod
    def peak_bytes(cls, log: Interactions, effort: str) -> float:
        return 0 if log.time is None else TABLES * 4 * len(log.items) * USUAL.dim

    def without_arrays(self) -> Self:
        return self

    def renumbered(self, rows: np.ndarray, items: int) -> Self:
        vectors = np.zeros((items, self.item_vectors.shape[1]), np.float32)
        vectors[rows] = self.item_vectors
        return replace(self, item_vectors=vectors)

    @property
    def encoder(self) -> Encoder:
        return Encoder(self.linear, self.hidden, self.hidden_bias, self.output)

    def reason(self, term: str) -> str:
        return "next_item"

    def user_side(self, history: History) -> Terms:
        has_items = history.pairs.lengths() > 0
        return {WHOLE: unit(self.encoder(self._means(history))) * has_items[:, None]}

    def parts(self, history: History, term: str, side: np.ndarray, item: int) -> tuple[np.ndarray, float]:
        """A pair's part is what the linear map gives it, so the rest is what the gated layer adds."""
        target = self.item_vectors[item].astype(np.float64)
        length = max(norms(self.encoder(self._means(history)))[0], TINY)
        by_decay = self.item_vectors[history.pairs.column] @ (self.linear @ target).reshape(len(DECAYS), -1).T
        by_pair = (np.column_stack([each.value for each in _weights(history)]) * by_decay).sum(1) / length
        return by_pair, float(side[0] @ target - by_pair.sum())

    def _means(self, history: History) -> np.ndarray:
        """(users, decays × d)."""
        return np.hstack(
            [each.matrix(len(self.item_vectors)) @ self.item_vectors for each in _weights(history)]
        )


def _weights(history: History) -> list[Rows]:
    """For each decay, the pairs with weights that add up to 1 for each user."""
    pairs, found = history.pairs, []
    for name in DECAYS:
        weights = history.by_order[name]
        found.append(pairs.with_values(weights / np.repeat(pairs.row_sums(weights), pairs.lengths())))
    return found


def _settings(inputs: Inputs) -> NextTraining:
    """The usual settings, cut down to the log and to the training of the embeddings."""
    assert inputs.embeddings is not None
    training, log = inputs.embeddings.settings, inputs.trusted
    usual = DENSE if len(log) >= DENSE_FROM * log.active_shape[1] else USUAL
    on_examples = usual.batch_size / (usual.batch_size + len(log.items) / ITEMS_AN_EXAMPLE)
    examples = min(usual.examples * on_examples, usual.most_passes * len(log))
    examples *= min(1, training.epochs / USUAL_EPOCHS)
    batch_size = int(np.clip(examples / LEAST_STEPS, LEAST_BATCH, usual.batch_size))
    return replace(usual, dim=min(usual.dim, training.dim), examples=round(examples), batch_size=batch_size)


def _embedded(inputs: Inputs) -> np.ndarray:
    assert inputs.embeddings is not None
    return unit(inputs.embeddings.items)


def _leading_directions(vectors: np.ndarray, degree: np.ndarray, dim: int) -> np.ndarray:
    """The vectors in their `dim` principal directions, at length 1."""
    axes = np.linalg.eigh((vectors.T * np.sqrt(degree, dtype=np.float32)) @ vectors)[1]
    return unit(vectors @ axes[:, ::-1][:, :dim])


def _filled(vectors: np.ndarray, is_known: np.ndarray, embedded: np.ndarray) -> np.ndarray:
    """Each vector that is not known comes from the item's embedding, by the map that suits the known ones."""
    if is_known.all():
        return vectors
    given, filled = embedded[is_known], vectors.copy()
    mapping = np.linalg.solve(given.T @ given + np.eye(given.shape[1]), given.T @ vectors[is_known])
    filled[~is_known] = unit(embedded[~is_known] @ mapping)
    return filled
