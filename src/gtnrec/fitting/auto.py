"""The `auto` recipe: clean and train on most of the log, fit the mix on the rest, then refit on all."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gtnrec.console import Voice
from gtnrec.data.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.fitting.baselines import popularity
from gtnrec.fitting.calibration import SAFE, K, calibrate, for_the_future, holdout_for, merit, validate
from gtnrec.fitting.cleaning import is_worth_cleaning, judge
from gtnrec.fitting.efforts import EFFORTS, TRIAL, Effort, refit_settings, starting_settings
from gtnrec.fitting.embedding import Embeddings, embed
from gtnrec.fitting.job import Fitted, Job
from gtnrec.fitting.sources import Sources, Tables, choose_sources, ease_covers
from gtnrec.fitting.terms import shares
from gtnrec.ranking.mix import Mix
from gtnrec.ranking.profiles import Profiles
from gtnrec.ranking.signals import Signals, own_history
from gtnrec.settings import Training

FOLD_IN_NEGATIVES = 8192


@dataclass(frozen=True, eq=False)
class Stage:
    """A log, what is left of it after cleaning, and all of its signals that need no training."""

    log: Interactions
    trust: np.ndarray | None  # for each edge, if the log is cleaned
    clean: Interactions
    sources: Sources
    tables: Tables

    def signals(self, trained: Embeddings) -> Signals:
        history = own_history(self.log, self.trust)
        return Signals.of(self.log, history, trained.users, trained.items, self.tables, self.sources.clock)


def fit_auto(log: Interactions, job: Job) -> Fitted:
    effort = EFFORTS[job.run.effort]
    settings = job.training(starting_settings(log, effort))
    holdout = holdout_for(log, job.run.seed, effort.validation_users, job.run.device)
    if holdout is None:
        stage = Stage(log, None, log, *choose_sources(log, None, effort))
        return finish(stage, embed(log, job, settings, "Training"), SAFE, {})

    stage, cleaning = prepare(holdout, job, effort)
    if effort.trials:
        settings = _search(stage, holdout, job, settings, effort.trials)
    first = embed(stage.clean, job, settings, "Training")
    with job.voice.working("Fitting the mix of signals"):
        signals = stage.signals(first)
        mix = calibrate(signals, holdout, effort.rounds, effort.steps)
        if holdout.kind == "random":
            mix = for_the_future(mix, signals, holdout)
        findings = {"validation": _validation(holdout, mix, signals), "training": asdict(settings)}
        start, sources, cleans = first.parameters, stage.sources, stage.trust is not None
        del first, signals, stage  # the refit needs their memory
        trust = judge(log, job.run.seed).trust if cleans else None
        clean = log.trusting(trust)
        stage = Stage(log, trust, clean, sources, sources.tables(clean, effort))
    hidden = 1 - len(holdout.train.edge_item) / len(log.edge_item)
    trained = embed(clean, job, refit_settings(settings, effort, hidden), "Refitting on all", start)
    fitted = finish(stage, trained, mix, findings | cleaning)
    if not job.features:  # which a history would not show
        fold_in(fitted, log, np.flatnonzero(np.diff(log.edges.indptr)), fitted.findings)
    return fitted


def fold_in(fitted: Fitted, log: Interactions, users: np.ndarray, record: dict[str, Any]) -> None:
    """Replace these users' trained vectors by ones made from their histories, which rank better."""
    profiles = Profiles(log, fitted.scorer, record, fitted.trust, FOLD_IN_NEGATIVES)
    fitted.scorer.user_vectors[users] = profiles.vectors(users)


def prepare(holdout: Holdout, job: Job, effort: Effort) -> tuple[Stage, dict[str, Any]]:
    """The training part's stage, and what cleaning found, for the model's record."""
    log, trust, findings = holdout.train, None, {}
    with job.voice.working("Studying the log"):
        if effort.cleans if job.run.clean is None else job.run.clean:
            judgement = judge(log, job.run.seed)
            findings["items_regardless_of_taste"] = int(judgement.regardless.sum())
            if is_worth_cleaning(holdout, judgement, ease_covers(log, effort)):
                trust = judgement.trust
        clean = log.trusting(trust)
        return Stage(log, trust, clean, *choose_sources(clean, holdout, effort)), findings


def _search(stage: Stage, holdout: Holdout, job: Job, start: Training, trials: int) -> Training:
    from gtnrec.fitting.search import search

    silent, sample = replace(job, voice=Voice(quiet=True)), holdout.thinned(TRIAL.validation_users)

    def value(settings: Training) -> float:
        small = {name: min(getattr(each, name) for each in (settings, TRIAL.training)) for name in _SIZES}
        signals = stage.signals(embed(stage.clean, silent, replace(settings, **small), "Trial"))
        return merit(validate(calibrate(signals, sample, TRIAL.rounds, TRIAL.steps).scorer(signals), holdout))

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
    found |= {"set_aside": len(stage.log.edge_item) - len(stage.clean.edge_item)}
    return Fitted(scorer, found, trained.parameters, stage.trust)
