"""`compare`: one split and one evaluator for the default model and its baselines."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

from gtnrec.comparison.result import DEFAULT, Comparison, tabulate
from gtnrec.comparison.samples import LISTED, draw_samples, draw_users
from gtnrec.core import threads
from gtnrec.core.arguments import options
from gtnrec.core.console import Console, counted
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.evaluation.holdout import Holdout
from gtnrec.evaluation.shop import generate_shop
from gtnrec.evaluation.splits import RULES
from gtnrec.fitting.defaults import LEAST_PAIRS, LEAST_USERS
from gtnrec.fitting.fit import checked, fit_log
from gtnrec.fitting.memory import check_fit_memory
from gtnrec.fitting.validation import hold_out
from gtnrec.io.files import Access
from gtnrec.io.logs.read import read_log
from gtnrec.kernels.devices import computing
from gtnrec.ranking.request import Ids, Request
from gtnrec.settings import AutoOptions, CompareArguments, FitOptions
from gtnrec.state.model_state import ModelState

TEST_USERS = 10_000
ALS = "ALS"
CONTENDERS: dict[str, dict[str, Any]] = {
    DEFAULT: {"model": "gtn", "recipe": "auto"},
    "GTN (plain)": {"model": "gtn", "recipe": "softmax"},
    # Plain GTN's recipe, so that the two differ only in their filter.
    "LightGCN (softmax)": {"model": "lightgcn", "recipe": "softmax"},
    "EASE": {"model": "ease"},
    "Popularity": {"model": "popularity"},
}
Fitter = Callable[[Interactions], ModelState]


def compare(arguments: CompareArguments) -> Comparison:
    console, k = Console(arguments.quiet), arguments.k
    shared = {each.name: getattr(arguments, each.name) for each in options(AutoOptions)}
    own = {name: checked(FitOptions(**shared, **choice)) for name, choice in CONTENDERS.items()}
    fitters = _fitters(own, arguments.seed)  # before the limit, which holds only libraries that are loaded
    with computing(arguments.threads, console):
        log, summary = read_log(arguments.log, arguments)
        console.print(*summary.lines())
        for each in own.values():
            check_fit_memory(log, each, "comparison")
        holdout = hold_out(log, arguments.seed, TEST_USERS)
        if holdout is None:
            raise InputError(
                f"This log is too small to compare models on: a test needs {LEAST_PAIRS} held-out pairs from "
                f"{LEAST_USERS} users who keep some history, and the whole log has {summary.pairs:,} pairs. "
                "Give a longer log. `fit` still works on this one."
            )
        setup = _setup(holdout, arguments)
        console.print(*setup)
        _warm_up(list(own.values()))
        shown = draw_users(holdout, arguments.seed)
        request = Request(Ids.of_rows(log.users, holdout.users), k)
        scores, seconds, lists, notes = {}, {}, {}, []
        for name, fit in fitters.items():
            console.print(f"Fitting {name}.")
            start = time.perf_counter()
            state = fit(holdout.train)
            seconds[name] = time.perf_counter() - start
            ranker = state.ranker()
            scores[name] = ranker.score(request, holdout)
            lists[name] = ranker.lists(replace(request, k=min(k, LISTED)).select(shown)).items
            if "caveat" in state.report:
                notes.append(state.report["caveat"])
            del state, ranker  # two models need never be in memory together
    if ALS not in fitters:
        notes.append("ALS is left out. To include it, install the als extra: pip install 'gtnrec[als]'.")
    samples, access = draw_samples(holdout, shown, lists), Access.of(arguments.log, *arguments.side_tables())
    return Comparison(tabulate(scores, seconds), k, notes, [*summary.lines(), *setup], samples, access)


def _fitters(own: dict[str, FitOptions], seed: int) -> dict[str, Fitter]:
    fitters: dict[str, Fitter] = {name: partial(fit_log, options=each) for name, each in own.items()}
    if find_spec("implicit"):
        from gtnrec.comparison.als import fit_als

        fitters[ALS] = partial(fit_als, seed=seed)
    return fitters


def _warm_up(own: list[FitOptions]) -> None:
    """Compile and load every kernel on a toy log, so that no model's fit time includes that."""
    log = read_log(generate_shop(120))[0]
    for each in own:
        fit_log(log, replace(each, effort="quick", clean=True, epochs=1, quiet=True))


def _setup(holdout: Holdout, given: AutoOptions) -> list[str]:
    return [
        f"Held out {RULES[holdout.kind]}: {len(holdout.wanted.column):,} pairs of {len(holdout.users):,} "
        f"test users. Every model is fitted on the same {len(holdout.train.edge_item):,} training pairs.",
        f"Run with effort {given.effort}, seed {given.seed} and {counted(threads.count(), 'thread')}.",
    ]
