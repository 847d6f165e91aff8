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
DENSE = NextTraining(
    dim=64, units=128, examples=3_200_000, most_passes=7, negatives=256, temperature=0.1, dropout=0.1
)
DENSE_FROM = 25
# A step moves every item's vector, and this many of those cost as much as one example does.
ITEMS_AN_EXAMPLE = 12
USUAL_EPOCHS = 22  # of the embeddings. With fewer this training is shorter too
LEAST_STEPS, LEAST_BATCH = 200, 512  # a small log gets smaller batches
FIRST_SHARE = 0.3  # of the training comes before the mix is fitted
NEWEST_SHARE, NEWEST_LIFT = 0.15, 1.0  # in the rest, the newest events are predicted so much more often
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
    trained_until: (
        int | None
    )  # the time of the newest event that it has seen; None until training is finished
    length: float = 1.0  # of its training, as a share of the usual

    @classmethod
    def tune(cls, inputs: Inputs, validation: Validation | None) -> Self | None:
        """Train only as long as fitting the mix needs. `rebuild` does the rest, on the whole log."""
        if validation is None or validation.holdout.later is None or not inputs.is_sequential:
            return None
        assert inputs.embeddings is not None
        length = min(1, inputs.embeddings.settings.epochs / USUAL_EPOCHS)
        settings = _settings(inputs, length * FIRST_SHARE)
        vectors = _leading_directions(_embedded(inputs), inputs.trusted.item_degree, settings.dim)
        vectors, encoder = _trained(inputs, np.ones(len(inputs.trusted)), vectors, None, settings)
        return cls(vectors, **encoder._asdict(), trained_until=None, length=length)

    def rebuild(self, inputs: Inputs) -> Self:
        """Finish the training. After that, train on with work in proportion to the events that are new."""
        history = inputs.trusted_history
        time = history.time[history.sequence.event]
        if self.trained_until is None:
            settings = _settings(inputs, self.length * (1 - FIRST_SHARE))
            odds = 1 + NEWEST_LIFT * (time >= np.quantile(time, 1 - NEWEST_SHARE))
        else:
            is_new = time > self.trained_until
            share = max(is_new.mean(), 1e-6)
            settings = _settings(inputs, self.length * min(1, RETRAINING * share))
            pace, odds = min(1, RETRAINING_PACE * math.sqrt(share)), is_new + share
            settings = replace(settings, lr=settings.lr * pace, encoder_lr=settings.encoder_lr * pace)
        vectors = _filled(self.item_vectors, norms(self.item_vectors) > 0, _embedded(inputs))
        vectors, encoder = _trained(inputs, odds, vectors, self.encoder, settings)
        return replace(self, item_vectors=vectors, **encoder._asdict(), trained_until=int(time.max()))

    @classmethod
    def peak_bytes(cls, log: Interactions, effort: str) -> float:
        return 0 if log.time is None else TABLES * 4 * len(log.items) * USUAL.dim

    def without_arrays(self) -> Self:
        return self

    def renumbered(self, rows: np.ndarray, items: int) -> Self:
        return self.widened(rows, items)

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
        return np.concatenate([each.times(self.item_vectors) for each in _weights(history)], axis=1)


def _weights(history: History) -> list[Rows]:
    """For each decay, the pairs with weights that add up to 1 for each user."""
    pairs, found = history.pairs, []
    for name in DECAYS:
        weights = history.by_order[name]
        found.append(pairs.with_values(weights / pairs.spread(pairs.row_sums(weights))))
    return found


def _settings(inputs: Inputs, length: float) -> NextTraining:
    """The settings that suit the log, for this share of a whole training."""
    assert inputs.embeddings is not None
    log = inputs.trusted
    usual = DENSE if len(log) >= DENSE_FROM * log.active_shape[1] else USUAL
    on_examples = usual.batch_size / (usual.batch_size + len(log.items) / ITEMS_AN_EXAMPLE)
    examples = min(usual.examples * on_examples, usual.most_passes * len(log))
    return replace(
        usual,
        dim=min(usual.dim, inputs.embeddings.settings.dim),
        examples=round(examples * length),
        batch_size=int(np.clip(examples / LEAST_STEPS, LEAST_BATCH, usual.batch_size)),
    )


def _trained(
    inputs: Inputs, odds: np.ndarray, vectors: np.ndarray, encoder: Encoder | None, settings: NextTraining
) -> tuple[np.ndarray, Encoder]:
    assert inputs.trainer is not None
    sequence = inputs.trusted_history.sequence
    vectors, encoder = inputs.trainer.train_next_item(sequence, odds, vectors, encoder, settings)
    return _filled(vectors, inputs.trusted.item_degree > 0, _embedded(inputs)), encoder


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
