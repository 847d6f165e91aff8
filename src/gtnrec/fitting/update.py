"""`update`: add a slice of the log to a model, change its catalogue, forget users and exclude items.

Only a slice needs training, so torch is loaded only for a refresh.
"""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.core import threads
from gtnrec.core.arguments import argument
from gtnrec.core.catalogue import Catalogue
from gtnrec.core.console import Console, counted, some_of
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.merge import digest, merge, tells_repeats
from gtnrec.core.vocabulary import id_list
from gtnrec.fitting.catalogue import with_catalogue, without_idle_items
from gtnrec.io.files import Access
from gtnrec.io.logs.read import read_excluded, read_slice
from gtnrec.io.logs.reading import Reading
from gtnrec.io.logs.summary import NoUsableRows
from gtnrec.models.specs import MODELS
from gtnrec.recommender import Recommender
from gtnrec.settings import Columns, FitOptions, Running, UpdateArguments
from gtnrec.state.model_state import ModelState
from gtnrec.state.removal import exclude_items, forget_users

# Beyond this growth since `fit`, its choices were made on too small a part of the log.
STALE_GROWTH = 1.5


def update(arguments: UpdateArguments) -> Recommender:
    model = arguments.model
    if not isinstance(model, Recommender):
        raise InputError(
            f"{argument('model')} must be what `fit` or `load` returned, not a {type(model).__name__}."
        )
    state = _updated(model.state, arguments, Console(arguments.quiet))
    access = model.access & Access.of(arguments.log, *arguments.side_tables(), arguments.item_features)
    return Recommender(state, access, dict(model.files_seen), is_update=True, mapped=model.mapped)


def _updated(state: ModelState, arguments: UpdateArguments, console: Console) -> ModelState:
    source, can_update = arguments.log, MODELS[state.settings.model].can_update
    forget = [] if arguments.forget is None else id_list(arguments.forget)
    if source is None and not forget and arguments.exclude is None and arguments.item_features is None:
        raise InputError(
            f"There is nothing to update. Give a new log, {argument('item_features')}, "
            f"a user to {argument('forget')} "
            f"or items to {argument('exclude')}."
        )
    if source is not None and not can_update:
        raise InputError(f"A {state.settings.model} model cannot go on training. Run `fit` on the whole log.")

    with threads.limit(arguments.threads):
        if source is None:
            excluded = read_excluded(arguments.exclude, state.log, state.reading)
            new, reading = None, replace(state.reading, excluded=excluded)
        else:
            new, reading = _read(state, source, arguments, console)
    if forget:
        state = _forget(state, forget, new, console)
    items_before = len(state.log.items)
    state = exclude_items(replace(state, reading=reading))
    if removed := items_before - len(state.log.items):
        console.print(f"Took {counted(removed, 'item')} out of the model.")

    log, catalogue = state.log, _catalogue(state, arguments.item_features, console)
    if new is not None:
        log, slices = _merged(state, new, console)
        state = replace(state, slices=slices)
    if _same_likes(log, state.log) and not (removed and can_update):
        state = replace(state, log=replace(state.log, item_names=log.item_names, withdrawn=log.withdrawn))
        with threads.limit(arguments.threads):
            return state if arguments.item_features is None else with_catalogue(state, catalogue)
    return _refreshed(state, log, catalogue, arguments, console)


def _catalogue(state: ModelState, source: Any, console: Console) -> Catalogue:
    """The model's catalogue, with the changes in `source`."""
    if source is None:
        return state.catalogue
    from gtnrec.io.logs.features import read_features, without_unwanted

    features, changes = read_features(source, "item", state.reading, state.catalogue)
    changes = without_unwanted(changes, state.reading)
    added = state.log.items.unknown(changes.ids.tolist())
    console.print(f"{features.note} New to the model: {some_of(added, 5) or 'none'}.")
    return state.catalogue.updated(changes)


def _read(
    state: ModelState, source: Any, columns: Columns, console: Console
) -> tuple[Interactions | None, Reading]:
    """The slice's events, with times and weights just where the model's log has them. None if it has none."""
    old, earlier = state.log, state.reading
    # A weight is the product of two columns, so a slice that lacked either would weigh its rows differently.
    settled: dict[str, Any] = {name: earlier.options.get(name) for name in ("weight_col", "event_col")}
    settled |= {f"{role}_col": "none" for role in ("time", "weight") if getattr(old, role) is None}
    columns = replace(
        columns, **{name: value for name, value in settled.items() if getattr(columns, name) is None}
    )
    try:
        new, summary = read_slice(source, columns, earlier, old)
    except NoUsableRows as error:
        Console().print(
            f"{error} It adds nothing to the model."
        )  # even if quiet, as the export may have failed
        return None, replace(earlier, excluded=read_excluded(columns.exclude, old, earlier))
    console.print(*summary.lines())
    for role in ("time", "weight"):
        if getattr(old, role) is not None and getattr(new, role) is None:
            option = argument(f"{role}_col")
            raise InputError(f"The model's log has {role}s and {summary.source} has none. Give {option}.")
        if getattr(old, role) is None and getattr(new, role) is not None:
            raise InputError(f"The model's log has no {role}s, so an update cannot add them. Run `fit`.")
    return new, earlier.extended(summary.reading)


def _forget(state: ModelState, users: list[Any], new: Interactions | None, console: Console) -> ModelState:
    logs = [log for log in (state.log, state.log.withdrawn, new) if log is not None]
    absent = users
    for log in logs:
        absent = log.users.unknown(absent)
    if absent:  # a mistyped id must never pass for an erasure, so `quiet` does not silence this
        Console().print(f"Not in the model, so there was nothing to forget: {some_of(absent, 100)}.")
    state = forget_users(state, users)
    console.print(f"Forgot {counted(len(users) - len(absent), 'user')}.")
    return replace(state, forgotten=state.forgotten.adding(users, *logs))


def _merged(state: ModelState, new: Interactions, console: Console) -> tuple[Interactions, list[str]]:
    """The model's log with the slice's events, and the digests of the slices that it then has."""
    old, slices, events = state.log, state.slices, state.forgotten.removed_from(new)
    if len(events) < len(new):
        console.print(f"Left out {counted(len(new) - len(events), 'old event')} of forgotten users.")
    log = merge(old, events)
    # Without times or orders, a repeat looks just like an event that was sent twice. So every event counts,
    # unless the slice is one that the model has had, or a fresh export of the whole log.
    if not (tells_repeats(old) and tells_repeats(events)) and (name := digest(new)) not in slices:
        shared = _event_count(old) + len(events) - _event_count(log)
        if 0 < shared < _event_count(old):
            log = merge(old, events, overlapping=False)
            console.print(
                f"The log has no times, so {counted(shared, 'event')} of known pairs count as repeats."
            )
        slices = [*slices, name]
    if _event_count(log) == _event_count(old) and log.shape == old.shape:
        console.print("The model already has every event of this log.")
    return log, slices


def _event_count(log: Interactions) -> int:
    return len(log) + (0 if log.withdrawn is None else len(log.withdrawn))


def _same_likes(log: Interactions, old: Interactions) -> bool:
    return (
        log.shape == old.shape and np.array_equal(log.user, old.user) and np.array_equal(log.item, old.item)
    )


def _refreshed(
    state: ModelState, log: Interactions, catalogue: Catalogue, running: Running, console: Console
) -> ModelState:
    """The model with its signals built from `log`."""
    from gtnrec.fitting.device import device_for
    from gtnrec.fitting.memory import check_update_memory
    from gtnrec.fitting.refresh import refresh
    from gtnrec.kernels.computing import computing
    from gtnrec.models.training.trainer import Trainer

    if not len(log):
        raise InputError("That would undo every purchase that the model has.")
    start, settings = time.perf_counter(), state.settings
    chosen: dict[str, Any] = {name: getattr(settings, name) for name in ("model", "recipe", "effort")}
    options = FitOptions(**chosen, device=running.device, quiet=running.quiet)
    trained = without_idle_items(log, state)
    check_update_memory(state, trained, options)
    with computing(running.threads, console):
        trainer = Trainer(
            MODELS[settings.model], settings.seed, device_for(trained, options, settings.training), console
        )
        new = refresh(state, trained, trainer, catalogue).compile(settings)
        new = with_catalogue(new, catalogue, is_built_with_it=True)
    _tell_changes(state, log, time.perf_counter() - start, console)
    return replace(
        new,
        reading=state.reading,
        forgotten=state.forgotten,
        slices=state.slices,
        pairs_at_fit=state.pairs_at_fit,
        updates=state.updates + 1,
        report=state.report | new.report,
    )


def _tell_changes(state: ModelState, log: Interactions, seconds: float, console: Console) -> None:
    old = state.log
    events = counted(_event_count(log) - _event_count(old), "event")
    users = counted(len(log.users) - len(old.users), "user")
    items = counted(len(log.items) - len(old.items), "item")
    console.print(f"Added {events}, {users} and {items} in {seconds:.1f} s.")
    for role in ("users", "items"):
        was_text, is_text = (getattr(each, role).ids.dtype == object for each in (old, log))
        if is_text and not was_text:
            console.print(f"Some new {role} have ids that are not numbers, so all their ids are now text.")
    if state.settings.recipe == "auto" and len(log.edge_item) > STALE_GROWTH * state.pairs_at_fit:
        console.print(
            "The log has grown by over half since `fit` weighed the signals. A new fit would weigh them anew."
        )
