"""Which column of a table plays which role."""

import re
import shlex
from dataclasses import dataclass

from gtnrec.data.headers import CLOCK, DATE, EPOCH, NUMBER, all_like, key, matching
from gtnrec.data.sources import Table
from gtnrec.data.weights import DEFAULT_EVENT_WEIGHTS
from gtnrec.errors import InputError
from gtnrec.settings import Columns

OPTIONS = {
    "user": "--user-col",
    "item": "--item-col",
    "time": "--time-col",
    "weight": "--weight-col",
    "event": "--event-col",
    "name": "--item-name-col",
}


@dataclass(frozen=True)
class Choice:
    roles: dict[str, int]  # the keys of OPTIONS, and "clock" (a time of day) and "quantity"
    hints: list[str]


def requested(columns: Columns) -> dict[str, str]:
    """The column that each option asks for, by role."""
    asked = {
        "user": columns.user_col,
        "item": columns.item_col,
        "time": columns.time_col,
        "weight": columns.weight_col,
        "event": columns.event_col,
        "name": columns.item_name_col if columns.item_names is None else "none",
    }
    return {role: str(name) for role, name in asked.items() if name is not None}


def choose_columns(table: Table, columns: Columns) -> Choice:
    if len(table.names) < 2:
        raise InputError(
            f"Found only one column in {table.label}. A log needs a column of users and one of items, "
            "with commas, semicolons, tabs or pipes between them."
        )
    asked = requested(columns)
    roles: dict[str, int] = {}
    for role, name in asked.items():
        if name.lower() != "none" or role in ("user", "item"):
            roles[role] = locate(table, name, OPTIONS[role])
    if "user" in roles and roles["user"] == roles.get("item"):
        raise InputError("--user-col and --item-col name the same column.")

    def free(role: str) -> list[int]:
        return matching(role, ["" if n in roles.values() else name for n, name in enumerate(table.names)])

    for position, role in enumerate(("user", "item")):
        if role not in roles:
            found = free(role) if table.headed else _by_position(table, position, roles)
            roles[role] = only(table, found, role)
    times = free("time") if table.headed else _time_like(table, roles, DATE, EPOCH, CLOCK)
    clocks = [n for n in times if all_like(table.samples[n], CLOCK)]
    if "time" not in asked and times:
        roles["time"] = only(table, [n for n in times if n not in clocks] or clocks, "time")
    if "time" in roles and len(clocks) == 1 and _holds_days(table, roles["time"]):
        roles["clock"] = clocks[0]
    if "weight" not in asked and free("weight"):
        roles["weight"] = only(table, free("weight"), "weight")
    if free("quantity"):
        roles["quantity"] = free("quantity")[0]
    if "name" not in asked and len(free("name")) == 1:
        roles["name"] = free("name")[0]
    return Choice(roles, _hints(table, roles, asked))


def locate(table: Table, name: str, option: str) -> int:
    """A column by its exact name, its name however spelled, or its position from 1."""
    found = [n for n, other in enumerate(table.names) if other == name]
    found = found or [n for n, other in enumerate(table.names) if key(other) == key(name)]
    if not found and name.isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    if len(found) > 1:
        raise InputError(f"Several columns are called {name!r}. Give {option} a position, as {found[0] + 1}.")
    if not found:
        raise InputError(f"{option}: there is no column {name!r} in {table.label}. {_listing(table)}")
    return found[0]


def id_column(table: Table, role: str, log_column: str | None) -> int:
    """Of a table about users or items: the column named as the log's, the role or "id"; or the first."""
    keys = list(map(key, table.names))
    same = [n for n, name in enumerate(keys) if table.headed and name == key(log_column or "")]
    return (same or matching(role, keys) or [keys.index("id") if "id" in keys else 0])[0]


def only(table: Table, found: list[int], role: str) -> int:
    """The one candidate for a role, or a message on how to choose."""
    if len(found) == 1:
        return found[0]
    either = " or ".join(repr(table.names[n]) for n in found)
    problem = f"The {role} column of {table.label} could be {either}."
    if not found:
        problem = f"Cannot tell which is the {role} column of {table.label}."
    raise InputError(f"{problem} {_listing(table)} Give {OPTIONS[role]} its name, or its position from 1.")


def _listing(table: Table) -> str:
    if not table.headed:
        return f"It has {len(table.names)} columns and no header."
    return f"The columns are {', '.join(repr(name[:60]) for name in table.names[:50])}."


def _by_position(table: Table, position: int, roles: dict[str, int]) -> list[int]:
    # "user, item, rating, time" is a convention. A wider export may start with anything, as an order number.
    dated = any(all_like(values, DATE) for values in table.samples[:2])
    wide = sum(map(bool, table.samples)) > 4
    return [] if wide or dated or position in roles.values() else [position]


def _time_like(table: Table, roles: dict[str, int], *patterns: re.Pattern[str]) -> list[int]:
    return [n for n, v in enumerate(table.samples) if n not in roles.values() and all_like(v, *patterns)]


def _holds_days(table: Table, column: int) -> bool:
    values = [value.removesuffix(" 00:00:00") for value in table.samples[column]]
    return not any(":" in value or EPOCH.fullmatch(value) for value in values)


def _hints(table: Table, roles: dict[str, int], asked: dict[str, str]) -> list[str]:
    """What an unused column could do."""
    hints = []
    if not table.headed and not {"user", "item"} <= asked.keys():
        hints.append("There is no header, so columns go by position. --user-col and --item-col change that.")
    times = _time_like(table, roles, DATE, EPOCH)
    for n, (name, values) in enumerate(zip(table.names, table.samples, strict=True)):
        if n in roles.values():
            continue
        typed = shlex.quote(name)
        rating = matching("rating", [name]) or (
            not table.headed and n not in times and all_like(values, NUMBER)
        )
        known = sum(key(value) in DEFAULT_EVENT_WEIGHTS for value in values)
        if rating and "weight" not in roles | asked:
            hints.append(f"Column {name!r} is not used. --weight-col {typed} makes it a weight.")
        elif (matching("event", [name]) or 2 * known > len(values)) and "event" not in roles:
            hints.append(f"Column {name!r} is not used. --event-col {typed} weighs each row by its type.")
        elif n in times and "time" not in roles | asked:
            hints.append(f"Column {name!r} is not used. --time-col {typed} makes it the time of each row.")
    return hints
