"""The test of `compare`: a split as validation makes it, or all that happened from a date on."""

from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.core.merge import with_withdrawn
from gtnrec.core.negatives import settle
from gtnrec.evaluation.holdout import Holdout
from gtnrec.evaluation.splits import RULES, TIME_SHARE, cut_at, cut_leaving
from gtnrec.fitting.defaults import LEAST_PAIRS, LEAST_USERS
from gtnrec.fitting.validation import hold_out, is_enough

TEST_USERS = 10_000


def parse_cut(text: str) -> int:
    """Microseconds since 1970. Like the log's times, one with no offset is taken as UTC."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.strip())
        moment = moment if moment.tzinfo is None else moment.astimezone(UTC).replace(tzinfo=None)
        return int(np.datetime64(moment, "us").astype(np.int64))
    raise InputError(
        f"{argument('cut')} takes a date such as 2024-11-01 or '2024-11-01 18:00', not {text!r}."
    )


def choose_test(log: Interactions, cut: int | None, include_seen: bool, seed: int) -> tuple[Holdout, str]:
    """The holdout, and a description of it."""
    if cut is None and not include_seen:
        holdout = hold_out(log, seed, TEST_USERS)
        if holdout is None:
            raise InputError(
                f"This log is too small to compare models on: a test needs {LEAST_PAIRS} held-out pairs from "
                f"{LEAST_USERS} users who keep some history, and the whole log has "
                f"{len(log.edge_item):,} pairs. Give a longer log. `fit` still works on this one."
            )
        rule = "Only items that are new to a user count, and only users and items that training knows."
        return holdout, f"Held out {RULES[holdout.kind]}: {_sizes(holdout)} {rule}"

    if log.time is None:
        raise InputError(f"{argument('include_seen' if cut is None else 'cut')} needs a log with times.")
    cut = cut_leaving(log.time, TIME_SHARE) if cut is None else cut
    holdout = _from_cut(log, cut, include_seen, seed)
    if not len(holdout.train) or not is_enough(holdout.wanted):
        raise InputError(
            f"A cut at {_date(cut)} leaves too little: a backtest needs events before it, and "
            f"{LEAST_PAIRS} pairs of {LEAST_USERS} users after it. "
            f"The log runs from {_date(log.time.min())} to {_date(log.time.max())}."
        )
    rule = "Repeats count." if include_seen else "Only items that are new to a user count."
    unsold = np.mean(holdout.train.item_degree[holdout.wanted.column] == 0)
    return holdout, (
        f"Held out the events from {_date(cut)} on: {_sizes(holdout)} {rule} "
        f"{unsold:.1%} of the test pairs have an item with no sales before the cut, which no model lists."
    )


def _from_cut(log: Interactions, cut: int, include_seen: bool, seed: int) -> Holdout:
    """A purchase that was returned only after the cut still stood at the cut, so training has it."""
    events = with_withdrawn(log)
    train, later = settle(cut_at(events, cut)[0]), cut_at(log, cut)[1]
    if log.withdrawn is not None:
        train, later = (each.renumbered(events.users, events.items).sorted() for each in (train, later))
    wanted = later.edges
    if not include_seen:
        wanted = wanted.keep(~train.edges.holds(later.edge_user, later.edge_item))
    users = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(wanted.lengths()))[:TEST_USERS])
    return Holdout(train, users, wanted.select(users), "time")


def _sizes(holdout: Holdout) -> str:
    return (
        f"{len(holdout.wanted.column):,} pairs of {len(holdout.users):,} test users. "
        f"Every model is fitted on the same {len(holdout.train.edge_item):,} training pairs."
    )


def _date(time: int) -> str:
    return (
        str(np.datetime64(int(time), "us").astype("datetime64[s]"))
        .replace("T", " ")
        .removesuffix(" 00:00:00")
    )
