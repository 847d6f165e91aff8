"""The models that `compare` sets beside the default. Each tunes itself on a split of the training part."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from gtnrec.comparison.search import Point, climb
from gtnrec.core.arrays import TINY
from gtnrec.core.interactions import Interactions
from gtnrec.core.timeline import DAY
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting import defaults
from gtnrec.fitting.compile import every_user_side
from gtnrec.fitting.device import device_for
from gtnrec.fitting.fit_mix import safe_mix
from gtnrec.fitting.validation import Validator, hold_out
from gtnrec.models.specs import MODELS
from gtnrec.models.training.trainer import Trainer
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.ranker import HALF_LIVES, Ranker
from gtnrec.ranking.repeats import with_repeats
from gtnrec.settings import FitOptions
from gtnrec.signals import ease
from gtnrec.signals.base import Signal
from gtnrec.signals.inputs import Inputs
from gtnrec.signals.popularity import Norm, Popularity, UserCount
from gtnrec.signals.repeats import Repeats
from gtnrec.signals.trend import Trend, recent_users
from gtnrec.signals.vectors import Vectors
from gtnrec.signals.weighting import WHOLE

POPULARITY = "Popularity"
TUNING_USERS = 4000
# The grid of a trend: half-lives double from a log's span over HALF_LIVES, and powers step from the first.
FIRST_POWER, POWER_STEP, MOST_STEPS = 0.75, 0.1875, 4
TREND_MOVES = (1, 0), (-1, 0), (0, -2), (0, 2), (0, -1), (0, 1)


class Baseline(NamedTuple):
    name: str
    ranker: Ranker
    seconds: float  # to tune and fit it
    note: str | None = None


@dataclass(frozen=True, eq=False)
class Baselines:
    log: Interactions  # the training part
    options: FitOptions  # of the default
    include_seen: bool = False

    def plain(self, name: str, model: str) -> Baseline:
        """A graph model, trained as the default's vectors are. Its cosines lean to popular items, untuned."""
        start, options = time.perf_counter(), self.options
        settings = defaults.starting_settings(self.log, defaults.EFFORTS[options.effort])
        trainer = Trainer(MODELS[model], options.seed, device_for(self.log, options))
        inputs = replace(self._inputs, embeddings=trainer.train(self.log, settings, "Training"))
        tuned = (kind.tune(inputs, None) for kind in (Vectors, Norm, Popularity))
        signals: list[Signal] = [signal for signal in tuned if signal is not None]
        return Baseline(
            name, self._repeating(signals, safe_mix(signals, inputs)[0]), time.perf_counter() - start
        )

    def ease(self) -> Iterator[Baseline]:
        """The ridge is tuned on fewer items than the model then has, as each try inverts a matrix."""
        start, validator = time.perf_counter(), self._validator
        tuned = ease.PlainEase.tune(
            self._part, validator.for_tuning() if validator else None, ease.SIDES["normal"]
        )
        signal = replace(tuned, side=ease.PLAIN_SIDE).rebuild(self._inputs)
        yield from self._with_and_without_trend("EASE", signal, tuned, start, signal.caveat(self.log))

    def als(self) -> Iterator[Baseline]:
        from gtnrec.comparison import als

        start, seed, tuned = time.perf_counter(), self.options.seed, None
        settings, tuning = als.settings_at((0, 0)), "untuned, because the training part is too small"
        if self._validator is not None:
            tuned, settings, tried = als.tune(self._part, self._validator, seed)
            tuning = f"the best of {tried} settings on validation. Its fit time includes that search"
        chosen = "regularization {regularization:.4g} and alpha {alpha:.4g}".format(**settings)
        note = f"ALS has {als.FACTORS} factors, {chosen}: {tuning}."
        yield from self._with_and_without_trend(
            "ALS", als.fit(self._inputs, seed, settings), tuned, start, note
        )

    def popularity(self) -> Baseline:
        start = time.perf_counter()
        signal = UserCount(UserCount.values_of(self._inputs))
        return Baseline(POPULARITY, self._ranker([signal], Mix.of_one(signal)), time.perf_counter() - start)

    @cached_property
    def trending(self) -> Baseline:
        """The items with the most users of late."""
        point: Point = (0,)
        start, validator = time.perf_counter(), self._validator
        if validator is not None:
            point = climb(
                lambda point: float(validator.merits_alone(self._recent(self._part, point)).mean()),
                [(1,), (-1,)],
                MOST_STEPS,
            ).point
        signal = self._recent(self._inputs, point)
        note = f"Trending has a half-life of {self._half_life(point) / DAY:.3g} days."
        return Baseline(
            "Trending", self._ranker([signal], Mix.of_one(signal)), time.perf_counter() - start, note
        )

    def buy_again(self) -> Baseline:
        """A user's own items, by how often and how lately they took them; then what is trending."""
        start, (counts,) = time.perf_counter(), self.trending.ranker.signals
        weights = {counts.name: 0.1 / max(self.trending.ranker.scorer.bias.max(), TINY)}
        mix = Mix({counts.name: weights, Repeats.name: {WHOLE: 1.0}})
        return Baseline("Buy again", self._ranker([counts, Repeats()], mix), time.perf_counter() - start)

    def _with_and_without_trend(
        self, name: str, signal: Signal, tuned: Signal | None, start: float, note: str | None
    ) -> Iterator[Baseline]:
        """The second has the scores times a power of each item's recent users over all its users.

        `tuned` is the signal as it was built on the inner split.
        """
        seconds = time.perf_counter() - start
        yield Baseline(name, self._alone(signal), seconds, note)
        if not self._inputs.history.duration:
            return
        point: Point = (0, 0)
        start, validator = time.perf_counter(), self._validator
        trend_in_part = cache(lambda step: Trend.of(self._part, self._half_life((step,))))

        def mix_at(point: Point) -> Mix:
            powers = {signal.name: {Trend.name: FIRST_POWER + POWER_STEP * point[1]}}
            return replace(Mix.of_one(signal), powers=powers)

        def merit(point: Point) -> float:
            assert validator is not None and tuned is not None
            return float(
                validator.merits(validator.lists(mix_at(point), [tuned, trend_in_part(point[0])])).mean()
            )

        if validator is not None:
            point = climb(merit, TREND_MOVES, MOST_STEPS).point
        ranker = self._repeating([signal, Trend.of(self._inputs, self._half_life(point))], mix_at(point))
        yield Baseline(f"{name} with trend", ranker, seconds + time.perf_counter() - start)

    def _alone(self, signal: Signal) -> Ranker:
        return self._repeating([signal], Mix.of_one(signal))

    def _repeating(self, signals: list[Signal], mix: Mix) -> Ranker:
        """Where seen items count, a personal baseline also favours what its user has had."""
        if self.include_seen:
            signals = [*signals, Repeats()]
            mix = with_repeats(mix, signals, self._inputs.history, len(self.log.items))
        return self._ranker(signals, mix)

    def _ranker(self, signals: list[Signal], mix: Mix) -> Ranker:
        history = self._inputs.history
        return Ranker(self.log, history, signals, mix, every_user_side(mix, signals, history))

    def _half_life(self, point: Point) -> float:
        return max(self._inputs.history.duration, 1) / HALF_LIVES * 2.0 ** point[0]

    def _recent(self, inputs: Inputs, point: Point) -> UserCount:
        return UserCount(
            recent_users(inputs.history, len(self.log.items), self._half_life(point)).astype(np.float32)
        )

    @cached_property
    def _inputs(self) -> Inputs:
        return Inputs.of(self.log)

    @cached_property
    def _validator(self) -> Validator | None:
        return None if self._holdout is None else Validator.of(self._holdout, self._part.history)

    @cached_property
    def _part(self) -> Inputs:
        return self._inputs if self._holdout is None else Inputs.of(self._holdout.train)

    @cached_property
    def _holdout(self) -> Holdout | None:
        return hold_out(self.log, self.options.seed, TUNING_USERS)
