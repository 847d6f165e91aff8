"""`fit`: sort the options, read the log, run the recipe, and say what happened."""

import time
from dataclasses import asdict, replace
from typing import Any

from gtnrec import threads
from gtnrec.console import Voice
from gtnrec.data.interactions import Interactions
from gtnrec.data.read import read_log
from gtnrec.errors import InputError
from gtnrec.fitting.auto import fit_auto
from gtnrec.fitting.baselines import fit_ease, fit_popularity
from gtnrec.fitting.embedding import choose_device, fit_plain
from gtnrec.fitting.job import Job
from gtnrec.fitting.summary import closing_lines
from gtnrec.recommender import Recommender
from gtnrec.settings import Columns, Run, Training, options
from gtnrec.version import __version__

DEFAULT_RECIPES = {"gtn": "auto", "lightgcn": "bpr", "mf": "bpr"}
FITTERS = {
    "auto": fit_auto,
    "softmax": fit_plain,
    "bpr": fit_plain,
    "ease": fit_ease,
    "popularity": fit_popularity,
}
# How the training log was read is the first guess at how to read a test file.
_REMEMBERED_COLUMNS = "user_col", "item_col", "weight_col", "event_col", "event_weights"


def fit(source: Any, quiet: bool, given: dict[str, Any]) -> Recommender:
    columns, job = plan(given, Voice(quiet))
    with threads.limit(job.run.threads):
        log, summary = read_log(source, columns)
        job.voice.say(*summary.lines())
        model = fit_log(log, job)
    model.record["columns"] = {
        name: value for name in _REMEMBERED_COLUMNS if (value := getattr(columns, name))
    }
    model.record["log"] = summary.lines()
    job.voice.say(*closing_lines(model.info()))
    return model


def plan(given: dict[str, Any], voice: Voice, only: tuple[str, ...] = ()) -> tuple[Columns, Job]:
    """Check every option before any work is done. `only` limits those that are not about columns."""
    groups = [[setting.name for setting in options(kind)] for kind in (Columns, Run, Training)]
    known = [*groups[0], *(only or groups[1] + groups[2])]
    if unknown := sorted(set(given).difference(known)):
        raise InputError(f"There is no option {unknown[0]!r} here. The options are {', '.join(known)}.")
    columns, chosen, overrides = (
        {n: given[n] for n in names if given.get(n) is not None} for names in groups
    )
    run = Run(**chosen)
    Training(**overrides)
    choose_device(run.device)
    if run.model in DEFAULT_RECIPES:
        run = replace(run, recipe=run.recipe or DEFAULT_RECIPES[run.model])
    elif run.recipe or overrides:
        name = "recipe" if run.recipe else next(iter(overrides)).replace("_", "-")
        raise InputError(f"--model {run.model} trains no embeddings, so it takes no --{name}.")
    return Columns(**columns), Job(run, overrides, voice)


def fit_log(log: Interactions, job: Job) -> Recommender:
    start = time.perf_counter()
    fitted = FITTERS[job.run.recipe or job.run.model](log, job)
    record = {name: value for name, value in asdict(job.run).items() if name not in ("threads", "device")}
    record |= fitted.findings | {"seconds": time.perf_counter() - start, "gtnrec": __version__}
    return Recommender(log, fitted.scorer, record | {"columns": {}}, fitted.parameters)
