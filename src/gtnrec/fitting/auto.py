"""The `auto` recipe: train on most of the log, fit the mix of signals on the rest, then refit on all."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gtnrec.data.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.baselines import popularity, tune_ease
from gtnrec.fitting.calibration import SAFE, K, calibrate, holdout_for, validate
from gtnrec.fitting.efforts import EFFORTS, Effort, starting_settings
from gtnrec.fitting.embedding import Embeddings, embed
from gtnrec.fitting.job import Fitted, Job
from gtnrec.ranking.links import Ease, paths
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.scorer import Scorer
from gtnrec.ranking.signals import Clock, Signals, recent_counts, unit_rows
from gtnrec.rows import Rows

# EASE is left out where the items that it can hold have less than this share of the log.
LEAST_EASE_COVER = 0.7


@dataclass(frozen=True)
class Choices:
    """What validation settled about the signals, so that the whole log's can be built the same way."""

    scales: dict[str, float]  # brings each item-to-item table's best scores to about 1
    ridge: float | None = None
    clock: Clock = Clock()  # noqa: RUF009 (frozen)


def fit_auto(log: Interactions, job: Job) -> Fitted:
    effort = EFFORTS[job.run.effort]
    settings = job.training(starting_settings(log, effort))
    holdout = holdout_for(log, job.run.seed, effort.validation_users)
    findings: dict[str, Any] = {}
    if holdout is None:
        choices, mix = Choices({"paths": _scale(paths(log), log)}), SAFE
        trained = embed(log, job, settings, "Training")
    else:
        choices, tables = choose_signals(holdout, effort)
        first = embed(holdout.train, job, settings, "Training")
        signals = Signals.of(holdout.train, first.users, first.items, tables, choices.clock)
        calibration = calibrate(signals, holdout, effort.rounds, effort.tries)
        mix = calibration.mix
        findings["validation"] = _validation(holdout, calibration.scores.means())
        warm = replace(settings, epochs=max(1, round(settings.epochs * effort.refit)), lr=settings.lr * 0.7)
        trained = embed(log, job, warm, "Refitting on the whole log", first.parameters)
    scorer = mix.scorer(_signals(log, trained, choices, effort))
    findings |= {"mix": asdict(mix), **asdict(choices), **trained.findings, "training": asdict(settings)}
    return Fitted(scorer, findings, trained.parameters)


def choose_signals(holdout: Holdout, effort: Effort) -> tuple[Choices, dict[str, Rows]]:
    """The choices, and the scaled item-to-item tables of the training part."""
    log, ridge = holdout.train, None
    tables = {"paths": paths(log)}
    ease = Ease(log, effort.ease_most)
    if log.item_degree[ease.chosen].sum() >= LEAST_EASE_COVER * len(log.edge_item):
        ridge, tables["ease"] = tune_ease(ease, holdout)
    scales = {name: _scale(table, log) for name, table in tables.items()}
    return Choices(scales, ridge, _clock(holdout)), _scaled(tables, scales)


def _signals(log: Interactions, trained: Embeddings, choices: Choices, effort: Effort) -> Signals:
    tables = {"paths": paths(log)}
    if choices.ridge is not None:
        tables["ease"] = Ease(log, effort.ease_most).table(choices.ridge)
    return Signals.of(log, trained.users, trained.items, _scaled(tables, choices.scales), choices.clock)


def _scale(table: Rows, log: Interactions) -> float:
    users = np.unique(log.edge_user)
    scorer = Scorer.of(unit_rows(log.edges), len(log.items), neighbours=table)
    scores = scorer.top_k(users[:: 1 + len(users) // 500], K).scores
    return 1 / float(scores[scores > 0].mean()) if (scores > 0).any() else 1.0


def _scaled(tables: dict[str, Rows], scales: dict[str, float]) -> dict[str, Rows]:
    return {name: table.with_values(table.value * scales[name]) for name, table in tables.items()}


def _clock(holdout: Holdout) -> Clock:
    """Trend takes the half-life whose counts best predict the held-out items. It needs one cut in time."""
    log = holdout.train
    if log.time is None or holdout.kind == "random" or not (span := float(np.ptp(log.time))):
        return Clock()

    def likelihood(half_life: float) -> float:
        counts = recent_counts(log, half_life)
        odds = 0.9 * counts / counts.sum() + 0.1 * log.item_degree / len(log.edge_item)
        return np.log(odds[holdout.wanted.column]).sum()

    trend = max((span / 2**power for power in range(1, 10)), key=likelihood)
    return Clock(trend if holdout.kind == "time" else None, span / 8)


def _validation(holdout: Holdout, means: dict[str, float]) -> dict[str, Any]:
    baseline = validate(popularity(holdout.train), holdout).means()
    scores = {name: means[name] for name in ("recall", "ndcg")}
    scores |= {f"popularity_{name}": baseline[name] for name in scores}
    return {"split": holdout.kind, "users": len(holdout.users), "pairs": len(holdout.wanted.column), **scores}
