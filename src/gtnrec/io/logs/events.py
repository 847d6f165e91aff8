"""From a table and its chosen columns to sorted events, with every row either used or counted.

The chosen columns are copied once to `raw`. The view `usable` has its rows that lack nothing, `weighed` has
those of them with no quantity or status against them, and `events` has all rows with times, weights and units
as numbers. In each, `reason` is 0 or says why a row is no like.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.core.arguments import argument
from gtnrec.core.errors import InputError
from gtnrec.core.interactions import Interactions
from gtnrec.io.logs import orders
from gtnrec.io.logs.columns import Choice
from gtnrec.io.logs.ids import id_hints, number_ids
from gtnrec.io.logs.names import commonest_names
from gtnrec.io.logs.raw import copy_raw
from gtnrec.io.logs.reading import Reading
from gtnrec.io.logs.statuses import Verdict
from gtnrec.io.logs.summary import Summary
from gtnrec.io.logs.times import time_sql, unreadable
from gtnrec.io.logs.weights import parse_event_weights, weigh
from gtnrec.io.tables.database import Parsed, literal
from gtnrec.io.tables.headers import CLOCK, all_like
from gtnrec.io.tables.table import Table
from gtnrec.settings import Columns

BOM = "\ufeff"
_LABELS = {"clock": "time of day", "name": "item name"}


def read_events(
    table: Table, choice: Choice, columns: Columns, earlier: Reading, is_first: bool, with_rows: bool
) -> tuple[Interactions, Summary]:
    """The likes and the negative events. The summary counts the latter among the rows left out."""
    table = replace(table, names=choice.names or table.names)
    if columns.event_weights and not choice.events_weigh:
        raise InputError(
            f"{argument('event_weights')} needs {argument('event_col')}, the column of event types."
        )
    raw = copy_raw(table, choice, columns, earlier, is_first)
    db, roles, rows, hints = table.db, raw.roles, raw.rows, [*table.notes, *choice.hints, *raw.notes]
    lacks = _judge_rows(table, roles, choice.events_weigh, raw.unmet, raw.against)
    if not db.row("FROM usable LIMIT 1"):
        raise Summary(table.label, rows, _left_out(table, "judged", lacks)).nothing_left()

    event_weights = earlier.event_weights | parse_event_weights(columns.event_weights)
    reading = Reading(choice.options, header=choice.names, event_weights=event_weights)
    reading = replace(reading, keep=raw.keep, missing_ids=raw.missing_ids)
    values: dict[str, str] = {}
    if "time" in roles:
        values["time"], time_form = _time(table, roles, columns.time_format, earlier.time_form)
        reading = replace(reading, time_form=time_form)
    names = {role: table.names[column] for role, column in roles.items()}
    strength = weigh(db, names, choice.events_weigh, event_weights, earlier.decimal_mark, raw.against)
    reading = replace(reading, decimal_mark=strength.decimal_mark)
    values |= strength.values | ({"order": orders.order_sql()} if "order" in roles else {})
    if with_rows:
        values["row"] = "position"
    _make_events(table, values, list(strength.no_likes.values()), first_reason=len(lacks) + 1)
    left_out = _left_out(table, "events", [*lacks, *strength.no_likes])

    events = _sorted_events(table, roles, list(values))
    events = replace(events, has_sessions="order" in names and orders.holds_sessions(names["order"]))
    hints += strength.notes
    for role, vocabulary in (("user", events.users), ("item", events.items)):
        hints += id_hints(db, role) if vocabulary.ids.dtype == object else []
    if "no time" in left_out:
        hints.append(f"{argument('time_col', 'none')} keeps the rows that have no time.")
    chosen = {_LABELS.get(role, role): name for role, name in names.items()}
    return events, Summary(table.label, rows, left_out, chosen, tuple(hints), reading)


def _judge_rows(
    table: Table, roles: dict[str, int], events_weigh: bool, unmet: dict[str, str], against: list[Verdict]
) -> list[str]:
    """Make the views `judged`, `usable` and `weighed`. Returns what a row may lack, reason by reason."""
    tests = {"no user and no item": "user_id IS NULL AND item_id IS NULL"}
    tests |= {"no user": "user_id IS NULL", "no item": "item_id IS NULL"}
    if table.headed and set(table.types) == {"VARCHAR"}:  # as in files that were joined end to end
        user, item = (literal(table.names[roles[role]]) for role in ("user", "item"))
        is_user, is_item = (f"IN ({name}, {literal(BOM)} || {name})" for name in (user, item))
        tests["a copy of the header"] = f"item_id {is_item} AND user_id {is_user}"
    tests |= unmet
    if events_weigh:
        tests["no event type"] = "event IS NULL"
    if "time" in roles:
        tests["no time"] = "time IS NULL"
    cases = " ".join(f"WHEN {test} THEN {n}" for n, test in enumerate(tests.values(), 1))
    is_no_like = " OR ".join(["count <= 0", *(verdict.test for verdict in against)])
    table.db.run(f"""
        CREATE VIEW judged AS SELECT *, rowid + 1 AS position, CASE {cases} ELSE 0 END AS reason,
            abs(count) AS amount FROM raw;
        CREATE VIEW usable AS FROM judged WHERE reason = 0;
        CREATE VIEW weighed AS FROM usable WHERE NOT coalesce({is_no_like}, false)""")
    return list(tests)


def _time(table: Table, roles: dict[str, int], given: str | None, earlier: str | None) -> Parsed:
    name = table.names[roles["time"]]
    if all_like(table.samples[roles["time"]], CLOCK):
        raise InputError(
            f"Column {name!r} holds times of day with no date. "
            f"Give {argument('time_col')} the column of dates, or 'none'."
        )
    type_ = "VARCHAR" if "clock" in roles else table.types[roles["time"]]
    return time_sql(table.db, name, type_, given, earlier)


def _make_events(table: Table, values: dict[str, str], no_likes: list[str], first_reason: int) -> None:
    cases = "".join(f" WHEN {test} THEN {n}" for n, test in enumerate(no_likes, first_reason))
    reason = f"(CASE WHEN reason > 0 THEN reason{cases} ELSE 0 END)::TINYINT"
    numbers = "".join(f', {sql} AS "{name}"' for name, sql in values.items())
    is_negative = "units < 0" if "units" in values else "false"
    table.db.run(f"""
        CREATE {"TABLE" if values else "VIEW"} events AS
        SELECT *, reason = 0 OR (reason >= {first_reason} AND {is_negative}) AS is_event
        FROM (SELECT user_id, item_id, position, {reason} AS reason {numbers} FROM judged)""")


def _unreadable_time(table: Table, name: str) -> InputError:
    bad = table.db.row("SELECT min(position) FROM events WHERE is_event AND time IS NULL")[0]
    return unreadable(name, bad, table.db.row(f"SELECT time::VARCHAR FROM judged WHERE position = {bad}")[0])


def _left_out(table: Table, rows: str, reasons: list[str]) -> dict[str, int]:
    found = table.db.run(f"SELECT reason, count(*) FROM {rows} WHERE reason > 0 GROUP BY 1 ORDER BY 1")
    return {reasons[reason - 1]: count for reason, count in found.fetchall()}


def _sorted_events(table: Table, roles: dict[str, int], values: list[str]) -> Interactions:
    db = table.db
    users, items = (number_ids(db, role, table.types[roles[role]]) for role in ("user", "item"))
    listed = "".join(f', "{name}"' for name in values)
    found = db.run(f"""
        SELECT users.number AS "user", items.number AS item {listed}
        FROM events JOIN users ON user_id = users.id JOIN items ON item_id = items.id
        WHERE is_event ORDER BY ALL""").fetchnumpy()
    if np.ma.is_masked(found.get("time")):
        raise _unreadable_time(table, table.names[roles["time"]])
    arrays: dict[str, Any] = {name: np.asarray(array) for name, array in found.items()}
    names = commonest_names(db, "SELECT item_id, name FROM weighed", items) if "name" in roles else None
    return Interactions(users, items, **arrays, item_names=names)
