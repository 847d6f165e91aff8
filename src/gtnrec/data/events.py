"""From a table and its chosen columns to sorted events, with every row either used or counted.

The chosen columns are copied once to `raw`. The view `usable` has its rows that lack nothing, and `events`
has all of them with times and weights as numbers. In each, `reason` is 0 or says why a row is left out.
"""

import numpy as np

from gtnrec.data.columns import Choice
from gtnrec.data.database import literal
from gtnrec.data.headers import CLOCK, all_like
from gtnrec.data.ids import id_hints, id_sql, number_ids, text_sql
from gtnrec.data.interactions import Interactions
from gtnrec.data.limits import MOST_ROWS, check_size
from gtnrec.data.names import commonest_names
from gtnrec.data.sources import Table
from gtnrec.data.summary import Summary, counted
from gtnrec.data.times import time_sql, unreadable
from gtnrec.data.weights import LARGEST, SMALLEST, column_weight, event_weight
from gtnrec.errors import InputError
from gtnrec.settings import Columns

_LABELS = {"clock": "time of day", "name": "item name"}


def read_events(table: Table, choice: Choice, columns: Columns) -> tuple[Interactions, Summary]:
    db, roles, hints = table.db, dict(choice.roles), [*table.notes, *choice.hints]
    _copy_columns(table, roles)
    for role in ("time", "name"):
        if role in roles and not db.row(f"FROM raw WHERE {role} IS NOT NULL LIMIT 1"):
            hints.append(f"Column {table.names[roles.pop(role)]!r} is empty, so the log has no {role}s.")
    rows, tests = db.row("SELECT count(*) FROM raw")[0], _tests(table, roles)
    check_size(table.label, rows, MOST_ROWS, "rows")
    cases = " ".join(f"WHEN {test} THEN {n}" for n, test in enumerate(tests.values(), 1))
    judged = f"SELECT *, rowid + 1 AS position, CASE {cases} ELSE 0 END AS reason FROM raw"
    db.run(f"CREATE VIEW judged AS {judged}; CREATE VIEW usable AS FROM judged WHERE reason = 0")
    reasons = [*tests, "a weight of zero or less"]
    if not db.row("FROM usable LIMIT 1"):
        raise _nothing_left(table, _left_out(table, "judged", reasons))

    values, notes = _values(table, roles, columns)
    _make_events(table, values, weightless=len(reasons))
    if "time" in values:
        _check_times(table, table.names[roles["time"]])
    left_out = _left_out(table, "events", reasons)
    if sum(left_out.values()) == rows:
        raise _nothing_left(table, left_out)

    log = _sorted_events(table, roles, list(values))
    for role, vocabulary in (("user", log.users), ("item", log.items)):
        notes += id_hints(db, role) if vocabulary.ids.dtype == object else []
    if "no time" in left_out:
        notes.append("--time-col none keeps the rows that have no time.")
    chosen = {_LABELS.get(role, role): table.names[column] for role, column in roles.items()}
    pairs, weighted = len(log.edge_starts), log.weight is not None
    return log, Summary(table.label, rows, *log.shape, pairs, chosen, left_out, (*hints, *notes), weighted)


def _copy_columns(table: Table, roles: dict[str, int]) -> None:
    cells = {f"{role}_id": id_sql(table, roles[role]) for role in ("user", "item")}
    for role in roles.keys() & {"time", "weight", "event", "quantity", "name"}:
        cell, type_ = f"c{roles[role]}", table.types[roles[role]]
        as_text = role in ("event", "name") or type_.startswith(("VARCHAR", "ENUM"))
        cells[role] = text_sql(cell) if as_text else cell
    if "clock" in roles:
        day = f"replace(trim({text_sql(cells['time'])}), ' 00:00:00', '')"
        cells["time"] = f"{day} || ' ' || trim({text_sql('c' + str(roles['clock']))})"
    if "time" in roles and table.types[roles["time"]] in ("FLOAT", "DOUBLE") and "clock" not in roles:
        cells["time"] = id_sql(table, roles["time"])  # NaN is a missing time, as it is a missing id
    listed = ", ".join(f"{sql} AS {name}" for name, sql in cells.items())
    table.db.run(f"CREATE TABLE raw AS SELECT {listed} FROM ({table.query})")


def _tests(table: Table, roles: dict[str, int]) -> dict[str, str]:
    """Why a row may be left out, and the test for it. The first that holds is the row's reason."""
    tests = {"no user and no item": "user_id IS NULL AND item_id IS NULL"}
    tests |= {"no user": "user_id IS NULL", "no item": "item_id IS NULL"}
    if table.headed and set(table.types) == {"VARCHAR"}:  # as in files that were joined end to end
        user, item = (literal(table.names[roles[role]]) for role in ("user", "item"))
        tests["a copy of the header"] = f"ltrim(user_id, chr(65279)) = {user} AND item_id = {item}"
    if "quantity" in roles:
        # -1,5 and −1, and an accountant's (1) and 1-
        spelled = r"regexp_replace(translate(trim(quantity::VARCHAR), ',−()', '.--'), '^(.+)-$', '-\1')"
        number = f"coalesce(try_cast(quantity AS DOUBLE), try_cast({spelled} AS DOUBLE))"
        tests["a quantity of zero or less (returns)"] = f"{number} <= 0"
    if "event" in roles:
        tests["no event type"] = "event IS NULL"
    if "time" in roles:
        tests["no time"] = "time IS NULL"
    return tests


def _values(table: Table, roles: dict[str, int], columns: Columns) -> tuple[dict[str, str], list[str]]:
    """The SQL for the time and the weight, where the log has them, and notes for the summary."""
    db, values, factors, notes = table.db, {}, [], []
    name = {role: table.names[column] for role, column in roles.items()}
    if "time" in roles:
        if all_like(table.samples[roles["time"]], CLOCK):
            raise InputError(
                f"Column {name['time']!r} holds times of day with no date. Give --time-col the column of "
                "dates, or 'none'."
            )
        type_ = "VARCHAR" if "clock" in roles else table.types[roles["time"]]
        values["time"] = time_sql(db, name["time"], type_, columns.time_format)
    if "weight" in roles:
        factors.append(column_weight(db, name["weight"]))
    if "event" in roles:
        sql, note = event_weight(db, name["event"], columns.event_weights)
        factors.append(sql)
        notes.append(note)
    if factors:  # two negative factors must not make a positive
        values["weight"] = " * ".join(f"greatest({factor}, 0)" for factor in factors)
    return values, notes


def _make_events(table: Table, values: dict[str, str], weightless: int) -> None:
    reason = "reason"
    if "weight" in values:
        reason = f"CASE WHEN reason = 0 AND {values['weight']} <= 0 THEN {weightless} ELSE reason END"
    numbers = "".join(f", {sql} AS {name}" for name, sql in values.items())
    listed = f"user_id, item_id, position, ({reason})::TINYINT AS reason {numbers}"
    table.db.run(f"CREATE TABLE events AS SELECT {listed} FROM judged")


def _check_times(table: Table, name: str) -> None:
    if bad := table.db.row("SELECT min(position) FROM events WHERE reason = 0 AND time IS NULL")[0]:
        raise unreadable(
            name, bad, table.db.row(f"SELECT time::VARCHAR FROM judged WHERE position = {bad}")[0]
        )


def _left_out(table: Table, rows: str, reasons: list[str]) -> dict[str, int]:
    found = table.db.run(f"SELECT reason, count(*) FROM {rows} WHERE reason > 0 GROUP BY 1 ORDER BY 1")
    return {reasons[reason - 1]: count for reason, count in found.fetchall()}


def _nothing_left(table: Table, left_out: dict[str, int]) -> InputError:
    why = "; ".join(f"{counted(rows, 'row')} with {reason}" for reason, rows in left_out.items())
    return InputError(f"There are no usable rows in {table.label}: {why or 'it has only a header'}.")


def _sorted_events(table: Table, roles: dict[str, int], values: list[str]) -> Interactions:
    db = table.db
    users, items = (number_ids(db, role, table.types[roles[role]]) for role in ("user", "item"))
    final = {"time": "time", "weight": f"least(greatest(weight, {SMALLEST}), {LARGEST})::FLOAT AS weight"}
    found = db.run(f"""
        SELECT users.number AS user_row, items.number AS item_row {"".join(f", {final[v]}" for v in values)}
        FROM events JOIN users ON user_id = users.id JOIN items ON item_id = items.id
        WHERE reason = 0 ORDER BY ALL""").fetchnumpy()
    arrays = {name: np.asarray(array) for name, array in found.items()}
    names = commonest_names(db, "SELECT item_id, name FROM usable", items) if "name" in roles else None
    user, item = arrays["user_row"], arrays["item_row"]
    return Interactions(users, items, user, item, arrays.get("time"), arrays.get("weight"), names)
