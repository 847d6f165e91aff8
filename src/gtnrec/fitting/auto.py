"""The `auto` recipe: clean and train on most of the log, fit the mix on the rest, then refit on all."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gtnrec.console import Voice
from gtnrec.data.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.baselines import popularity
from gtnrec.fitting.calibration import SAFE, K, calibrate, for_the_future, holdout_for, merit, validate
from gtnrec.fitting.cleaning import choose_cleaning, kept_edges
from gtnrec.fitting.efforts import EFFORTS, TRIAL, Effort, refit_settings, starting_settings
from gtnrec.fitting.embedding import Embeddings, embed
from gtnrec.fitting.job import Fitted, Job
from gtnrec.fitting.sources import Sources, Tables, choose_sources
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.signals import Signals
from gtnrec.ranking.terms import shares
from gtnrec.settings import Training


@dataclass(frozen=True, eq=False)
class Stage:
    """A log, what is left of it after cleaning, and all of its signals that need no training."""

    log: Interactions
    kept: np.ndarray  # for each edge
    clean: Interactions
    sources: Sources
    tables: Tables

    def signals(self, trained: Embeddings) -> Signals:
        signals = Signals.of(self.clean, trained.users, trained.items, self.tables, self.sources.clock)
        return signals.having_seen(self.log.edges, self.kept)


def fit_auto(log: Interactions, job: Job) -> Fitted:
    effort = EFFORTS[job.run.effort]
    settings = job.training(starting_settings(log, effort))
    holdout = holdout_for(log, job.run.seed, effort.validation_users, job.run.device)
    if holdout is None:
        stage = Stage(log, np.ones(len(log.edge_item), bool), log, *choose_sources(log, None, effort))
        return finish(stage, embed(log, job, settings, "Training"), SAFE, {})

    stage, holdout, threshold = prepare(holdout, job, effort)
    if effort.trials:
        settings = _search(stage, holdout, job, settings, effort.trials)
    first = embed(stage.clean, job, settings, "Training")
    with job.voice.working("Fitting the mix of signals"):
        signals = stage.signals(first)
        mix = calibrate(signals, holdout, effort.rounds, effort.tries)
        if holdout.kind == "random":
            mix = for_the_future(mix, signals, holdout)
        findings = {"validation": _validation(holdout, mix, signals), "training": asdict(settings)}
        start, sources, share = first.parameters, stage.sources, float(np.mean(~stage.kept))
        del first, signals, stage  # the refit needs their memory
        kept = kept_edges(log, threshold, share, job.run.seed)
        clean = log.select_edges(kept)
        stage = Stage(log, kept, clean, sources, sources.tables(clean, effort))
    hidden = 1 - len(holdout.train.edge_item) / len(log.edge_item)
    trained = embed(clean, job, refit_settings(settings, effort, hidden), "Refitting on all", start)
    return finish(stage, trained, mix, findings | {"cleaning_threshold": threshold})


def prepare(holdout: Holdout, job: Job, effort: Effort) -> tuple[Stage, Holdout, float]:
    """The training part's stage, the held-out pairs that can be trusted, and the cleaning threshold."""
    log, threshold, kept = holdout.train, 0.0, np.ones(len(holdout.train.edge_item), bool)
    with job.voice.working("Studying the log"):
        if effort.cleans if job.run.clean is None else job.run.clean:
            threshold, kept, holdout = choose_cleaning(holdout, job.run.seed)
        clean = log.select_edges(kept)
        return Stage(log, kept, clean, *choose_sources(clean, holdout, effort)), holdout, threshold


def _search(stage: Stage, holdout: Holdout, job: Job, start: Training, trials: int) -> Training:
    from gtnrec.fitting.search import search

    silent, sample = replace(job, voice=Voice(quiet=True)), holdout.thinned(TRIAL.validation_users)

    def value(settings: Training) -> float:
        small = {name: min(getattr(each, name) for each in (settings, TRIAL.training)) for name in _SIZES}
        signals = stage.signals(embed(stage.clean, silent, replace(settings, **small), "Trial"))
        return merit(validate(calibrate(signals, sample, TRIAL.rounds, TRIAL.tries).scorer(signals), holdout))

    return search(start, job, trials, value)


_SIZES = "dim", "epochs", "negatives"


def _validation(holdout: Holdout, mix: Mix, signals: Signals) -> dict[str, Any]:
    found: dict[str, Any] = {
        "split": holdout.kind,
        "users": len(holdout.users),
        "pairs": len(holdout.wanted.column),
    }
    for prefix, scorer in (("", mix.scorer(signals)), ("popularity_", popularity(holdout.train))):
        means = validate(scorer, holdout).means()
        found |= {prefix + name: means[name] for name in ("recall", "ndcg")}
    return found


def finish(stage: Stage, trained: Embeddings, mix: Mix, findings: dict[str, Any]) -> Fitted:
    signals = stage.signals(trained)
    scorer, users = mix.scorer(signals), np.flatnonzero(np.diff(stage.clean.edges.indptr))
    users = users[:: 1 + len(users) // 256]
    found = trained.findings | findings | asdict(stage.sources) | {"mix": asdict(mix)}
    found |= {"shares": shares(signals, mix, users, scorer.top_k(users, K).items)}
    return Fitted(scorer, found | {"set_aside": int(np.sum(~stage.kept))}, trained.parameters)
