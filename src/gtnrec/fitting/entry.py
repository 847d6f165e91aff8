"""`fit`: sort the options, read the log, run the recipe, and say what happened."""

import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gtnrec.console import Voice
from gtnrec.data.interactions import Interactions
from gtnrec.data.merge import digest, with_withdrawn
from gtnrec.data.read import read_log
from gtnrec.errors import InputError
from gtnrec.files import Access
from gtnrec.fitting.auto import fit_auto
from gtnrec.fitting.baselines import fit_ease, fit_popularity
from gtnrec.fitting.device import choose_device
from gtnrec.fitting.embedding import fit_plain
from gtnrec.fitting.features import with_features
from gtnrec.fitting.job import Job
from gtnrec.fitting.memory import check_fit_memory
from gtnrec.fitting.summary import closing_lines
from gtnrec.models import MODELS
from gtnrec.recommender import Recommender
from gtnrec.settings import Columns, Extras, Run, Training, check_names, options
from gtnrec.training import cluster
from gtnrec.training.checkpoints import discard
from gtnrec.version import __version__

# The recipes that each model takes, its default first.
RECIPES: dict[str, tuple[str, ...]] = {"gtn": ("auto", "softmax", "bpr")}
RECIPES |= dict.fromkeys(("lightgcn", "mf"), ("bpr", "auto", "softmax"))
RECIPES |= dict.fromkeys(("gcmc", "ngcf", "dgcf"), ("bpr",))
FITTERS = {
    "auto": fit_auto,
    "softmax": fit_plain,
    "bpr": fit_plain,
    "multvae": fit_plain,
    "ease": fit_ease,
    "popularity": fit_popularity,
}


def fit(source: Any, quiet: bool, given: dict[str, Any], output: Path | None = None) -> Recommender:
    """Checkpoints last until the model is whole, and saved if there is an `output`."""
    columns, job = plan(given, Voice(quiet))
    for name in ("effort", "clean"):
        if given.get(name) is not None and job.run.recipe != "auto":
            job.voice.say(f"--{name} has no effect here: only --recipe auto uses it.")
    with job.running():
        log, summary = read_log(source, columns)
        job.voice.say(*summary.lines())
        slices = [digest(with_withdrawn(log))] if log.time is None else []
        log, features = with_features(log, job.extras, summary, job.voice)
        check_fit_memory(log, job)
        # Tables given as frames must not travel to other processes with the job.
        extras = replace(job.extras, item_features=None, user_features=None)
        model = fit_log(log, replace(job, features=features, extras=extras))
    sources = source, columns.item_names, columns.exclude, job.extras.item_features, job.extras.user_features
    model = replace(model, reading=summary.reading, slices=slices, access=Access.of(*sources))
    model.record["columns"] = summary.reading.options
    model.record["log"] = summary.lines()
    if features:
        model.record["features"] = [table.note for table in features]
    job.voice.say(*closing_lines(model.info()))
    if output is not None:
        model.save(output)
    if job.extras.checkpoint is not None:
        cluster.everywhere(discard, [Path(job.extras.checkpoint)] * cluster.size())
    return model


def plan(given: dict[str, Any], voice: Voice, only: tuple[str, ...] = ()) -> tuple[Columns, Job]:
    """Check every option before any work is done. `only` limits those that are not about columns."""
    groups = [[setting.name for setting in options(kind)] for kind in (Columns, Run, Training, Extras)]
    known = [*groups[0], *(only or groups[1] + groups[2] + groups[3])]
    check_names(given, known)
    columns, chosen, overrides, extras = (
        {n: given[n] for n in names if given.get(n) is not None} for names in groups
    )
    run = Run(**chosen)
    checked = Training(**overrides)
    overrides = {name: getattr(checked, name) for name in overrides}
    choose_device(run.device)
    recipes = RECIPES.get(run.model, ())
    if run.recipe not in (None, *recipes):
        takes = f"only --recipe {recipes[0]}" if recipes else "no --recipe"
        raise InputError(f"--model {run.model} takes {takes}.")
    if overrides and run.model not in MODELS:
        name = next(iter(overrides)).replace("_", "-")
        raise InputError(f"--model {run.model} trains no embeddings, so it takes no --{name}.")
    if overrides.get("ssl") and run.model not in ("gtn", "lightgcn"):
        raise InputError("--ssl is for --model gtn and lightgcn.")
    if extras.keys() & {"item_features", "user_features"} and run.model not in ("gtn", "lightgcn", "mf"):
        raise InputError("--item-features and --user-features are for --model gtn, lightgcn and mf.")
    run = replace(run, recipe=run.recipe or next(iter(recipes), None))
    return Columns(**columns), Job(run, overrides, voice, Extras(**extras))


def fit_log(log: Interactions, job: Job) -> Recommender:
    start = time.perf_counter()
    fitted = FITTERS[job.run.recipe or job.run.model](log, job)
    record = {name: value for name, value in asdict(job.run).items() if name not in ("threads", "device")}
    record |= fitted.findings | {"seconds": time.perf_counter() - start, "gtnrec": __version__}
    return Recommender(log, fitted.scorer, record, fitted.parameters, fitted.trust)
