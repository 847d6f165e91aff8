"""`update`: add a slice of the log to a model, and forget users."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec import threads
from gtnrec.console import Voice
from gtnrec.data.filters import listed
from gtnrec.data.interactions import Interactions
from gtnrec.data.merge import merge, with_users
from gtnrec.data.read import read_like
from gtnrec.data.summary import counted
from gtnrec.errors import InputError
from gtnrec.recommender import Recommender
from gtnrec.settings import Columns, Run, options
from gtnrec.version import __version__

_UNTRAINED = "ease", "popularity"
# Beyond this growth since `fit`, its choices were made on too small a part of the log.
STALE_GROWTH = 1.5


def update(model: Recommender, source: Any, forget: Any, quiet: bool, given: dict[str, Any]) -> Recommender:
    voice, forget = Voice(quiet), [] if forget is None else listed(forget)
    if source is None and not forget:
        raise InputError("There is nothing to update. Give a new log, or a user to --forget.")
    given = {name: value for name, value in given.items() if value is not None}
    run = Run(**{name: given.pop(name) for name in ("threads", "device") if name in given})
    known = [setting.name for setting in options(Columns)]
    if unknown := sorted(set(given).difference(known)):
        raise InputError(
            f"There is no option {unknown[0]!r} here. The options are {', '.join(known)}, threads, device."
        )
    if source is None:
        return _forget(model, forget, voice)
    if model.parameters is None and model.record["model"] not in _UNTRAINED:
        raise InputError(
            f"A {model.record['model']} model cannot go on training. Run `fit` on the whole log."
        )
    with threads.limit(run.threads):
        new = _read(model, source, given, voice)
    if forget:
        model, new = _forget(model, forget, voice), with_users(new, _others(new, forget))
    log = merge(model.log, new)
    if (len(log), log.shape) == (len(model.log), model.log.shape):
        voice.say("The model already has every event of this log.")
        return replace(model, log=replace(model.log, item_names=log.item_names))
    return _refit(model, log, run, voice)


def _read(model: Recommender, source: Any, given: dict[str, Any], voice: Voice) -> Interactions:
    """The slice, with times and weights just where the model's log has them."""
    old, columns = model.log, dict(model.record["columns"])
    ids = {name: columns.pop(name) for name in ("user_col", "item_col") if name in columns}
    columns |= {f"{role}_col": "none" for role in ("time", "weight") if getattr(old, role) is None}
    new, summary = read_like(source, ids, columns | given)
    voice.say(*summary.lines())
    for role in ("time", "weight"):
        if getattr(old, role) is not None and getattr(new, role) is None:
            raise InputError(f"The model's log has {role}s and {summary.source} has none. Give --{role}-col.")
        if getattr(old, role) is None and getattr(new, role) is not None:
            raise InputError(f"The model's log has no {role}s, so an update cannot add them. Run `fit`.")
    return new


def _refit(model: Recommender, log: Interactions, run: Run, voice: Voice) -> Recommender:
    from gtnrec.fitting.entry import FITTERS, plan
    from gtnrec.fitting.warm import warm_fit

    start, record, old = time.perf_counter(), model.record, model.log
    chosen = {name: record[name] for name in ("model", "recipe", "effort", "seed")}
    job = plan(chosen | {"device": run.device, "threads": run.threads}, voice)[1]
    with job.running():
        fitted = FITTERS[job.run.model](log, job) if model.parameters is None else warm_fit(model, log, job)
    history = {
        "updates": record.get("updates", 0) + 1,
        "pairs_at_fit": record.get("pairs_at_fit", len(old.edge_item)),
    }
    added = (
        counted(after - before, noun)
        for noun, before, after in (
            ("event", len(old), len(log)),
            ("user", len(old.users), len(log.users)),
            ("item", len(old.items), len(log.items)),
        )
    )
    voice.say("Added {}, {} and {} in {:.1f} s.".format(*added, time.perf_counter() - start))
    for role in ("users", "items"):
        if getattr(log, role).ids.dtype == object != getattr(old, role).ids.dtype:
            voice.say(f"Some new {role} have ids that are not numbers, so all their ids are now text.")
    if "mix" in record and len(log.edge_item) > STALE_GROWTH * history["pairs_at_fit"]:
        voice.say(
            "The log has grown by over half since `fit` weighed the signals. A new fit would weigh them anew."
        )
    record = record | fitted.findings | history | {"gtnrec": __version__}
    return Recommender(log, fitted.scorer, record, fitted.parameters)


def _forget(model: Recommender, users: list[Any], voice: Voice) -> Recommender:
    kept = _others(model.log, users)
    log = with_users(model.log, kept)
    if not len(log):
        raise InputError("That would forget every user. Delete the model instead.")
    if absent := model.log.users.unknown(users):
        voice.say(f"Not in the model, so there was nothing to forget: {', '.join(map(str, absent))}.")
    voice.say(f"Forgot {counted(int(np.sum(~kept)), 'user')}.")
    parameters = model.parameters
    if parameters is not None:
        parameters = np.delete(parameters, np.flatnonzero(~kept), 0)
    # The summary of the log may quote a user's id.
    lines = [line for line in model.record.get("log", ()) if not line.startswith("The user id ")]
    return Recommender(
        log, model.scorer.select(np.flatnonzero(kept)), model.record | {"log": lines}, parameters
    )


def _others(log: Interactions, users: list[Any]) -> np.ndarray:
    return ~np.isin(np.arange(len(log.users)), log.users.rows(users))
