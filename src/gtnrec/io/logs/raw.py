"""The table `raw`: a log's chosen columns, with placeholders emptied and the gaps within orders filled."""

from typing import NamedTuple

from gtnrec.core.arguments import argument
from gtnrec.core.console import counted
from gtnrec.io.logs import orders, placeholders
from gtnrec.io.logs.columns import Choice
from gtnrec.io.logs.conditions import Condition
from gtnrec.io.logs.ids import id_sql, text_sql
from gtnrec.io.logs.lookup import locate
from gtnrec.io.logs.reading import Reading
from gtnrec.io.logs.statuses import Verdict, verdicts
from gtnrec.io.tables.database import ParseError
from gtnrec.io.tables.headers import key
from gtnrec.io.tables.limits import MOST_ROWS, check_size
from gtnrec.io.tables.table import Table
from gtnrec.settings import Columns


class Raw(NamedTuple):
    rows: int
    roles: dict[str, int]  # without a column of times or names that is empty
    unmet: dict[str, str]  # for each condition of --keep, the reason to leave a row out and its SQL test
    against: list[Verdict]
    keep: list[str]  # this and the next are for the model's `Reading`
    missing_ids: dict[str, list[str]]
    notes: list[str]


def copy_raw(table: Table, choice: Choice, columns: Columns, earlier: Reading, is_first: bool) -> Raw:
    db, roles = table.db, dict(choice.roles)
    notes: list[str] = []
    conditions, keep = _conditions(table, columns, earlier, notes)
    # A condition on a column replaces what its values would otherwise say.
    statuses = {n: role for n, role in choice.statuses.items() if n not in dict(conditions)}
    others = [*statuses, *dict(conditions)]
    _copy_columns(table, roles, others)
    rows = db.row("SELECT count(*) FROM raw")[0]
    check_size(table.label, rows, MOST_ROWS, "rows")
    db.expect(rows)
    if table.rows_to_check not in (None, rows):
        raise ParseError(f"The lines of {table.label} do not add up to its rows.")

    if "name" in roles and db.row("FROM raw WHERE item_id IS NULL AND name IS NOT NULL LIMIT 1"):
        name = table.names[roles["name"]]
        notes.append(f"Some rows with no item have a name. {argument('item_col', name)} keeps them.")
    missing_ids = _empty_placeholders(table, roles, columns, earlier, is_first, notes)
    if "order" in roles:
        _carry_in_orders(table, roles, others, notes)
    for role in ("time", "name"):
        if role in roles and not db.row(f"FROM raw WHERE {role} IS NOT NULL LIMIT 1"):
            notes.append(f"Column {table.names[roles.pop(role)]!r} is empty, so the log has no {role}s.")
    unmet = {f"{each.text!r} unmet": f"NOT ({each.sql(db, 'raw', f'c{n}')})" for n, each in conditions}
    against = [verdict for n, role in statuses.items() for verdict in verdicts(table, n, role)]
    return Raw(rows, roles, unmet, against, keep, missing_ids, notes)


def _conditions(
    table: Table, columns: Columns, earlier: Reading, notes: list[str]
) -> tuple[list[tuple[int, Condition]], list[str]]:
    """Each condition of --keep with its column, and all of them as text. Given ones replace a model's own."""
    keep, found = list(columns.keep or earlier.keep), []
    for condition in (Condition.parse(text, argument("keep")) for text in keep):
        if columns.keep or condition.column.isdecimal() or key(condition.column) in map(key, table.names):
            found.append((locate(table, condition.column, "keep"), condition))
        else:
            notes.append(
                f"There is no column {condition.column!r}, "
                f"so {argument('keep', condition.text)} keeps all rows."
            )
    return found, keep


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


def _empty_placeholders(
    table: Table, roles: dict[str, int], columns: Columns, earlier: Reading, is_first: bool, notes: list[str]
) -> dict[str, list[str]]:
    """Returns, by role, the ids that mean that there is none. It also refuses ids that were rounded."""
    db, missing_ids = table.db, {}
    for role in ("user", "item"):
        placeholders.count_ids(db, role)
        placeholders.check_not_rounded(db, table.names[roles[role]], table.types[roles[role]])
        found = placeholders.find_placeholders(db, role, is_first, columns.user_col is None)
        missing_ids[role] = sorted({*found, *earlier.missing_ids.get(role, ())})
        if rows := placeholders.empty_ids(db, role, missing_ids[role]):
            listed = " or ".join(map(repr, missing_ids[role]))
            notes.append(f"The {role} id {listed}, in {counted(rows, 'row')}, is read as a missing id.")
    return missing_ids


def _carry_in_orders(table: Table, roles: dict[str, int], others: list[int], notes: list[str]) -> None:
    db = table.db
    orders.complete_order_ids(db)
    cells = {cell: roles[role] for role, cell in (("user", "user_id"), ("time", "time")) if role in roles}
    for column in others:
        if "item" not in key(table.names[column]) and orders.describes_orders(db, f"c{column}"):
            cells[f"c{column}"] = column
    for cell, column in cells.items():
        if rows := orders.carry(db, cell):
            notes.append(
                f"Filled {table.names[column]!r} in {counted(rows, 'row')} from the rest of the order."
            )
