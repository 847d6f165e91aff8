"""`compare`: one split and one evaluator for the default model, its baselines and any given lists."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

from gtnrec.comparison.backtest import choose_test, parse_cut
from gtnrec.comparison.baselines import POPULARITY, Baseline, Baselines
from gtnrec.comparison.given_lists import given_lists
from gtnrec.comparison.result import DEFAULT, Comparison, by_group, tabulate
from gtnrec.comparison.samples import draw_samples, draw_users
from gtnrec.comparison.scoreboard import Scoreboard
from gtnrec.core import threads
from gtnrec.core.arguments import argument, options
from gtnrec.core.console import Console, counted
from gtnrec.core.errors import InputError
from gtnrec.evaluation.shop import generate_shop
from gtnrec.fitting.fit import checked, fit_log
from gtnrec.fitting.memory import check_fit_memory
from gtnrec.io.files import Access
from gtnrec.io.logs.read import read_log
from gtnrec.kernels.computing import computing
from gtnrec.ranking.scorer import Scorer
from gtnrec.settings import AutoOptions, CompareArguments, FitOptions

# Both are trained as the default's vectors are, so they differ only in their filter.
PLAIN = {"GTN (plain)": "gtn", "LightGCN (softmax)": "lightgcn"}
OWN_NAMES = (
    DEFAULT,
    *PLAIN,
    "EASE",
    "EASE with trend",
    POPULARITY,
    "Trending",
    "Buy again",
    "ALS",
    "ALS with trend",
)


def compare(arguments: CompareArguments) -> Comparison:
    console, k, include_seen = Console(arguments.quiet), arguments.k, arguments.include_seen
    cut, sources = None if arguments.cut is None else parse_cut(arguments.cut), _named(arguments.lists)
    default = checked(
        FitOptions(**{each.name: getattr(arguments, each.name) for each in options(AutoOptions)})
    )
    has_als = bool(find_spec("implicit") and import_module("gtnrec.comparison.als"))
    with computing(arguments.threads, console):  # its limit holds only libraries that are loaded by now
        log, summary = read_log(arguments.log, arguments)
        console.print(*summary.lines())
        for each in (default, FitOptions(model="ease")):
            check_fit_memory(log, each, "comparison")
        holdout, split = choose_test(log, cut, include_seen, arguments.seed)
        cores = counted(threads.count(), "thread")
        setup = split, f"Run with effort {default.effort}, seed {default.seed} and {cores}."
        console.print(*setup)
        given = {
            name: given_lists(name, source, holdout, summary.reading, k, include_seen)
            for name, source in sources.items()
        }
        _warm_up(default)
        test = Scoreboard(holdout, k, include_seen, draw_users(holdout, arguments.seed))
        baselines, seconds, notes = Baselines(holdout.train, default, include_seen), {}, []
        for model in _models(baselines, has_als):
            console.print(f"Fitted {model.name} in {model.seconds:.1f} s.")
            test.add(
                model.name, model.ranker, _for_new_users(model, baselines) if test.is_new.any() else None
            )
            seconds[model.name] = model.seconds
            notes += [model.note] if model.note else []
    for name, (items, note) in given.items():
        test.add_lists(name, iter([(slice(None), items)]))
        notes.append(note)
    if not has_als:
        notes.append("ALS is left out. To include it, install the als extra: pip install 'gtnrec[als]'.")
    return Comparison(
        tabulate(test.scores, seconds),
        by_group(test.scores, holdout.train.user_degree[holdout.users]),
        k,
        notes,
        [*summary.lines(), *setup],
        draw_samples(holdout, test.shown, test.samples),
        Access.of(arguments.log, *arguments.side_tables(), *sources.values()),
    )


def _models(baselines: Baselines, has_als: bool) -> Iterator[Baseline]:
    """One at a time, so that they need not all be in memory."""
    yield _default(baselines)
    for name, model in PLAIN.items():
        yield baselines.plain(name, model)
    yield from baselines.ease()
    yield baselines.popularity()
    if baselines.log.span[0] < baselines.log.span[1]:
        yield baselines.trending
    if baselines.include_seen:
        yield baselines.buy_again()
    if has_als:
        yield from baselines.als()


def _for_new_users(model: Baseline, baselines: Baselines) -> Scorer:
    """Only a backtest has such users. They get what is trending: the default's own list, or the tuned one."""
    if model.name == DEFAULT:
        return model.ranker.fallback("trending")
    return (model if model.name == POPULARITY else baselines.trending).ranker.scorer


def _default(baselines: Baselines) -> Baseline:
    start = time.perf_counter()
    ranker = fit_log(baselines.log, baselines.options).ranker()
    return Baseline(DEFAULT, ranker, time.perf_counter() - start)


def _named(lists: Mapping[str, object] | None) -> dict[str, object]:
    if not isinstance(lists, Mapping | None):
        raise InputError(f"{argument('lists')} takes a name for each table, as {{'current': 'lists.csv'}}.")
    named = {str(name): source for name, source in (lists or {}).items()}
    if taken := set(named) & set(OWN_NAMES):
        raise InputError(f"{argument('lists')}: the name {taken.pop()!r} is a baseline's. Choose another.")
    return named


def _warm_up(default: FitOptions) -> None:
    """Compile and load the kernels on a toy log, so that no model's fit time includes that."""
    log = read_log(generate_shop(120))[0]
    toy = replace(default, effort="quick", clean=True, epochs=1, quiet=True)
    fit_log(log, toy)
    Baselines(log, toy).plain("", "lightgcn")
