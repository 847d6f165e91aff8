"""From a table and its chosen columns to sorted events, with every row either used or counted.

The chosen columns are copied once to `raw`. The view `usable` has its rows that lack nothing, `weighed` has
those of them with no quantity or status against them, and `events` has all rows with times, weights and units
as numbers. In each, `reason` is 0 or says why a row is no like.
"""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np

from gtnrec.data import orders, placeholders
from gtnrec.data.columns import Choice, locate
from gtnrec.data.conditions import Condition
from gtnrec.data.database import Parsed, ParseError, literal
from gtnrec.data.headers import CLOCK, all_like, key
from gtnrec.data.ids import id_hints, id_sql, number_ids, text_sql
from gtnrec.data.interactions import Interactions
from gtnrec.data.limits import MOST_ROWS, check_size
from gtnrec.data.names import commonest_names
from gtnrec.data.reading import Reading
from gtnrec.data.statuses import Verdict, verdicts
from gtnrec.data.summary import Summary, counted
from gtnrec.data.table import Table
from gtnrec.data.times import time_sql, unreadable
from gtnrec.data.weights import parse_event_weights, weigh
from gtnrec.errors import InputError
from gtnrec.settings import Columns

_LABELS = {"clock": "time of day", "name": "item name"}


def read_events(
    table: Table, choice: Choice, columns: Columns, earlier: Reading
) -> tuple[Interactions, Summary]:
    """The likes and the negative events. The summary counts the latter among the rows left out."""
    db, roles, hints = table.db, dict(choice.roles), [*table.notes, *choice.hints]
    table = replace(table, names=choice.names or table.names)
    if columns.event_weights and not choice.events_weigh:
        raise InputError("--event-weights needs --event-col, the column of event types.")
    conditions, keep = _conditions(table, columns, earlier, hints)
    # A condition on a column replaces what its values would otherwise say.
    statuses = {n: role for n, role in choice.statuses.items() if n not in dict(conditions)}
    _copy_columns(table, roles, [*statuses, *dict(conditions)])
    missing_ids = _empty_placeholders(table, roles, columns, earlier, hints)
    if "order" in roles:
        hints += _carry_in_orders(table, roles, [*statuses, *dict(conditions)])
    for role in ("time", "name"):
        if role in roles and not db.row(f"FROM raw WHERE {role} IS NOT NULL LIMIT 1"):
            hints.append(f"Column {table.names[roles.pop(role)]!r} is empty, so the log has no {role}s.")
    rows = db.row("SELECT count(*) FROM raw")[0]
    check_size(table.label, rows, MOST_ROWS, "rows")
    if table.rows_to_check not in (None, rows):
        raise ParseError(f"The lines of {table.label} do not add up to its rows.")
    unmet = {f"{each.text!r} unmet": f"NOT ({each.sql(db, 'raw', f'c{n}')})" for n, each in conditions}
    against = [verdict for n, role in statuses.items() for verdict in verdicts(table, n, role)]
    lacks = _judge_rows(table, roles, choice.events_weigh, unmet, against)
    if not db.row("FROM usable LIMIT 1"):
        raise Summary(table.label, rows, _left_out(table, "judged", lacks)).nothing_left()

    event_weights = earlier.event_weights | parse_event_weights(columns.event_weights)
    reading = Reading(choice.options, header=choice.names, event_weights=event_weights)
    reading = replace(reading, keep=keep, missing_ids=missing_ids)
    values: dict[str, str] = {}
    if "time" in roles:
        values["time"], time_form = _time(table, roles, columns.time_format, earlier.time_form)
        reading = replace(reading, time_form=time_form)
    names = {role: table.names[column] for role, column in roles.items()}
    strength = weigh(db, names, choice.events_weigh, event_weights, earlier.decimal_mark, against)
    reading = replace(reading, decimal_mark=strength.decimal_mark)
    values |= strength.values | ({"order": orders.order_sql()} if "order" in roles else {})
    _make_events(table, values, list(strength.no_likes.values()), first_reason=len(lacks) + 1)
    left_out = _left_out(table, "events", [*lacks, *strength.no_likes])

    events = _sorted_events(table, roles, list(values))
    hints += strength.notes
    for role, vocabulary in (("user", events.users), ("item", events.items)):
        hints += id_hints(db, role) if vocabulary.ids.dtype == object else []
    if "name" in roles and db.row("FROM raw WHERE item_id IS NULL AND name IS NOT NULL LIMIT 1"):
        hints.append(
            f"Some rows with no item have a name. --item-col {shlex.quote(names['name'])} keeps them."
        )
    if "no time" in left_out:
        hints.append("--time-col none keeps the rows that have no time.")
    chosen = {_LABELS.get(role, role): name for role, name in names.items()}
    return events, Summary(table.label, rows, left_out, chosen, tuple(hints), reading)


def _conditions(
    table: Table, columns: Columns, earlier: Reading, hints: list[str]
) -> tuple[list[tuple[int, Condition]], list[str]]:
    """Each condition of --keep with its column, and all of them as text. Given ones replace a model's own."""
    keep, found = list(columns.keep or earlier.keep), []
    for condition in (Condition.parse(text, "--keep") for text in keep):
        if columns.keep or condition.column.isdecimal() or key(condition.column) in map(key, table.names):
            found.append((locate(table, condition.column, "--keep"), condition))
        else:
            hints.append(
                f"There is no column {condition.column!r}, so --keep {condition.text!r} keeps all rows."
            )
    return found, keep


def _empty_placeholders(
    table: Table, roles: dict[str, int], columns: Columns, earlier: Reading, hints: list[str]
) -> dict[str, list[str]]:
    """Returns, by role, the ids that mean that there is none. It also refuses ids that were rounded."""
    db, missing_ids = table.db, {}
    for role in ("user", "item"):
        placeholders.count_ids(db, role)
        placeholders.check_not_rounded(db, table.names[roles[role]], table.types[roles[role]])
        found = placeholders.find_placeholders(db, role, not earlier.options, columns.user_col is None)
        missing_ids[role] = sorted({*found, *earlier.missing_ids.get(role, ())})
        if rows := placeholders.empty_ids(db, role, missing_ids[role]):
            listed = " or ".join(map(repr, missing_ids[role]))
            hints.append(f"The {role} id {listed}, in {counted(rows, 'row')}, is read as a missing id.")
    return missing_ids


def _carry_in_orders(table: Table, roles: dict[str, int], others: list[int]) -> list[str]:
    """Returns notes for the summary."""
    db = table.db
    orders.fill_order_ids(db)
    carried = {"user_id": roles["user"]} | ({"time": roles["time"]} if "time" in roles else {})
    carried |= {
        f"c{n}": n
        for n in others
        if "item" not in key(table.names[n]) and orders.describes_orders(db, f"c{n}")
    }
    filled = {table.names[column]: orders.carry(db, cell) for cell, column in carried.items()}
    return [
        f"Filled {name!r} in {counted(rows, 'row')} from the rest of the order."
        for name, rows in filled.items()
        if rows
    ]


def _copy_columns(table: Table, roles: dict[str, int], others: list[int]) -> None:
    """The `others` are copied as text, and keep their names."""
    cells = {f"{role}_id": id_sql(table, roles[role]) for role in ("user", "item", "order") if role in roles}
    cells |= {f"c{n}": text_sql(f"c{n}") for n in others}
    for role in roles.keys() & {"time", "weight", "event", "name"}:
        cell, type_ = f"c{roles[role]}", table.types[roles[role]]
        as_text = role in ("event", "name") or type_.startswith(("VARCHAR", "ENUM"))
        cells[role] = text_sql(cell) if as_text else cell
    cells["count"] = "NULL::DOUBLE"
    if "quantity" in roles:
        # -1,5 and −1, and an accountant's (1) and 1-
        cell = f"c{roles['quantity']}"
        spelled = rf"regexp_replace(translate(trim({cell}::VARCHAR), ',−()', '.--'), '^-?(.+)-$', '-\1')"
        cells["count"] = f"nullif(coalesce(try_cast({cell} AS DOUBLE), try_cast({spelled} AS DOUBLE)), 'NaN')"
    if "clock" in roles:
        day = f"replace(trim({text_sql(cells['time'])}), ' 00:00:00', '')"
        cells["time"] = f"{day} || ' ' || trim({text_sql('c' + str(roles['clock']))})"
    if "time" in roles and table.types[roles["time"]] in ("FLOAT", "DOUBLE") and "clock" not in roles:
        cells["time"] = id_sql(table, roles["time"])  # NaN is a missing time, as it is a missing id
    listed = ", ".join(f"{sql} AS {name}" for name, sql in cells.items())
    table.db.run(f"CREATE TABLE raw AS SELECT {listed} FROM ({table.query})")


def _judge_rows(
    table: Table, roles: dict[str, int], events_weigh: bool, unmet: dict[str, str], against: list[Verdict]
) -> list[str]:
    """Make the views `judged`, `usable` and `weighed`. Returns what a row may lack, reason by reason."""
    tests = {"no user and no item": "user_id IS NULL AND item_id IS NULL"}
    tests |= {"no user": "user_id IS NULL", "no item": "item_id IS NULL"}
    if table.headed and set(table.types) == {"VARCHAR"}:  # as in files that were joined end to end
        user, item = (literal(table.names[roles[role]]) for role in ("user", "item"))
        is_user, is_item = (
            f"IN ({name}, chr(65279) || {name})" for name in (user, item)
        )  # with a BOM or not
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
            "Give --time-col the column of dates, or 'none'."
        )
    type_ = "VARCHAR" if "clock" in roles else table.types[roles["time"]]
    return time_sql(table.db, name, type_, given, earlier)


def _make_events(table: Table, values: dict[str, str], no_likes: list[str], first_reason: int) -> None:
    cases = "".join(f" WHEN {test} THEN {n}" for n, test in enumerate(no_likes, first_reason))
    reason = f"(CASE WHEN reason > 0 THEN reason{cases} ELSE 0 END)::TINYINT"
    numbers = "".join(f', {sql} AS "{name}"' for name, sql in values.items())
    is_negative = "units < 0" if "units" in values else "false"
    table.db.run(f"""
        CREATE TABLE events AS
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
    # A relation is fetched by all threads, where a query's result would be by one.
    found = db.connection.sql(f"""
        SELECT users.number AS "user", items.number AS item {listed}
        FROM events JOIN users ON user_id = users.id JOIN items ON item_id = items.id
        WHERE is_event ORDER BY ALL""").fetchnumpy()
    if np.ma.is_masked(found.get("time")):
        raise _unreadable_time(table, table.names[roles["time"]])
    arrays: dict[str, Any] = {name: np.asarray(array) for name, array in found.items()}
    names = commonest_names(db, "SELECT item_id, name FROM weighed", items) if "name" in roles else None
    return Interactions(users, items, **arrays, item_names=names)
