"""`update`: add a slice of the log to a model, forget users, and exclude items."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec import threads
from gtnrec.console import Voice
from gtnrec.data.filters import listed
from gtnrec.data.interactions import Interactions
from gtnrec.data.merge import digest, merge, tells_repeats
from gtnrec.data.read import read_excluded, read_slice
from gtnrec.data.reading import Reading
from gtnrec.data.summary import NoUsableRows, counted, some_of
from gtnrec.errors import InputError
from gtnrec.files import Access
from gtnrec.recommender import Recommender
from gtnrec.removal import exclude_items, forget_users
from gtnrec.settings import Columns, Run, check_names, options
from gtnrec.version import __version__

_UNTRAINED = "ease", "popularity"
# Beyond this growth since `fit`, its choices were made on too small a part of the log.
STALE_GROWTH = 1.5


def update(model: Recommender, source: Any, forget: Any, quiet: bool, given: dict[str, Any]) -> Recommender:
    voice, forget = Voice(quiet), [] if forget is None else listed(forget)
    given = {name: value for name, value in given.items() if value is not None}
    check_names(given, [*(setting.name for setting in options(Columns)), "threads", "device"])
    run = Run(**{name: given.pop(name) for name in ("threads", "device") if name in given})
    columns = Columns(**given)
    if source is None and not forget and columns.exclude is None:
        raise InputError(
            "There is nothing to update. Give a new log, a user to --forget or items to --exclude."
        )
    can_refit = model.parameters is not None or model.record["model"] in _UNTRAINED
    if source is not None and not can_refit:
        raise InputError(
            f"A {model.record['model']} model cannot go on training. Run `fit` on the whole log."
        )

    access = model.access & Access.of(source, columns.item_names, columns.exclude)
    model = replace(model, access=access, files_seen=dict(model.files_seen), is_update=True)
    with threads.limit(run.threads):
        if source is None:
            excluded = read_excluded(columns.exclude, model.log, model.reading)
            new, reading = None, replace(model.reading, excluded=excluded)
        else:
            new, reading = _read(model, source, columns, voice)
    if forget:
        model = _forget(model, forget, new, voice)
    items_before = len(model.log.items)
    model = exclude_items(replace(model, reading=reading))
    if removed := items_before - len(model.log.items):
        voice.say(f"Took {counted(removed, 'item')} out of the model.")

    log = model.log
    if new is not None:
        log, slices = _merged(model, new, voice)
        model = replace(model, slices=slices)
    if _same_likes(log, model.log) and not (removed and can_refit):
        return replace(model, log=replace(model.log, item_names=log.item_names, withdrawn=log.withdrawn))
    return _refit(model, log, run, voice)


def _read(
    model: Recommender, source: Any, columns: Columns, voice: Voice
) -> tuple[Interactions | None, Reading]:
    """The slice's events, with times and weights just where the model's log has them. None if it has none."""
    old, earlier = model.log, model.reading
    # A weight is the product of two columns, so a slice that lacked either would weigh its rows differently.
    settled: dict[str, Any] = {name: earlier.options.get(name) for name in ("weight_col", "event_col")}
    settled |= {f"{role}_col": "none" for role in ("time", "weight") if getattr(old, role) is None}
    columns = replace(
        columns, **{name: value for name, value in settled.items() if getattr(columns, name) is None}
    )
    try:
        new, summary = read_slice(source, columns, earlier, old)
    except NoUsableRows as error:
        Voice().say(f"{error} It adds nothing to the model.")  # even if quiet, as the export may have failed
        return None, replace(earlier, excluded=read_excluded(columns.exclude, old, earlier))
    voice.say(*summary.lines())
    for role in ("time", "weight"):
        if getattr(old, role) is not None and getattr(new, role) is None:
            raise InputError(f"The model's log has {role}s and {summary.source} has none. Give --{role}-col.")
        if getattr(old, role) is None and getattr(new, role) is not None:
            raise InputError(f"The model's log has no {role}s, so an update cannot add them. Run `fit`.")
    return new, earlier.extended(summary.reading)


def _forget(model: Recommender, users: list[Any], new: Interactions | None, voice: Voice) -> Recommender:
    logs = [log for log in (model.log, model.log.withdrawn, new) if log is not None]
    absent = users
    for log in logs:
        absent = log.users.unknown(absent)
    if absent:  # a mistyped id must never pass for an erasure, so `quiet` does not silence this
        Voice().say(f"Not in the model, so there was nothing to forget: {some_of(absent, 100)}.")
    model = forget_users(model, users)
    voice.say(f"Forgot {counted(len(users) - len(absent), 'user')}.")
    return replace(model, forgotten=model.forgotten.adding(users, *logs))


def _merged(model: Recommender, new: Interactions, voice: Voice) -> tuple[Interactions, list[str]]:
    """The model's log with the slice's events, and the digests of the slices that it then has."""
    old, slices, events = model.log, model.slices, model.forgotten.removed_from(new)
    if len(events) < len(new):
        voice.say(f"Left out {counted(len(new) - len(events), 'old event')} of forgotten users.")
    log = merge(old, events)
    # Without times or orders, a repeat looks just like an event that was sent twice. So every event counts,
    # unless the slice is one that the model has had, or a fresh export of the whole log.
    if not (tells_repeats(old) and tells_repeats(events)) and (name := digest(new)) not in slices:
        shared = _event_count(old) + len(events) - _event_count(log)
        if 0 < shared < _event_count(old):
            log = merge(old, events, overlapping=False)
            voice.say(f"The log has no times, so {counted(shared, 'event')} of known pairs count as repeats.")
        slices = [*slices, name]
    if _event_count(log) == _event_count(old) and log.shape == old.shape:
        voice.say("The model already has every event of this log.")
    return log, slices


def _event_count(log: Interactions) -> int:
    return len(log) + (0 if log.withdrawn is None else len(log.withdrawn))


def _same_likes(log: Interactions, old: Interactions) -> bool:
    return (
        log.shape == old.shape and np.array_equal(log.user, old.user) and np.array_equal(log.item, old.item)
    )


def _refit(model: Recommender, log: Interactions, run: Run, voice: Voice) -> Recommender:
    from gtnrec.fitting.entry import FITTERS, plan
    from gtnrec.fitting.memory import check_update_memory
    from gtnrec.fitting.warm import warm_fit

    if not len(log):
        raise InputError("That would undo every purchase that the model has.")
    start, record, old = time.perf_counter(), model.record, model.log
    chosen = {name: record[name] for name in ("model", "recipe", "effort", "seed")}
    job = plan(chosen | {"device": run.device, "threads": run.threads}, voice)[1]
    check_update_memory(model, log, job)
    with job.running():
        fitted = FITTERS[job.run.model](log, job) if model.parameters is None else warm_fit(model, log, job)
    history = {
        "updates": record.get("updates", 0) + 1,
        "pairs_at_fit": record.get("pairs_at_fit", len(old.edge_item)),
    }
    added = (
        counted(after - before, noun)
        for noun, before, after in (
            ("event", _event_count(old), _event_count(log)),
            ("user", len(old.users), len(log.users)),
            ("item", len(old.items), len(log.items)),
        )
    )
    voice.say("Added {}, {} and {} in {:.1f} s.".format(*added, time.perf_counter() - start))
    for role in ("users", "items"):
        was_text, is_text = (getattr(each, role).ids.dtype == object for each in (old, log))
        if is_text and not was_text:
            voice.say(f"Some new {role} have ids that are not numbers, so all their ids are now text.")
    if "mix" in record and len(log.edge_item) > STALE_GROWTH * history["pairs_at_fit"]:
        voice.say(
            "The log has grown by over half since `fit` weighed the signals. A new fit would weigh them anew."
        )
    record = record | fitted.findings | history | {"gtnrec": __version__}
    return replace(
        model,
        log=log,
        scorer=fitted.scorer,
        record=record,
        parameters=fitted.parameters,
        trust=fitted.trust,
    )
