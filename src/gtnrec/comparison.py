"""`compare`: one split and one evaluator for the default model and its baselines."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gtnrec import threads
from gtnrec.console import Voice
from gtnrec.data.interactions import Interactions
from gtnrec.data.read import read_log
from gtnrec.data.shop import generate_shop
from gtnrec.data.splits import RULES
from gtnrec.data.summary import counted
from gtnrec.errors import InputError
from gtnrec.evaluation.holdout import Holdout, Scores
from gtnrec.files import Access
from gtnrec.fitting.calibration import LEAST_PAIRS, LEAST_USERS, holdout_for
from gtnrec.fitting.entry import fit_log, plan
from gtnrec.fitting.job import Fitted, Job
from gtnrec.fitting.memory import check_compare_memory
from gtnrec.recommender import LONGEST_LIST
from gtnrec.report.samples import LISTED, Sample, draw_samples, draw_users
from gtnrec.settings import check_number

TEST_USERS = 10_000
RUN_OPTIONS = "effort", "clean", "seed", "threads", "device"
DEFAULT, EASE, ALS = "GTN (default)", "EASE", "ALS"
MODELS = {
    DEFAULT: {"model": "gtn", "recipe": "auto"},
    "GTN (plain)": {"model": "gtn", "recipe": "softmax"},
    # Plain GTN's recipe, so that the two differ only in their filter.
    "LightGCN (softmax)": {"model": "lightgcn", "recipe": "softmax"},
    EASE: {"model": "ease"},
    "Popularity": {"model": "popularity"},
}
Contender = tuple[Callable[[Interactions, Job], Fitted], Job]


@dataclass(frozen=True, eq=False)
class Comparison:
    """Made by `gtnrec.compare`."""

    table: pd.DataFrame  # a row for each model, the default first
    k: int
    notes: list[str]  # what a reader must know about the baselines
    setup: list[str] = field(repr=False)  # what was read, and how it was split and run
    samples: list[Sample] = field(repr=False)
    access: Access = field(repr=False)  # who may read the log, and so the report

    @property
    def verdict(self) -> str:
        """Where the default stands on recall. A gap counts only if its paired interval leaves out zero."""
        others = self.table.iloc[1:].sort_values("recall", ascending=False, kind="stable")
        ahead, level = others[others["difference_low"] > 0], others[others["difference_high"] >= 0]
        own = f"{self.table['recall'].iloc[0]:.4f}"
        if len(ahead):
            name, recall = ahead.iloc[0][["model", "recall"]]
            return f"{name} beats the default on this log: recall@{self.k} is {recall:.4f} against {own}."
        if len(level):
            names = ", ".join(level["model"])
            return f"No model clearly beats the default (recall@{self.k} {own}). Too close to call: {names}."
        name, recall = others.iloc[0][["model", "recall"]]
        return (
            f"The default beats every other model on this log: recall@{self.k} is {own} "
            f"against {recall:.4f} for the next best, {name}."
        )

    def readable(self) -> pd.DataFrame:
        """The table as text, narrow enough for a terminal."""
        table = self.table

        def with_margin(name: str, sign: str = "") -> list[str]:
            pairs = zip(table[name], table[f"{name}_high"], strict=True)
            return [f"{mean:{sign}.4f} ±{high - mean:.4f}" for mean, high in pairs]

        return pd.DataFrame(
            {
                "Model": table["model"],
                f"Recall@{self.k}": with_margin("recall"),
                "vs default": ["", *with_margin("difference", "+")[1:]],
                f"NDCG@{self.k}": with_margin("ndcg"),
                "Coverage": table["coverage"].map("{:8.1%}".format),
                "Popularity": table["mean_popularity"].map("{:10,.0f}".format),
                "Fit (s)": table["fit_seconds"].map("{:7.1f}".format),
            }
        )

    def save_report(self, path: str | Path) -> None:
        """Write one self-contained HTML page, atomically. It shows a few users' ids and histories."""
        from gtnrec.report.compare import save

        save(self, path)


def compare(source: Any, k: int, quiet: bool, given: dict[str, Any]) -> Comparison:
    check_number("k", k, 1, LONGEST_LIST)
    voice = Voice(quiet)
    columns, job = plan(given, voice, RUN_OPTIONS)
    contenders = _contenders(given, job)  # before the limit, which holds only libraries that are loaded
    with job.running():
        log, summary = read_log(source, columns)
        voice.say(*summary.lines())
        check_compare_memory(log, [own_job for _, own_job in contenders.values()])
        holdout = holdout_for(log, job.run.seed, TEST_USERS)
        if holdout is None:
            raise InputError(
                f"This log is too small to compare models on: a test needs {LEAST_PAIRS} held-out pairs from "
                f"{LEAST_USERS} users who keep some history, and the whole log has {summary.pairs:,} pairs. "
                "Give a longer log. `fit` still works on this one."
            )
        setup = _setup(holdout, job)
        voice.say(*setup)
        _warm_up(contenders)
        shown = draw_users(holdout, job.run.seed)
        scores, seconds, findings, lists = {}, {}, {}, {}
        for name, (fit, own_job) in contenders.items():
            voice.say(f"Fitting {name}.")
            start = time.perf_counter()
            fitted = fit(holdout.train, own_job)
            seconds[name], findings[name] = time.perf_counter() - start, fitted.findings
            scores[name] = holdout.score(fitted.scorer.stream(holdout.users, k), k)
            lists[name] = fitted.scorer.top_k(holdout.users[shown], min(k, LISTED)).items
            del fitted  # two models need never be in memory together
    notes, samples = _notes(findings, holdout.train), draw_samples(holdout, shown, lists)
    access = Access.of(source, columns.item_names)
    return Comparison(tabulate(scores, seconds), int(k), notes, [*summary.lines(), *setup], samples, access)


def tabulate(scores: dict[str, Scores], seconds: dict[str, float]) -> pd.DataFrame:
    """Means over users with 95% intervals. `difference` is a model's recall less the default's, paired."""
    return pd.DataFrame(
        {
            "model": name,
            **_interval("recall", own.per_user["recall"]),
            **_interval("ndcg", own.per_user["ndcg"]),
            **_interval("difference", own.per_user["recall"] - scores[DEFAULT].per_user["recall"]),
            **own.exposure,
            "fit_seconds": seconds[name],
        }
        for name, own in scores.items()
    )


def _interval(name: str, values: np.ndarray) -> dict[str, float]:
    margin = special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return {
        name: values.mean(),
        f"{name}_low": values.mean() - margin,
        f"{name}_high": values.mean() + margin,
    }


def _contenders(given: dict[str, Any], job: Job) -> dict[str, Contender]:
    def fit_own(log: Interactions, job: Job) -> Fitted:
        model = fit_log(log, job)
        return Fitted(model.scorer, model.record)

    contenders: dict[str, Contender] = {
        name: (fit_own, plan(given | choice, job.voice)[1]) for name, choice in MODELS.items()
    }
    if find_spec("implicit"):
        from gtnrec.fitting.als import fit_als

        contenders[ALS] = fit_als, job
    return contenders


def _warm_up(contenders: dict[str, Contender]) -> None:
    """Compile and load every kernel on a toy log, so that no model's fit time includes that."""
    log = read_log(generate_shop(120))[0]
    for name, (fit, job) in contenders.items():
        if name != ALS:  # it comes compiled
            fit(log, Job(replace(job.run, effort="quick", clean=True), {"epochs": 1}, Voice(quiet=True)))


def _setup(holdout: Holdout, job: Job) -> list[str]:
    return [
        f"Held out {RULES[holdout.kind]}: {len(holdout.wanted.column):,} pairs of {len(holdout.users):,} "
        f"test users. Every model is fitted on the same {len(holdout.train.edge_item):,} training pairs.",
        f"Run with effort {job.run.effort}, seed {job.run.seed} and {counted(threads.count(), 'thread')}.",
    ]


def _notes(findings: dict[str, dict[str, Any]], train: Interactions) -> list[str]:
    notes = []
    if (covered := findings[EASE]["ease_items"]) < (items := np.count_nonzero(train.item_degree)):
        notes.append(f"EASE covers only the {covered:,} most popular of {items:,} items, to fit in memory.")
    if ALS not in findings:
        return [*notes, "ALS is left out. To include it, install the als extra: pip install 'gtnrec[als]'."]
    als = findings[ALS]
    tuning = (
        f"the best of {als['tried']} settings on validation. Its fit time includes that search"
        if als["tried"]
        else "untuned, because the training part is too small to validate on"
    )
    chosen = "{factors} factors, regularization {regularization:.4g} and alpha {alpha:.4g}".format(**als)
    return [*notes, f"ALS has {chosen}: {tuning}."]
